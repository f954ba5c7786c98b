/*
 * remembered.h
 *		Keeps facts about files, such as parsed footers, from query to query.
 *
 * An entry belongs to one version of one file, so it is never stale.  The
 * least recently used entries make room for new ones.
 */
#ifndef DRILL_REMEMBERED_H
#define DRILL_REMEMBERED_H

#include "storage/file.h"

/* Works the facts out, in an account of their own.  Its address tells kinds of facts apart. */
typedef bool (*FactLoader)(const File *file, Memory *memory, void **out, Error *err);

/* Finds or loads the facts, and keeps them alive until user is destroyed. */
MUST_CHECK bool remembered_get(const File *file, FactLoader load, Memory *user, void **out,
							   Error *err);

/* For small facts, with no open file.  False if they are not remembered. */
bool remembered_copy(const FileEntry *file, FactLoader load, void *out, size_t size);

#endif

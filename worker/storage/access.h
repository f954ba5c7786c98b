/*
 * access.h
 *		Which local files a worker serves.
 */
#ifndef DRILL_ACCESS_H
#define DRILL_ACCESS_H

#include "base/memory.h"

/* Start one as {0}, which serves nothing.  The local worker's one root is "/". */
typedef struct FileAccess
{
	const char **roots; /* with their links resolved */
	size_t root_count;
} FileAccess;

/* Fails unless the path is a folder.  The root lasts as long as memory. */
MUST_CHECK bool access_add_root(FileAccess *access, const char *path, Memory *memory, Error *err);

/* These two take absolute paths that have no link, "." or ".." in them. */
bool access_allows(const FileAccess *access, const char *resolved);
bool access_is_within(const char *folder, const char *resolved);

#endif

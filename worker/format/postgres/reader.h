/*
 * reader.h
 *		Presents a chunk of copied rows as one window of a Format.
 */
#ifndef DRILL_POSTGRES_READER_H
#define DRILL_POSTGRES_READER_H

#include "format/format.h"
#include "format/postgres/binding.h"
#include "format/postgres/feed.h"

/* It has only advance and read. */
extern const Format postgres_format;

Reader *postgres_reader_create(const Drill__Scan *scan, const RemoteBinding *bindings,
							   const Environment *environment, Memory *memory);

/* The chunk must last as long as the window. */
void postgres_reader_load(Reader *reader, const CopyChunk *chunk);

#endif

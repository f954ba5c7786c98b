/*
 * ranges.h
 *		Cuts a scan's part of a table into ranges of blocks, and spells their queries.
 */
#ifndef DRILL_POSTGRES_RANGES_H
#define DRILL_POSTGRES_RANGES_H

#include "format/postgres/link.h"

typedef struct RemoteQuery
{
	const Drill__Database *database;
	const char *columns;
	const char *filter; /* or a null pointer */

	/* Which of so many parts of the table it reads. */
	uint32_t part;
	uint32_t parts;
} RemoteQuery;

/* 0 if other parts read all there is. */
uint32_t ranges_count(const RemoteQuery *query);

/* The query for all parts of the table. */
const char *ranges_whole_sql(const RemoteQuery *query, Arena *arena);

/* The COPY for one of so many ranges of the scan's part. */
const char *ranges_copy_sql(const RemoteQuery *query, uint32_t range, uint32_t count, Arena *arena);

/* Whether the source would use an index, which it would have to search again for each range. */
MUST_CHECK bool ranges_are_wasteful(const RemoteQuery *query, Link *link, Arena *arena, bool *out,
									Error *err);

#endif

/*
 * catalog.h
 *		Asks the source what its tables are like.
 */
#ifndef DRILL_POSTGRES_CATALOG_H
#define DRILL_POSTGRES_CATALOG_H

#include "format/postgres/link.h"

/* The table's columns, and whether and how it can be read in ranges.  Leaves it locked. */
MUST_CHECK bool catalog_describe(Link *link, const Drill__RemoteName *name, Arena *arena,
								 Drill__RemoteTable **out, Error *err);

/* Sets the reply's remote_tables to all that can be read in a schema, with their columns. */
MUST_CHECK bool catalog_list(Link *link, const char *schema, Arena *arena,
							 Drill__InspectReply *reply, Error *err);

#endif

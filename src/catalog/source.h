/*
 * source.h
 *		Some files on a server: those of a table, or of a path that has none yet.
 *
 * Workers speak UTF-8, so every name and path is converted on its way.
 */
#ifndef DRILL_SOURCE_H
#define DRILL_SOURCE_H

#include "nodes/pg_list.h"

#include "proto/table.pb-c.h"

/* What EXPLAIN and errors call the one column of a scan that has no table. */
#define RECORD_COLUMN "record"

typedef struct FileSource
{
	Oid server;	   /* invalid for the local worker, where no server is wanted */
	Oid user;	   /* whose mapping is used */
	List *options; /* a table's */
} FileSource;

extern FileSource source_of_table(Oid relation, Oid user);

/* Whether the foreign table is in another PostgreSQL database. */
extern bool source_is_database(Oid relation);

/* For a path that the current user names.  Raises an error unless they could make a table of it. */
extern FileSource source_of_options(Oid server, List *options);

/* By its symbol in our library, since it can be renamed in SQL. */
extern bool source_function_is(Oid function, const char *symbol);

extern bool source_server_is_ours(Oid server);

/* The options of the server and the user's mapping that lead to the store.  Some are secret. */
extern List *source_access(const FileSource *source);

/* Sets the message's path, options, access, database and use_cache. */
extern void source_describe(const FileSource *source, Drill__Scan *message);

/* A message for each of a table's attributes, or with no relation, one for the whole record. */
extern Drill__ScanColumn **source_columns(Oid relation, size_t *count);

/* A message for a column that reads a top-level field. */
extern Drill__ScanColumn *source_column_of_field(const char *field);

/* Whether one of those needs exact_case. */
extern bool source_column_has_twin(Drill__ScanColumn *const *columns, size_t count,
								   size_t position);

/* A List of C strings, for a message. */
extern char **source_keys(List *keys, size_t *count);

/* Asks a worker about a scan, or with none, about the source's files alone. */
extern Drill__InspectReply *source_inspect(const FileSource *source, Drill__InspectKind kind,
										   const Drill__Scan *scan,
										   const Drill__Environment *environment);

/* A worker's text in the database's encoding. */
extern char *source_text(const char *utf8);

/* The reverse. */
extern char *source_utf8(const char *text);

#endif

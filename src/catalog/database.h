/*
 * database.h
 *		Describes a table of another PostgreSQL database, and the login to it, to workers.
 */
#ifndef DRILL_DATABASE_H
#define DRILL_DATABASE_H

#include "catalog/source.h"

/* Whether its options say where a database is. */
extern bool database_is_on_server(Oid server);

/* This backend has locks in that database for as long as the current memory context lasts. */
extern void database_note_hold(Oid server);

/* For a table with no path: its options, with the names that it leaves to default. */
extern List *database_table_options(Oid relation, Oid server, List *options);

/* libpq's options for the source's user.  Some are secret. */
extern List *database_login(const FileSource *source);

extern Drill__Database *database_describe(const FileSource *source);

#endif

/*
 * options.h
 *		The options of servers, user mappings, tables and columns.
 *
 * Options are Lists of DefElems, as in PostgreSQL's own catalog functions.
 */
#ifndef DRILL_OPTIONS_H
#define DRILL_OPTIONS_H

#include "nodes/pg_list.h"

/*
 * Raises an error unless they are valid for an object of that system catalog,
 * and the current user may set them.  Asks no worker, so a dump always restores.
 */
extern void options_validate(List *options, Oid catalog);

/* The value, or a null pointer. */
extern char *options_find(List *options, const char *name);

/* A copy in which the option has this value. */
extern List *options_with(List *options, const char *name, const char *value);

/* As they stand between the parentheses of OPTIONS (...). */
extern char *options_to_sql(List *options);

/* The keys, as C strings, in a column's "field" option: a.b, "a.b".c, or $ for none. */
extern List *options_parse_field(const char *field);

/* The "field" option that stands for this one key. */
extern char *options_quote_field(const char *key);

#endif

/*
 * options.h
 *		The options of servers, user mappings, tables and columns.
 *
 * Options are Lists of DefElems, as in PostgreSQL's own catalog functions.
 */
#ifndef DRILL_OPTIONS_H
#define DRILL_OPTIONS_H

#include "nodes/parsenodes.h"

/* Where a table's rows come from. */
typedef enum SourceKind
{
	SOURCE_FILES, /* the workers' own, which take no option of a server or mapping */
	SOURCE_S3,
	SOURCE_POSTGRES,
} SourceKind;

/* A list of them ends with {0}. */
typedef struct OptionRule
{
	Oid catalog;
	const char *name;
	void (*check)(DefElem *option);
	const char *const *choices; /* if given, its only values; ends with a null pointer */
} OptionRule;

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/*
 * Raises an error unless they are valid for an object of that system catalog,
 * and the current user may set them.  Asks no worker, so a dump always restores.
 */
extern void options_validate(List *options, Oid catalog);

/* Shows the value, so it is not for secrets. */
extern _Noreturn void options_invalid_value(DefElem *option, const char *hint);

/* Each raises its error unless the flag is set.  The detail says who has the right. */
extern void options_require_count(DefElem *option, bool is_count);
extern void options_require_right(DefElem *option, bool has_right, const char *detail);

extern SourceKind options_source_kind(List *table_options);

/* Those of a server's or a user mapping's options that workers need for that kind of table. */
extern List *options_sent_for(SourceKind kind, List *options, Oid catalog);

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

/*
 * definition.h
 *		The columns of a table, as inferred from its files or as in the catalog,
 *		and the SQL that makes them.
 */
#ifndef DRILL_DEFINITION_H
#define DRILL_DEFINITION_H

#include "utils/relcache.h"

#include "catalog/source.h"

typedef struct ColumnDefinition
{
	char *name;
	Oid type;
	int32 typmod;
	List *options;
	Oid collation; /* if one is to be declared */
	bool not_null;
} ColumnDefinition;

/* Both give a List of ColumnDefinitions. */
extern List *definition_of_table(Relation table);

/*
 * Those that the files have and that none of the existing columns reads.  Adds
 * to the source's options what was inferred with them, such as a delimiter.
 */
extern List *definition_infer(FileSource *source, List *existing);

/* Renames the columns whose names are taken, by each other, the existing or the system's. */
extern void definition_make_names_unique(List *columns, List *existing);

extern bool definition_equal(const ColumnDefinition *a, const ColumnDefinition *b);

/* As it stands in CREATE FOREIGN TABLE or ADD COLUMN. */
extern char *definition_column_sql(const ColumnDefinition *column);

/* The table's name must be quoted already. */
extern char *definition_create_sql(const char *table, List *columns, const FileSource *source);

/* A name like the wanted one that fits an identifier and is not among taken, a List of C strings. */
extern char *definition_unique_name(const char *wanted, List *taken);

#endif

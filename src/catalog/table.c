/*
 * table.c
 *		Describes a table's scan to workers.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "foreign/foreign.h"
#include "utils/lsyscache.h"

#include "catalog/options.h"
#include "catalog/source.h"
#include "catalog/table.h"

bool
table_is_ours(Oid relation)
{
	return get_rel_relkind(relation) == RELKIND_FOREIGN_TABLE &&
		   source_server_is_ours(GetForeignTable(relation)->serverid);
}

FileSource
table_scan_source(const Rel *scan)
{
	return scan->scan.files ? *scan->scan.files
							: source_of_table(scan->scan.relation, scan->scan.user);
}

const char *
table_scan_name(const Rel *scan)
{
	const char *path = options_find(table_scan_source(scan).options, "path");

	return path ? path : get_rel_name(scan->scan.relation);
}

bool
table_ignores_errors(const Rel *scan)
{
	const char *on_error = options_find(table_scan_source(scan).options, "on_error");

	return on_error && strcmp(on_error, "ignore") == 0;
}

static void
describe_table_columns(const Rel *scan, Drill__ScanColumn **all, size_t count, Drill__Scan *message)
{
	bool are_read = table_ignores_errors(scan);

	message->n_table_columns = 0;
	message->table_columns = palloc(count * sizeof(Drill__ScanColumn *));
	for (size_t i = 0; i < count; i++)
	{
		/* PostgreSQL's name for a dropped column. */
		if (all[i]->meta || strncmp(all[i]->name, "........pg.dropped.", 19) == 0)
			continue;
		all[i]->has_exact_case = all[i]->exact_case =
			are_read && source_column_has_twin(all, count, i);
		message->table_columns[message->n_table_columns++] = all[i];
	}
}

void
table_describe_scan(const Rel *scan, Drill__Scan *message)
{
	FileSource source = table_scan_source(scan);
	size_t count;
	Drill__ScanColumn **all = source_columns(scan->scan.relation, &count);
	ListCell *defined;
	ListCell *origin;

	source_describe(&source, message);
	if (scan->scan.database)
		message->database = scan->scan.database;
	describe_table_columns(scan, all, count, message);
	message->n_columns = 0;
	message->columns = palloc(list_length(scan->defined) * sizeof(Drill__ScanColumn *));
	forboth (defined, scan->defined, origin, scan->scan.sources)
	{
		const ColumnSource *from = lfirst(origin);
		Drill__ScanColumn *column = palloc(sizeof *column);

		*column = *all[from->attribute - 1];
		column->has_exact_case = column->exact_case =
			source_column_has_twin(all, count, from->attribute - 1);
		column->subpath = source_keys(from->subpath, &column->n_subpath);

		/* A subpath changes the type. */
		column->type = palloc(sizeof(Drill__Type));
		type_encode(((const Column *) lfirst(defined))->type, column->type);
		message->columns[message->n_columns++] = column;
	}
}

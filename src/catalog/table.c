/*
 * table.c
 *		Describes a table's scan to workers, and deals its files to them.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "foreign/foreign.h"
#include "utils/lsyscache.h"

#include "catalog/options.h"
#include "catalog/source.h"
#include "catalog/table.h"

/* Opening a file costs about as much as reading so many bytes of it. */
#define FILE_OVERHEAD 8192

bool
table_is_ours(Oid relation)
{
	return get_rel_relkind(relation) == RELKIND_FOREIGN_TABLE &&
		   source_server_is_ours(GetForeignTable(relation)->serverid);
}

static FileSource
source_of_scan(const Rel *scan)
{
	return scan->scan.files ? *scan->scan.files
							: source_of_table(scan->scan.relation, scan->scan.user);
}

bool
table_ignores_errors(const Rel *scan)
{
	const char *on_error = options_find(source_of_scan(scan).options, "on_error");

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
	FileSource source = source_of_scan(scan);
	size_t count;
	Drill__ScanColumn **all = source_columns(scan->scan.relation, &count);
	ListCell *defined;
	ListCell *origin;

	source_describe(&source, message);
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

static Drill__FileShare **
create_shares(const Drill__FileShare *all, int width)
{
	Drill__FileShare **shares = palloc(width * sizeof(Drill__FileShare *));

	for (int i = 0; i < width; i++)
	{
		shares[i] = palloc(sizeof(Drill__FileShare));
		drill__file_share__init(shares[i]);
		shares[i]->listed = all->listed;
	}
	return shares;
}

/* Lays the files end to end, and cuts that line into equal parts. */
static Drill__FileShare **
deal_bytes(const Drill__FileShare *all, int width)
{
	Drill__FileShare **shares = create_shares(all, width);
	Drill__FileRange **next = palloc((all->n_ranges + width) * sizeof(Drill__FileRange *));
	uint64 total = 0;
	uint64 quota;
	uint64 dealt = 0; /* to the current share */
	int current = 0;

	for (size_t i = 0; i < all->n_ranges; i++)
		total += all->ranges[i]->size + FILE_OVERHEAD;
	quota = total / width + 1;

	for (size_t i = 0; i < all->n_ranges; i++)
	{
		uint64 start = 0;

		do
		{
			Drill__FileRange *range = palloc(sizeof *range);

			*range = *all->ranges[i];
			range->start = start;
			range->end = range->size;
			if (current < width - 1 && range->size - start > quota - dealt)
				range->end = start + quota - dealt;
			if (shares[current]->n_ranges++ == 0)
				shares[current]->ranges = next;
			*next++ = range;

			dealt += range->end - start + (start == 0 ? FILE_OVERHEAD : 0);
			start = range->end;
			if (dealt >= quota && current < width - 1)
			{
				current++;
				dealt = 0;
			}
		} while (start < all->ranges[i]->size);
	}
	return shares;
}

Drill__FileShare **
table_deal_scan(const Rel *scan, const Drill__Scan *message, const Drill__Environment *environment,
				int width)
{
	FileSource source = source_of_scan(scan);
	Drill__InspectReply *reply =
		source_inspect(&source, DRILL__INSPECT_KIND__LIST_FILES, message, environment);

	if (!reply->files)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("a worker did not list the files of \"%s\"", source_text(message->path)));
	return deal_bytes(reply->files, width);
}

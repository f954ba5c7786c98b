/*
 * unite.c
 *		Makes one reply of those that several workers gave about their own files.
 */
#include "postgres.h"

#include "catalog/unite.h"
#include "plan/each.h"

/* A column with so many distinct values per row is taken for a key, which no two workers share. */
#define KEY_SHARE 0.5

/* The weight is the part's share of the rows of both. */
static void
add_facts(Drill__ColumnFacts *sum, const Drill__ColumnFacts *part, double part_rows, double weight)
{
	bool are_apart = sum->has_least && part->has_least &&
					 (part->least > sum->greatest || part->greatest < sum->least);

	if (are_apart || part->distinct >= part_rows * KEY_SHARE)
		sum->distinct += part->distinct;
	else
		sum->distinct = Max(sum->distinct, part->distinct);
	sum->has_distinct &= part->has_distinct;
	sum->null_fraction += (part->null_fraction - sum->null_fraction) * weight;
	sum->has_null_fraction &= part->has_null_fraction;
	sum->width += (part->width - sum->width) * weight;
	sum->has_width &= part->has_width;
	sum->least = Min(sum->least, part->least);
	sum->greatest = Max(sum->greatest, part->greatest);
	sum->has_least &= part->has_least;
	sum->has_greatest &= part->has_greatest;
}

static void
add_estimate(Drill__InspectReply *sum, const Drill__InspectReply *part)
{
	sum->bytes += part->bytes;
	if (!(part->rows > 0) || part->n_facts != sum->n_facts)
		return;
	for (size_t i = 0; i < sum->n_facts; i++)
	{
		if (sum->rows > 0)
			add_facts(sum->facts[i], part->facts[i], part->rows,
					  part->rows / (sum->rows + part->rows));
		else
			sum->facts[i] = part->facts[i];
	}
	sum->rows += part->rows;
}

Drill__InspectReply *
unite_estimates(List *replies, double copies)
{
	Drill__InspectReply *sum = linitial(replies);

	for_each_item (const Drill__InspectReply, part, list_delete_first(replies))
		add_estimate(sum, part);
	sum->rows /= copies;
	sum->bytes /= copies;
	for (size_t i = 0; i < sum->n_facts; i++)
		sum->facts[i]->distinct = Min(sum->facts[i]->distinct, sum->rows);
	return sum;
}

/* Of the same table, one that is denied comes first. */
static int
compare_tables(const ListCell *a, const ListCell *b)
{
	const Drill__FoundTable *first = lfirst(a);
	const Drill__FoundTable *second = lfirst(b);
	int order = strcmp(first->path, second->path);

	return order != 0 ? order : (first->denial == NULL) - (second->denial == NULL);
}

Drill__InspectReply *
unite_tables(List *replies)
{
	Drill__InspectReply *all = linitial(replies);
	List *tables = NIL;

	for_each_item (const Drill__InspectReply, reply, replies)
		for (size_t i = 0; i < reply->n_tables; i++)
			tables = lappend(tables, reply->tables[i]);
	list_sort(tables, compare_tables);

	all->n_tables = 0;
	all->tables = palloc(list_length(tables) * sizeof(Drill__FoundTable *));
	for_each_item (Drill__FoundTable, table, tables)
		if (all->n_tables == 0 || strcmp(all->tables[all->n_tables - 1]->path, table->path) != 0)
			all->tables[all->n_tables++] = table;
	return all;
}

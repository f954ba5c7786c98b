/*
 * estimate.c
 *		Estimates the rows that each operator gives.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "optimize/estimate.h"

#define UNNEST_FANOUT 5

/* Groups are at most the rows, and mostly far fewer: on a tie, a join should build on them. */
#define MOST_GROUPS 0.95

/* HAVING is mostly written to find the few groups that stand out. */
#define SELECTIVITY_HAVING 0.02

static const ColumnEstimate unknown = {-1, -1, -1, false, 0, 0};

static double
column_distinct(const Column *column, double rows)
{
	const ColumnEstimate *estimate = &column->estimate;
	double distinct = estimate->distinct > 0 ? estimate->distinct : rows;

	if (estimate->has_range && (type_is_integer(column->type) || column->type.id == TYPE_DATE))
		distinct = Min(distinct, estimate->greatest - estimate->least + 1);
	return distinct;
}

double
estimate_distinct(const Scalar *scalar, double rows)
{
	double distinct = scalar->column ? column_distinct(scalar->column, rows) : 1;

	check_stack_depth();
	for_each_item (Scalar, arg, scalar->args)
		distinct *= estimate_distinct(arg, rows);
	if (scalar->type.id == TYPE_BOOL)
		distinct = Min(distinct, 2);
	return Max(1, Min(distinct, rows));
}

/* Keys often depend on each other, so each further one counts for less. */
double
estimate_groups(const List *keys, double rows)
{
	double product = 1;
	double largest = 1;

	for_each_item (Column, key, keys)
	{
		double distinct = estimate_distinct(scalar_column(key), rows);

		product *= distinct;
		largest = Max(largest, distinct);
	}
	return Max(1, Min(rows, largest * pow(product / largest, 0.75)));
}

static void
apply_conditions(Rel *rel, double rows)
{
	rel->estimated_rows = rows * estimate_selectivity(rel->conditions, rows);
	estimate_narrow(rel->conditions, rows);
}

static void
estimate_scan(Rel *scan, const Optimizer *optimizer)
{
	const TableEstimate *table = optimizer->setup->estimate_table(scan);

	for_each_item (ColumnSource, source, scan->scan.sources)
	{
		Column *column = list_nth(scan->defined, source_index);

		column->estimate = source->subpath ? unknown : table->columns[source->attribute - 1];
	}
	scan->scan.table_rows = Max(table->rows, 1);
	scan->scan.table_bytes = table->bytes;
	scan->scan.is_local = table->is_local;
	apply_conditions(scan, scan->scan.table_rows);
}

static void
estimate_expressions(const List *defined, const List *expressions, double rows)
{
	for_each_item (Scalar, expression, expressions)
	{
		Column *column = list_nth(defined, expression_index);
		const Scalar *source = expression;

		if (scalar_is_call(source, FN_WIDEN))
			source = linitial(source->args);
		column->estimate = source->column ? source->column->estimate : unknown;
		if (!source->column && estimate_distinct(expression, rows) < rows)
			column->estimate.distinct = estimate_distinct(expression, rows);
	}
}

static void
estimate_union(Rel *rel)
{
	rel->estimated_rows = 0;
	for_each_item (Rel, input, rel->inputs)
	{
		rel->estimated_rows += input->estimated_rows;
		for_each_item (Column, source, list_nth(rel->branches, input_index))
		{
			Column *column = list_nth(rel->defined, source_index);

			column->estimate.distinct =
				Max(column->estimate.distinct,
					estimate_distinct(scalar_column(source), input->estimated_rows));
		}
	}
}

void
estimate_rel(Rel *rel, const Optimizer *optimizer)
{
	const Rel *input = rel->inputs ? rel_input(rel) : NULL;
	double rows = input ? input->estimated_rows : rel->estimated_rows;

	rel->estimated_rows = rows;
	switch (rel->kind)
	{
		case REL_SCAN:
			estimate_scan(rel, optimizer);
			break;
		case REL_VALUES:
			rel->estimated_rows = list_length(rel->rows);
			break;
		case REL_SHARED:
			rel->estimated_rows = rel->shared.definition->estimated_rows;
			estimate_expressions(rel->defined, columns_scalars(rel->shared.columns), rows);
			break;
		case REL_FILTER:
			apply_conditions(rel, rows);
			if (input && input->kind == REL_AGGREGATE)
				rel->estimated_rows = Min(rel->estimated_rows, rows * SELECTIVITY_HAVING);
			break;
		case REL_PROJECT:
			estimate_expressions(rel->defined, rel->expressions, rows);
			break;
		case REL_EXPAND:
			rel->estimated_rows = rows * list_length(rel->rows);
			estimate_expressions(rel->defined, linitial(rel->rows), rows);
			break;
		case REL_AGGREGATE:
			rel->estimated_rows = Min(estimate_groups(rel->keys, rows), rows * MOST_GROUPS);
			break;
		case REL_LIMIT:
			if (rel->count && rel->count->kind == SCALAR_CONSTANT && !rel->count->is_null)
				rel->estimated_rows = Min(rows, (double) rel->count->value.int64);
			break;
		case REL_UNION:
			estimate_union(rel);
			break;
		case REL_UNNEST:
			rel->estimated_rows = rows * UNNEST_FANOUT;
			break;
		default:
			break;
	}
	rel->estimated_rows = Max(rel->estimated_rows, 1);
}

double
estimate_unfiltered_rows(const Rel *rel)
{
	while (rel->kind == REL_FILTER || rel->kind == REL_PROJECT)
		rel = rel_input(rel);
	return rel->kind == REL_SCAN ? rel->scan.table_rows : rel->estimated_rows;
}

/*
 * scan.c
 *		Translates the nodes that rows start from: our tables, VALUES, CTEs and subqueries.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "datatype/timestamp.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "catalog/arguments.h"
#include "compat/version.h"
#include "plan/datum.h"
#include "plan/types.h"
#include "plan/walk.h"
#include "translate/expression.h"
#include "translate/plan_node.h"

/* A longer list is streamed to the workers, not written into their plan. */
#define MOST_LITERAL_ROWS 1000

/* Files know nothing of a column such as timestamp(3), so its values are rounded once read. */
static Column *
with_declared_precision(Rel **rel, Column *column, Oid type, int32 typmod)
{
	TypeId id = column->type.id;
	List *args;

	getBaseTypeAndTypmod(type, &typmod);
	if ((id != TYPE_TIME && id != TYPE_TIMESTAMP && id != TYPE_TIMESTAMPTZ) || typmod < 0 ||
		typmod >= MAX_TIMESTAMP_PRECISION)
		return column;
	args = list_make2(scalar_column(column),
					  scalar_constant(type_plain(TYPE_INT4), &(Cell){.int32 = typmod}));
	return rel_compute(rel, scalar_call(FN_ROUND_SECONDS, column->type, args, 0), column->name);
}

Rel *
scan_create(Oid relation, Oid user, const Bitmapset *attributes, List **columns)
{
	Rel *scan = rel_create(REL_SCAN, NULL);
	Rel *top = scan;

	scan->scan.relation = relation;
	scan->scan.user = user;
	for (int attribute = -1; (attribute = bms_next_member(attributes, attribute)) >= 0;)
	{
		ColumnSource *source = palloc0(sizeof(ColumnSource));
		Column *column;
		Oid type;
		int32 typmod;
		Oid collation;

		get_atttypetypmodcoll(relation, (AttrNumber) attribute, &type, &typmod, &collation);
		column = column_create(type_of_column(type, typmod),
							   get_attname(relation, (AttrNumber) attribute, false));
		source->attribute = attribute;
		scan->scan.sources = lappend(scan->scan.sources, source);
		scan->defined = lappend(scan->defined, column);
		*columns = lappend(*columns, with_declared_precision(&top, column, type, typmod));
	}
	return top;
}

Rel *
scan_create_records(const FileSource *files, bool reads_record)
{
	Rel *scan = rel_create(REL_SCAN, NULL);
	ColumnSource *source = palloc0(sizeof(ColumnSource));

	scan->scan.files = files;
	source->attribute = 1;
	if (reads_record)
	{
		scan->scan.sources = list_make1(source);
		scan->defined = list_make1(column_create(type_plain(TYPE_JSONB), RECORD_COLUMN));
	}
	return scan;
}

/* Those that the node's expressions use.  The backend builds a whole row from all of them. */
static Bitmapset *
used_attributes(RangeTblEntry *table, const List *leaves)
{
	Bitmapset *attributes = NULL;

	for_each_item (Var, var, leaves)
	{
		List *columns = NIL;

		if (var->varattno > 0)
			attributes = bms_add_member(attributes, var->varattno);
		else if (var->varattno == 0)
			columns = compat_table_columns(table, var->varno, false);
		attributes = bms_join(attributes, columns ? used_attributes(table, columns) : NULL);
	}
	return attributes;
}

Stream *
scan_translate_files(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	Gathered *gathered = &translation->walk->gathered;
	RangeTblEntry *table = statement_relation(translation->walk->statement, plan);
	Oid user = compat_scan_user(translation->walk->statement->planned, (const Scan *) plan);
	const FileSource *files =
		IsA(plan, FunctionScan) ? arguments_source_of_read(plan_scanned_call(plan)) : NULL;
	const Cluster *cluster =
		cluster_get(files ? files->server : ((const ForeignScan *) plan)->fs_server, user);
	List *leaves = plan_node_leaves(plan, plan->qual, needed);
	Bitmapset *attributes = used_attributes(table, leaves);
	List *columns = NIL;
	Stream *stream;

	if (gathered->cluster && !cluster_equal(gathered->cluster, cluster))
		return translation_refuse(translation, "tables on different workers");
	gathered->cluster = cluster;
	gathered->scans++;

	stream = stream_over(files ? scan_create_records(files, attributes != NULL)
							   : scan_create(table->relid, user, attributes, &columns));
	if (files)
		columns = stream->rel->defined;
	for (int attribute = 1; attribute <= bms_prev_member(attributes, -1); attribute++)
	{
		int position = bms_member_index(attributes, attribute);

		stream->scope.outer = lappend(
			stream->scope.outer, position >= 0 ? scalar_column(list_nth(columns, position)) : NULL);
	}
	for_each_item (Var, var, leaves)
		if (var->varattno == TableOidAttributeNumber)
			stream_define(stream, var,
						  datum_constant(ObjectIdGetDatum(table->relid), false, OIDOID));
	return stream;
}

static Rel *
one_empty_row(void)
{
	Rel *values = rel_create(REL_VALUES, NULL);

	values->rows = list_make1(NIL);
	return values;
}

/* Adds a column to rows that are there already.  Any that is not constant makes them an expansion. */
static Column *
add_literal_column(Translation *translation, Rel *values, const List *rows, int position)
{
	List *cells = NIL;
	DataType type;
	ListCell *row;
	ListCell *cell;

	foreach (row, rows)
	{
		cells = lappend(
			cells, expression_translate(translation, &(Scope){0}, list_nth(lfirst(row), position)));
		if (!llast(cells))
			return NULL;
	}
	if (!expression_types_agree(translation, cells))
		return NULL;
	type = ((Scalar *) linitial(cells))->type;
	for_each_item (Scalar, value, cells)
		type = scalar_common_type(type, value->type);

	forboth (row, values->rows, cell, cells)
	{
		Scalar *value = scalar_widen(lfirst(cell), type);

		if (value->kind != SCALAR_CONSTANT && value->kind != SCALAR_PARAMETER)
			values->kind = REL_EXPAND;
		lfirst(row) = lappend(lfirst(row), value);
	}
	values->defined =
		lappend(values->defined, column_create(type, psprintf("column%d", position + 1)));
	return llast(values->defined);
}

Stream *
scan_translate_values(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	const List *rows = ((const ValuesScan *) plan)->values_lists;
	Stream *stream = stream_over(rel_create(REL_VALUES, NULL));

	if (list_length(rows) > MOST_LITERAL_ROWS)
		return translation_refuse(translation, "a long VALUES list");
	for_each_item (Node, reference, expression_references(rows))
		if (IsA(reference, SubPlan) ||
			translation->walk->statement->setters[((Param *) reference)->paramid])
			return translation_refuse(translation, "a subquery in VALUES");
	for (int i = 0; i < list_length(rows); i++)
		stream->rel->rows = lappend(stream->rel->rows, NIL);

	for (int position = 0; position < list_length(linitial(rows)); position++)
	{
		Column *column = add_literal_column(translation, stream->rel, rows, position);

		if (!column)
			return NULL;
		stream->scope.outer = lappend(stream->scope.outer, scalar_column(column));
	}
	if (stream->rel->kind == REL_EXPAND)
		stream->rel->inputs = list_make1(one_empty_row());
	return stream;
}

/* With no input, a Result has Vars only if it stands for tables that are known to be empty. */
static Stream *
single_row(const Plan *plan)
{
	Stream *stream = stream_over(one_empty_row());

	for_each_item (Var, var, expression_leaves(plan->targetlist))
	{
		stream_define(stream, var,
					  scalar_constant(type_from_postgres(var->vartype, var->vartypmod), NULL));
	}
	return stream;
}

/* Applies conditions that use none of the tree's columns to the rows that it starts from. */
static Rel *
gate_leaves(Rel *rel, const List *gates)
{
	check_stack_depth();
	if (rel->inputs == NIL)
		return rel_filter(rel, list_copy(gates));
	for_each_item (Rel, input, rel->inputs)
		lfirst(list_nth_cell(rel->inputs, input_index)) = gate_leaves(input, gates);
	return rel;
}

/* Before rows that can fail, the backend runs the gates' subqueries, so that they come first. */
static bool
translate_gates(Translation *translation, const Stream *stream, const List *gates, List **out)
{
	PlanWalk *walk = translation->walk;
	const char *before = walk->keeps_subqueries;
	bool translated;

	if (gates != NIL && !walk_binds_expression(walk, gates) && tree_can_fail(stream->rel))
		walk->keeps_subqueries = "a subquery that decides whether the rest runs";
	translated = expression_translate_conditions(translation, &stream->scope, gates, out);
	walk->keeps_subqueries = before;
	return translated;
}

Stream *
scan_translate_result(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	const List *gates = (const List *) ((const Result *) plan)->resconstantqual;
	List *conditions = NIL;
	List *early = NIL;
	Stream *stream =
		plan->lefttree ? walk_input(translation, plan, plan->lefttree, needed) : single_row(plan);

	if (!stream || !translate_gates(translation, stream, gates, &conditions))
		return NULL;

	/* Unless they hold, PostgreSQL does not run the input at all, so it must raise no error. */
	for_each_item (Scalar, condition, conditions)
	{
		if (condition->kind == SCALAR_CONSTANT && (condition->is_null || !condition->value.boolean))
		{
			stream->order = NIL;
			limit_stream(stream, NULL, scalar_int8(0));
			return stream;
		}
		if (condition->kind != SCALAR_CONSTANT && !scalar_has_subquery(condition) &&
			(condition_index == list_length(early) || !scalar_can_fail(condition)))
			early = lappend(early, condition);
	}
	if (early != NIL && tree_can_fail(stream->rel))
		stream->rel = gate_leaves(stream->rel, early);
	stream->rel = rel_filter(stream->rel, conditions);
	return stream;
}

Stream *
scan_translate_subquery(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	return walk_input(translation, plan, ((const SubqueryScan *) plan)->subplan, needed);
}

Stream *
scan_translate_cte(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	PlanWalk *walk = translation->walk;
	int id = ((const CteScan *) plan)->ctePlanId;
	const Plan *query = statement_subplan(walk->statement, id);

	if (bms_is_member(id, walk->kept_ctes))
		return translation_refuse(translation, "a CTE that PostgreSQL reads too");
	walk->gathered.cte_scans = list_append_unique_ptr(walk->gathered.cte_scans, (void *) plan);
	if (!walk_binds(walk, query->extParam))
		return subquery_share(translation, id);

	if (walk->statement->cte_readers[id] > 1)
		return translation_refuse(translation, "a correlated CTE with several readers");
	walk->gathered.absorbed = list_append_unique_int(walk->gathered.absorbed, id);
	return walk_whole(translation, query, plan_node_all_outputs(query));
}

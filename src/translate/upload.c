/*
 * upload.c
 *		Has the backend run a part of the plan, and send its rows to the workers.
 *
 * Snapshots, row security and uncommitted rows then hold as they always do.
 * An upload runs once.  So a heap scan that PostgreSQL would repeat for each
 * outer row loses the conditions that use that row, and workers apply them.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat/version.h"
#include "plan/types.h"
#include "translate/order.h"
#include "translate/plan_node.h"

/* Whether a node above may rely on the order of its rows. */
static bool
may_be_ordered(const Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_Sort:
		case T_IncrementalSort:
		case T_MergeAppend:
		case T_GatherMerge:
		case T_IndexScan:
		case T_IndexOnlyScan:
		case T_CustomScan:
			return true;
		case T_ForeignScan:
			return !plan_is_file_scan(plan);
		case T_FunctionScan:
			return ((const FunctionScan *) plan)->funcordinality;
		case T_CteScan:
			return COMPAT_CTE_KEEPS_ORDER;
		case T_HashJoin:
		case T_Gather:
			return false;
		case T_Agg:
			return ((const Agg *) plan)->aggstrategy == AGG_SORTED;
		default:
			break;
	}
	for_each_item (Plan, input, plan_node_inputs(plan))
		if (input != plan->righttree && may_be_ordered(input))
			return true;
	return false;
}

static bool
is_volatile(const Plan *plan)
{
	for_each_item (Plan, input, plan_node_inputs(plan))
		if (is_volatile(input))
			return true;
	return contain_volatile_functions((Node *) plan_node_expressions(plan));
}

static bool
is_correlated(const PlanWalk *walk)
{
	for (int id = 0; id < list_length(walk->statement->planned->paramExecTypes); id++)
		if (walk->bindings[id])
			return true;
	return false;
}

static Column *
add_column(Rel *upload, DataType type, const char *name, int position)
{
	upload->defined = lappend(upload->defined, column_create(type, name));
	upload->upload.positions = lappend_int(upload->upload.positions, position);
	return llast(upload->defined);
}

/* For EXPLAIN.  Only the top of a query labels its outputs. */
static const char *
output_name(const Statement *statement, const Plan *plan, const TargetEntry *entry)
{
	const Var *var = (const Var *) entry->expr;
	List *inputs = plan_node_inputs(plan);

	if (entry->resname || !IsA(var, Var))
		return entry->resname;
	if (!IS_SPECIAL_VARNO(var->varno))
		return get_rte_attribute_name(rt_fetch(var->varno, statement->planned->rtable),
									  var->varattno);
	if (IsA(plan, IndexOnlyScan))
		return output_name(statement, plan,
						   list_nth(((const IndexOnlyScan *) plan)->indextlist, var->varattno - 1));
	if (var->varno == INDEX_VAR || inputs == NIL)
		return NULL;
	plan = var->varno == INNER_VAR ? plan->righttree : linitial(inputs);
	return output_name(statement, plan, list_nth(plan->targetlist, var->varattno - 1));
}

static Column *
add_output(Translation *translation, Rel *upload, const Plan *plan, const TargetEntry *entry)
{
	Oid source = exprType((Node *) entry->expr);
	DataType type = type_from_postgres(source, exprTypmod((Node *) entry->expr));

	/* Any array here may have several dimensions. */
	if (type.id == TYPE_ARRAY)
		type = type_plain(TYPE_OPAQUE);

	/* SQL_ASCII text need not be UTF-8. */
	if (!type_survives_round_trip(source) ||
		(GetDatabaseEncoding() == PG_SQL_ASCII && type_layout(type) == LAYOUT_STRING &&
		 type.id != TYPE_NUMERIC))
		return translation_refuse(translation, "sending type %s to workers",
								  format_type_be(source));
	return add_column(upload, type, output_name(translation->walk->statement, plan, entry),
					  entry->resno - 1);
}

Stream *
upload_translate(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	PlanWalk *walk = translation->walk;
	Stream *stream = stream_over(rel_create(REL_UPLOAD, NULL));
	Upload *upload = palloc(sizeof(Upload));

	if (statement_plan_is_pinned(walk->statement, plan))
		return translation_refuse(translation, "changing or locking rows, or recursion");
	if (is_correlated(walk) && is_volatile(plan))
		return translation_refuse(translation, "a volatile function in a correlated subquery");

	for_each_item (TargetEntry, entry, plan->targetlist)
	{
		Column *column = NULL;

		if (bms_is_member(entry->resno, needed))
		{
			column = add_output(translation, stream->rel, plan, entry);
			if (!column)
				return NULL;
		}
		stream->scope.outer = lappend(stream->scope.outer, column ? scalar_column(column) : NULL);
	}
	if (may_be_ordered(plan))
	{
		Column *number = add_column(stream->rel, type_plain(TYPE_INT8), "row", UPLOAD_ROW_NUMBER);

		stream->order = list_make1(order_key_ascending(number));
		walk->gathered.row_numbers = lappend(walk->gathered.row_numbers, number);
	}

	*upload = (Upload){(Plan *) plan, bms_copy(needed)};
	stream->rel->upload.number = list_length(walk->gathered.uploads);
	stream->rel->estimated_rows = plan->plan_rows;
	walk->gathered.uploads = lappend(walk->gathered.uploads, upload);
	walk->gathered.uploaded_rows += plan->plan_rows;
	return stream;
}

/* Returns the conditions that use no translated node, and appends the others to *lifted. */
static List *
without_bound(const PlanWalk *walk, const List *conditions, List **lifted)
{
	List *kept = NIL;

	for_each_item (Expr, condition, conditions)
	{
		if (!walk_binds_expression(walk, condition))
			kept = lappend(kept, condition);
		else if (lifted)
			*lifted = lappend(*lifted, condition);
	}
	return kept;
}

static bool
is_btree(Oid index)
{
	Relation relation = RelationIdGetRelation(index);
	bool result = relation->rd_rel->relam == BTREE_AM_OID;

	RelationClose(relation);
	return result;
}

static Plan *
sequential_scan(const Plan *scan, List *conditions)
{
	SeqScan *result = makeNode(SeqScan);

	result->scan = *(const Scan *) scan;
	result->scan.plan.type = T_SeqScan;
	result->scan.plan.lefttree = NULL;
	result->scan.plan.qual = list_concat_copy(conditions, scan->qual);
	return &result->scan.plan;
}

/* A B-tree scan stays one, with fewer keys, since a node above may rely on its order. */
static Plan *
without_bound_keys(Translation *translation, const Plan *plan, List **lifted)
{
	const PlanWalk *walk = translation->walk;
	Plan *copy = plan_node_copy(plan);
	IndexScan *index = (IndexScan *) copy;
	IndexOnlyScan *index_only = (IndexOnlyScan *) copy;

	if (IsA(plan, BitmapHeapScan))
		return sequential_scan(
			plan, without_bound(walk, ((const BitmapHeapScan *) plan)->bitmapqualorig, lifted));
	if (IsA(plan, IndexScan))
	{
		if (index->indexorderby != NIL)
			return translation_refuse(translation, "an order that comes from an index");
		index->indexqual = without_bound(walk, index->indexqual, NULL);
		index->indexqualorig = without_bound(walk, index->indexqualorig, lifted);
		return is_btree(index->indexid) ? copy : sequential_scan(plan, index->indexqualorig);
	}
	if (IsA(plan, IndexOnlyScan))
	{
		if (!is_btree(index_only->indexid))
			return translation_refuse(translation, "a repeated scan of an index that is no B-tree");
		index_only->indexqual = without_bound(walk, index_only->indexqual, NULL);
		index_only->recheckqual = without_bound(walk, index_only->recheckqual, lifted);
	}
	return copy;
}

/* A partition or child is subject to the policies of the table that the query names. */
static bool
has_row_security(const Statement *statement, Index position)
{
	const RangeTblEntry *entry = rt_fetch(position, statement->planned->rtable);

	for_each_item (AppendRelInfo, link, statement->planned->appendRelations)
		if (link->child_relid == position && has_row_security(statement, link->parent_relid))
			return true;
	return statement_entry_has_policies(statement->planned, entry);
}

/*
 * Subqueries over files go to the workers too, and whatever follows one, since
 * conditions keep their order.  A policy may be among them, and rows that it
 * hides must not leave the backend.
 */
static List *
lift_subqueries(const Statement *statement, const Plan *scan, List **lifted)
{
	List *conditions = scan->qual;
	int kept = 0;

	if (!statement_expression_reads_files(statement, conditions) ||
		has_row_security(statement, plan_node_relation(scan)))
		return conditions;
	while (kept < list_length(conditions) &&
		   !statement_expression_reads_files(statement, list_nth(conditions, kept)))
		kept++;
	*lifted = list_concat(*lifted, list_copy_tail(conditions, kept));
	return list_truncate(conditions, kept);
}

static double
table_rows(Relation table)
{
	BlockNumber pages;
	double rows;
	double visible;

	estimate_rel_size(table, NULL, &pages, &rows, &visible);
	return clamp_row_est(rows);
}

Stream *
upload_translate_scan(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	const Statement *statement = translation->walk->statement;
	List *lifted = NIL;
	Plan *scan = without_bound_keys(translation, plan, &lifted);
	List *leaves;
	Relation table;
	Stream *stream;

	if (!scan)
		return NULL;
	table = table_open(statement_relation(statement, plan)->relid, AccessShareLock);
	scan->qual = without_bound(translation->walk, scan->qual, &lifted);
	scan->qual = lift_subqueries(statement, scan, &lifted);
	if (lifted != NIL)
		scan->plan_rows = table_rows(table);
	table_close(table, NoLock);

	leaves = plan_node_leaves(plan, lifted, needed);
	scan->initPlan = NIL;
	scan->targetlist = NIL;
	for_each_item (Expr, leaf, leaves)
		scan->targetlist = lappend(
			scan->targetlist, makeTargetEntry(leaf, (AttrNumber) (leaf_index + 1), NULL, false));

	stream = upload_translate(translation, scan, plan_node_all_outputs(scan));
	if (!stream)
		return NULL;
	stream->scope = (Scope){.leaves = leaves, .values = stream->scope.outer};
	stream->conditions = lifted;
	return stream;
}

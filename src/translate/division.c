/*
 * division.c
 *		Divides the top node of a subtree between the workers and the backend.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"

#include "compat/version.h"
#include "translate/division.h"
#include "translate/expression.h"
#include "translate/order.h"
#include "translate/plan_node.h"

typedef struct Division
{
	Translation *translation;
	Stream *stream;
	Shipment *shipment;
	List *values; /* a Scalar for each received entry, or null */
	int varno;	  /* of the Vars that refer to those */
	bool failed;
} Division;

/* Null if the backend must compute it.  Once it has a condition, it must see every error first. */
static Scalar *
try_expression(Division *division, const Expr *expression)
{
	Translation *translation = division->translation;
	Gathered *gathered = &translation->walk->gathered;
	Gathered saved = walk_save(translation->walk);
	Scalar *value = expression_translate(translation, &division->stream->scope, expression);
	const char *refusal;

	if (value && (division->shipment->kept_conditions == NIL || !scalar_can_fail(value)))
		return value;
	refusal = walk_undo(translation, &saved);
	if (refusal)
		gathered->reasons = lappend(gathered->reasons, (void *) refusal);
	return NULL;
}

static Var *
receive(Division *division, const Expr *expression, Scalar *value, char *name)
{
	Shipment *shipment = division->shipment;
	TargetEntry *entry = makeTargetEntry(
		(Expr *) expression, (AttrNumber) (list_length(shipment->received) + 1), name, false);

	shipment->received = lappend(shipment->received, entry);
	division->values = lappend(division->values, value);
	return makeVarFromTargetEntry(division->varno, entry);
}

static Node *
row_of_columns(const Statement *statement, const Plan *scan, const Var *whole_row)
{
	RowExpr *row = makeNode(RowExpr);

	row->args = compat_table_columns(statement_relation(statement, scan), whole_row->varno, true);
	row->row_typeid = whole_row->vartype;
	row->row_format = COERCE_IMPLICIT_CAST;
	row->location = -1;
	return (Node *) row;
}

/* Rewrites an expression that the backend keeps, so that it reads the received row. */
static Node *
over_received(Node *node, Division *division)
{
	const Plan *source = division->shipment->source;
	Scalar *value;

	if (!node)
		return NULL;
	if (IsA(node, Var) && ((Var *) node)->varattno == 0 && IsA(source, ForeignScan))
		node = row_of_columns(division->translation->walk->statement, source, (Var *) node);
	if (!IsA(node, Var) && !IsA(node, Aggref) && !IsA(node, GroupingFunc) && !IsA(node, WindowFunc))
		return expression_tree_mutator(node, over_received, division);

	for_each_item (TargetEntry, entry, division->shipment->received)
		if (list_nth(division->values, entry_index) && equal(entry->expr, node))
			return (Node *) makeVarFromTargetEntry(division->varno, entry);
	value = expression_translate(division->translation, &division->stream->scope, (Expr *) node);
	division->failed |= !value;
	return (Node *) receive(division, (Expr *) node, value, NULL);
}

static void
divide_conditions(Division *division)
{
	Shipment *shipment = division->shipment;
	List *shipped = NIL;

	for_each_item (Expr, expression, division->stream->conditions)
	{
		Scalar *condition = try_expression(division, expression);

		if (condition)
			shipped = list_concat(shipped, scalar_conjuncts(condition));
		else
			shipment->kept_conditions = lappend(shipment->kept_conditions, expression);
	}
	division->stream->rel = rel_filter(division->stream->rel, shipped);
}

/* values has a Scalar for each target that workers send, and kept the positions of the backend's. */
static void
keep_targets(Division *division, const List *targets, const List *values, const Bitmapset *kept)
{
	Shipment *shipment = division->shipment;

	division->varno = OUTER_VAR;
	for_each_item (TargetEntry, target, targets)
	{
		TargetEntry *entry = flatCopyTargetEntry(target);
		Node *expression = (Node *) entry->expr;
		Scalar *value = list_nth(values, target_index);

		if (value)
			entry->expr = (Expr *) receive(division, entry->expr, value, entry->resname);
		else if (bms_is_member(entry->resno, kept))
			entry->expr = (Expr *) over_received(expression, division);
		else if (!IsA(expression, Const))
			entry->expr = (Expr *) makeNullConst(exprType(expression), exprTypmod(expression),
												 exprCollation(expression));
		shipment->kept_targets = lappend(shipment->kept_targets, entry);
	}
}

/* Returns a Scalar for each target that workers compute, which they must for all the keys. */
static List *
divide_targets(Division *division, const List *targets, const Bitmapset *needed,
			   const Bitmapset *keys)
{
	List *computed = NIL;
	List *sent = NIL;
	Bitmapset *kept = NULL;

	for_each_item (TargetEntry, entry, targets)
	{
		bool is_key = bms_is_member(entry->resno, keys);
		bool is_constant = IsA(entry->expr, Const);
		Scalar *value = NULL;

		if (is_key || (plan_node_computes(entry, needed) && !is_constant))
		{
			value = try_expression(division, entry->expr);
			if (value)
				value = scalar_column(rel_compute(&division->stream->rel, value, entry->resname));
			else
				kept = bms_add_member(kept, entry->resno);
		}
		computed = lappend(computed, value);
		sent = lappend(sent, bms_is_member(entry->resno, needed) && !is_constant ? value : NULL);
	}

	division->failed |= bms_overlap(kept, keys);
	if (kept)
		keep_targets(division, targets, sent, kept);
	else
	{
		division->shipment->received = list_copy(targets);
		division->values = sent;
	}
	return computed;
}

static void
compute_received(Division *division)
{
	Shipment *shipment = division->shipment;

	for_each_item (Scalar, value, division->values)
	{
		if (!value)
			continue;
		shipment->output =
			lappend(shipment->output, rel_compute(&division->stream->rel, value, NULL));
		shipment->sent = bms_add_member(shipment->sent, value_index + 1);
	}
}

/* The source's expressions, under the names that the top node gives them. */
static List *
labeled_targets(const Plan *top, const Plan *source)
{
	List *targets = NIL;

	for_each_item (TargetEntry, label, top->targetlist)
	{
		TargetEntry *entry = flatCopyTargetEntry(label);

		entry->expr = list_nth_node(TargetEntry, source->targetlist, label_index)->expr;
		targets = lappend(targets, entry);
	}
	return targets;
}

/* Sorts and limits, the lowest first, which must now come before all that the backend keeps. */
static bool
apply_steps(Division *division, const List *steps, List *computed)
{
	const Shipment *shipment = division->shipment;

	if (steps != NIL && (shipment->kept_conditions != NIL ||
						 contain_volatile_functions((Node *) shipment->kept_targets)))
		return false;

	division->stream->scope = (Scope){.outer = computed};
	for_each_item (Plan, step, steps)
		if (IsA(step, Limit) ? !limit_apply(division->translation, division->stream, (Limit *) step)
							 : !order_apply(division->translation, division->stream, (Sort *) step))
			return false;
	return true;
}

Stream *
division_translate(Translation *translation, const Plan *plan, const Bitmapset *needed,
				   Shipment *shipment)
{
	Gathered *gathered = &translation->walk->gathered;
	Division division = {.translation = translation, .shipment = shipment};
	const Plan *source = plan;
	List *steps = NIL;
	Bitmapset *keys = NULL;
	List *computed;

	for (; IsA(source, Sort) || IsA(source, IncrementalSort) || IsA(source, Limit);
		 source = source->lefttree)
	{
		steps = lcons((void *) source, steps);
		keys = plan_node_input_needs(source, source->lefttree, keys);
		gathered->init_plans = list_concat(gathered->init_plans, source->initPlan);
	}
	shipment->source = source;
	division.stream = walk_node(translation, source, bms_union(needed, keys));
	if (!division.stream)
		return NULL;

	divide_conditions(&division);
	computed = divide_targets(&division, labeled_targets(plan, source), needed, keys);
	division.varno = INDEX_VAR;
	shipment->kept_conditions =
		(List *) over_received((Node *) shipment->kept_conditions, &division);
	if (division.failed)
		return NULL;
	compute_received(&division);
	return apply_steps(&division, steps, computed) ? division.stream : NULL;
}

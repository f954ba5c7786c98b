/*
 * limit.c
 *		Translates LIMIT, OFFSET and FETCH FIRST ... WITH TIES.
 */
#include "postgres.h"

#include "common/int.h"

#include "translate/expression.h"
#include "translate/order.h"

/*
 * Takes off the projections that the order does not use, the topmost last.
 * PostgreSQL may compute them only for the rows that a limit lets through.
 */
static List *
take_projections(Stream *stream)
{
	List *projections = NIL;

	while (stream->rel->kind == REL_PROJECT &&
		   list_length(order_without(stream->order, stream->rel->defined)) ==
			   list_length(stream->order))
	{
		projections = lcons(stream->rel, projections);
		stream->rel = rel_input(stream->rel);
	}
	return projections;
}

void
limit_stream(Stream *stream, Scalar *offset, Scalar *count)
{
	List *projections = take_projections(stream);

	order_enforce(stream);
	stream->rel = rel_create(REL_LIMIT, stream->rel);
	stream->rel->offset = offset;
	stream->rel->count = count;

	for_each_item (Rel, projection, projections)
	{
		projection->inputs = list_make1(stream->rel);
		stream->rel = projection;
	}
}

/* Leaves *out null where there is no bound.  A negative one is for PostgreSQL to report. */
static bool
translate_bound(Translation *translation, const Node *expression, Scalar **out)
{
	Scalar *bound;

	if (!expression)
		return true;
	bound = expression_translate(translation, &(Scope){0}, (const Expr *) expression);
	if (!bound)
		return false;
	if (bound->kind != SCALAR_CONSTANT || (!bound->is_null && bound->value.int64 < 0))
		return translation_refuse(translation, "a LIMIT or OFFSET that varies or is negative");
	*out = bound->is_null ? NULL : bound;
	return true;
}

/* The rows up to the last one wanted, and its ties, are those of no greater rank. */
static bool
keep_ties(Translation *translation, Stream *stream, const Limit *limit, int64 last)
{
	List *keys = NIL;
	List *order = NIL;
	Column *rank;

	if (!order_equality_keys(translation, stream, limit->uniqNumCols, limit->uniqColIdx,
							 limit->uniqOperators, limit->uniqCollations, &keys) ||
		!order_recover(translation, stream, NIL, keys, &order))
		return false;
	rank = window_add_rank(stream, AGG_RANK, NIL, order);
	stream->rel = rel_filter(
		stream->rel,
		list_make1(scalar_test(FN_LESS_EQUAL, list_make2(scalar_column(rank), scalar_int8(last)))));
	return true;
}

bool
limit_apply(Translation *translation, Stream *stream, const Limit *limit)
{
	Scalar *offset = NULL;
	Scalar *count = NULL;
	int64 last;

	if (!translate_bound(translation, limit->limitOffset, &offset) ||
		!translate_bound(translation, limit->limitCount, &count))
		return false;

	if (count && pg_add_s64_overflow(count->value.int64, offset ? offset->value.int64 : 0, &last))
		count = NULL;
	if (count && count->value.int64 > 0 && limit->limitOption == LIMIT_OPTION_WITH_TIES)
	{
		if (!keep_ties(translation, stream, limit, last))
			return false;
		count = NULL;
	}
	if (offset || count)
		limit_stream(stream, offset, count);

	/* Any other limit reaches the shipped parts below it even if it stays in PostgreSQL. */
	translation->walk->gathered.combines |= IsA(limit->plan.lefttree, Sort);
	return true;
}

Stream *
limit_translate(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	Stream *stream = walk_input(translation, plan, plan->lefttree, needed);

	return stream && limit_apply(translation, stream, (const Limit *) plan) ? stream : NULL;
}

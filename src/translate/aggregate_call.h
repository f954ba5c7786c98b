/*
 * aggregate_call.h
 *		Spells PostgreSQL's aggregates with the primitives of proto/aggregate.h.
 */
#ifndef DRILL_TRANSLATE_AGGREGATE_CALL_H
#define DRILL_TRANSLATE_AGGREGATE_CALL_H

#include "translate/context.h"

typedef struct AggregateOrder
{
	Scalar *value;
	bool descending;
	bool nulls_first;
	int collation; /* its number in the plan's environment */
} AggregateOrder;

/* An Aggref, or a WindowFunc that is an aggregate.  Its Scalars are over the Rel's input. */
typedef struct AggregateUse
{
	Oid function;
	Oid collation;	   /* inputcollid */
	List *args;		   /* the aggregated arguments, without those that are only sorted by */
	List *direct_args; /* of an ordered-set aggregate */
	Scalar *filter;	   /* or null */
	bool distinct;

	/* AggregateOrders: aggdistinct if there is one, which starts with aggorder; else aggorder. */
	List *order;
} AggregateUse;

/*
 * Adds calls to a REL_AGGREGATE or REL_WINDOW, and projections below it, and
 * returns the aggregate's value as a Scalar over the Rel's output.  An
 * argument that can fail is computed only for rows that pass the filter.
 */
extern Scalar *aggregate_call_translate(Translation *translation, Rel *rel,
										const AggregateUse *use);

#endif

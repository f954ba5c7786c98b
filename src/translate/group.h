/*
 * group.h
 *		What the translations of grouping nodes and of windows share.
 */
#ifndef DRILL_GROUP_H
#define DRILL_GROUP_H

#include "translate/walk.h"

/* An aggregate over the input's rows.  Unlike plain aggregation, it gives no row for none. */
extern Stream *group_begin(Translation *translation, Stream *input, List *keys);

/* A column of an aggregate's input that is the same throughout each group, as seen above it. */
extern Column *group_carry(Rel *aggregate, Column *column);

/* The order of groups, when the input is sorted by so many keys. */
extern List *group_order(Rel *aggregate, const Stream *input, int key_count);

/* Whether the aggregate's value depends on the order of its input. */
extern bool group_call_is_ordered(Oid function);

/* Appends the arguments to *out, in the input's scope. */
extern bool group_call_arguments(Translation *translation, const Stream *input, Oid function,
								 const List *args, List **out);

/* Adds calls to the aggregate, whose input is in the given stream's scope and order. */
extern Scalar *group_call_translate(Translation *translation, Rel *aggregate, const Stream *input,
									const Aggref *call);

/* grouping_sets.c */
extern Stream *grouping_sets_translate(Translation *translation, const Agg *plan, Stream *input);

#endif

/*
 * order.h
 *		The keys by which rows are compared, and the orders that nodes promise.
 *
 * A finished plan relies on orders that it does not state, so every Stream
 * carries the one that PostgreSQL's node would give.
 */
#ifndef DRILL_ORDER_H
#define DRILL_ORDER_H

#include "translate/walk.h"

/* Whether workers find the same values equal as PostgreSQL's operator does. */
extern bool order_check_equality(Translation *translation, DataType type, Oid equality,
								 Oid collation);

/* Appends those outputs of the stream, checked so, to *keys.  Each is listed once. */
extern bool order_equality_keys(Translation *translation, const Stream *stream, int count,
								const AttrNumber *positions, const Oid *operators,
								const Oid *collations, List **keys);

/* The order that a sort operator gives, as a key that has no column yet. */
extern OrderKey *order_key_create(Translation *translation, DataType type, Oid sort_operator,
								  Oid collation, bool nulls_first);

/* Sets the stream's order to that of a Sort or a MergeAppend. */
extern bool order_promise(Translation *translation, Stream *stream, int count,
						  const AttrNumber *positions, const Oid *operators, const Oid *collations,
						  const bool *nulls_first);
extern bool order_apply(Translation *translation, Stream *stream, const Sort *sort);

extern OrderKey *order_key_ascending(Column *column);
extern OrderKey *order_key_like(const OrderKey *model, Column *column);

/* The OrderKeys that are on none of the Columns. */
extern List *order_without(const List *order, const List *columns);

/*
 * Appends a key for each of the Columns to *out, for a node that knows only
 * that its input is sorted by "leading" and then by them, and not which way.
 */
extern bool order_recover(Translation *translation, const Stream *input, const List *leading,
						  const List *columns, List **out);

/* Makes the rows really come in the stream's order. */
extern void order_enforce(Stream *stream);

#endif

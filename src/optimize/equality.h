/*
 * equality.h
 *		Conditions that a hash table can test.
 */
#ifndef DRILL_EQUALITY_H
#define DRILL_EQUALITY_H

#include "plan/rel.h"

/* Both sides have exactly the same type. */
typedef struct Equality
{
	Scalar *left;
	Scalar *right;
	bool nulls_match;
} Equality;

extern bool is_equality(const Scalar *condition);

/* Whether the condition equates something of the left columns with something of the right. */
extern bool equality_split(Scalar *condition, const Bitmapset *left_ids, const Bitmapset *right_ids,
						   Equality *out);

extern Scalar *equality_condition(const Equality *equality);

/* Takes a join's keys out of its conditions, or out of its test, computing them in its inputs. */
extern void join_extract_keys(Rel *join);

#endif

/*
 * deparse.h
 *		Spells the conditions that the source is sure to judge as a worker does.
 *
 * The scan tests every condition again, so any may be left out.  Each function
 * returns a null pointer if it has nothing to say.
 */
#ifndef DRILL_POSTGRES_DEPARSE_H
#define DRILL_POSTGRES_DEPARSE_H

#include "format/format.h"
#include "format/postgres/binding.h"

typedef struct Deparser
{
	const RemoteBinding *bindings;
	const Environment *environment;
	bool source_is_utf8;
	Arena *arena;
} Deparser;

/* The conditions must have compiled. */
const char *deparse_conditions(const Deparser *deparser, Drill__Expr *const *conditions,
							   size_t count);

const char *deparse_bound(const Deparser *deparser, const ColumnBound *bound);

/* Both together.  Either may be a null pointer. */
const char *deparse_both(Arena *arena, const char *a, const char *b);

#endif

/*
 * widen.h
 *		Finds the type that holds a field's values in all files, whatever their order.
 */
#ifndef DRILL_WIDEN_H
#define DRILL_WIDEN_H

#include "format/format.h"

/* The types seen so far.  Start one as {0}. */
typedef struct TypeSet
{
	uint32_t scalars;  /* a bit for each TypeId */
	uint32_t elements; /* the same, of arrays */
	bool has_untyped_array;
	bool is_schemaless;
	bool has_plain_text; /* which a jsonb column would take for JSON, and fail to parse */

	/* Of the numbers among both. */
	bool is_unbounded;
	int32_t whole_digits;
	int32_t scale;

	const char *opaque_name;
	bool opaque_names_differ;
} TypeSet;

/* Borrows the field's type_name, if it is the first to have one. */
void widen_add(TypeSet *set, const FieldFacts *field, bool is_schemaless);
void widen_merge(TypeSet *set, const TypeSet *other);

/* *type_name is set only for an opaque type, or an array of one. */
DataType widen_result(const TypeSet *set, const char **type_name);

#endif

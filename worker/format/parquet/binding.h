/*
 * binding.h
 *		Finds a requested column among a file's fields, and the leaves that it needs.
 */
#ifndef DRILL_PARQUET_BINDING_H
#define DRILL_PARQUET_BINDING_H

#include "format/format.h"
#include "format/parquet/declared.h"
#include "format/parquet/schema.h"

typedef enum BindingKind
{
	BINDING_MISSING, /* always NULL */
	BINDING_FLAT,	 /* one leaf with one entry per row */
	BINDING_SCALAR,	 /* one leaf, within a list or map */
	BINDING_ARRAY,
	BINDING_JSON
} BindingKind;

/* From a struct, list or map to one of its members. */
typedef struct Step
{
	const Field *container;
	const char *key;  /* in a map */
	int64_t position; /* in a list; negative ones count from the end */
} Step;

typedef struct BoundLeaf
{
	uint32_t number;
	Declared declared;
} BoundLeaf;

typedef struct Binding
{
	BindingKind kind;
	const char *name;
	DataType type;
	Step *steps;
	uint32_t step_count;
	const Field *target; /* where the steps lead */

	/* Keys left over for a target that holds JSON of any shape. */
	char **inner_keys;
	uint32_t inner_key_count;

	/* The query applies #> or #>>, which tell a null member from an absent one. */
	bool has_subpath;

	/* The keys of each map that is stepped through, and then the target's own leaves. */
	BoundLeaf *leaves;
	uint32_t leaf_count;
} Binding;

MUST_CHECK bool binding_create(const Schema *schema, const ReadRequest *request, uint32_t column,
							   Arena *arena, Binding *out, Error *err);

/* The type that a field has when no table declares one.  Only a timetz is opaque. */
DataType binding_inferred_type(const Schema *schema, const Field *field);

#endif

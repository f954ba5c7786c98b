/*
 * schema.h
 *		A file's fields as a tree of structs, lists, maps and scalars.
 *
 * The many ways to spell a list or a map all end here.  The leaves under a
 * field are consecutive, and every field but the root has at least one.
 */
#ifndef DRILL_PARQUET_SCHEMA_H
#define DRILL_PARQUET_SCHEMA_H

#include "format/parquet/leaf.h"

/* Of groups within groups.  Levels then fit a byte. */
#define SCHEMA_MOST_DEPTH 250

typedef enum FieldKind
{
	FIELD_SCALAR,
	FIELD_STRUCT,
	FIELD_LIST,	  /* one child, the element */
	FIELD_MAP,	  /* the key, and the value if there is one */
	FIELD_VARIANT /* a struct of metadata, value and typed_value */
} FieldKind;

typedef struct Field
{
	FieldKind kind;
	const char *name;

	/*
	 * The definition level from which the field is not NULL.  A list or map
	 * has entries from the next level on.
	 */
	uint8_t definition;

	/* Of a list or map: the repetition level that continues it. */
	uint8_t repetition;

	uint32_t first_leaf;
	uint32_t leaf_count;
	uint32_t child_count;
	struct Field *children;
	const char **child_names; /* of a struct or variant */
} Field;

typedef struct Schema
{
	Field root;
	Leaf *leaves;
	uint32_t leaf_count;
} Schema;

/* Reads a list of SchemaElement. */
MUST_CHECK bool schema_parse(Thrift *thrift, ThriftField list, Arena *arena, Schema *out,
							 Error *err);

/* The child of exactly this name, or null. */
const Field *field_child(const Field *field, const char *name);

#endif

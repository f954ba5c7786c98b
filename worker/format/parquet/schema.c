/*
 * schema.c
 *		Builds the tree of fields from a footer's flat list of elements.
 *
 * Each element first becomes what it is without annotations: a repeated one
 * is a list of itself.  LIST and MAP then only take away a layer.
 */
#include "format/parquet/schema.h"

typedef struct Builder
{
	Thrift *thrift;
	ThriftField element;
	uint32_t elements_left;
	uint32_t unclaimed; /* of those, how many no group has counted as its children */
	Arena *arena;
	Schema *schema;
} Builder;

typedef struct Levels
{
	uint8_t definition;
	uint8_t repetition;
	int depth;
} Levels;

/* A field, with what the rules for lists and maps ask about its element. */
typedef struct Built
{
	Field field;
	bool is_repeated;
	bool wraps_one; /* a group of exactly one field, which is not repeated */
	Field group;	/* as a struct, whatever its annotation */
} Built;

static bool build_field(Builder *builder, Levels levels, Built *out, Error *err);

static bool
next_element(Builder *builder, Element *out, Error *err)
{
	if (builder->elements_left == 0 || builder->thrift->failed ||
		!thrift_enter(builder->thrift, builder->element))
		return error_damaged(err, "the schema is cut short");
	builder->elements_left--;
	return element_parse(builder->thrift, builder->arena, out, err);
}

static bool
build_scalar(Builder *builder, const Element *element, Levels levels, Field *out, Error *err)
{
	Leaf *leaf = &builder->schema->leaves[builder->schema->leaf_count++];

	TRY(leaf_from_element(element, leaf, err));
	leaf->max_definition = levels.definition;
	leaf->max_repetition = levels.repetition;
	out->kind = FIELD_SCALAR;
	out->leaf_count = 1;
	return true;
}

/* A group with no leaves stores nothing, and is left out of its parent. */
static bool
build_struct(Builder *builder, const Element *element, Levels levels, Field *out, Built *last,
			 Error *err)
{
	size_t count = MAX(element->child_count, 0);

	if (count > builder->unclaimed)
		return error_damaged(err, "the schema is cut short");
	builder->unclaimed -= count;
	out->kind = FIELD_STRUCT;
	TRY(out->children = arena_alloc(builder->arena, count * sizeof(Field), err));
	TRY(out->child_names = arena_alloc(builder->arena, count * sizeof(char *), err));
	for (size_t i = 0; i < count; i++)
	{
		Built child;

		TRY(build_field(builder, levels, &child, err));
		if (child.field.leaf_count == 0)
			continue;
		*last = child;
		out->child_names[out->child_count] = child.field.name;
		out->children[out->child_count++] = child.field;
	}
	out->leaf_count = builder->schema->leaf_count - out->first_leaf;
	return true;
}

static bool
names_tuple(const char *name, const char *list_name)
{
	size_t length = strlen(list_name);

	return strcmp(name, "array") == 0 ||
		   (strncmp(name, list_name, length) == 0 && strcmp(name + length, "_tuple") == 0);
}

static bool
is_binary(const Schema *schema, const Field *field)
{
	return field && field->kind == FIELD_SCALAR &&
		   schema->leaves[field->first_leaf].type.id == TYPE_BYTEA;
}

/* Whether a group has a binary value, a typed_value or both, and only so many other fields. */
static bool
is_shredded(const Schema *schema, const Field *group, uint32_t others)
{
	const Field *value = field_child(group, "value");
	const Field *typed = field_child(group, "typed_value");

	TRY(group->kind == FIELD_STRUCT && (!value || is_binary(schema, value)) &&
		group->child_count == others + (value != NULL) + (typed != NULL));
	for (uint32_t i = 0; typed && i < typed->child_count; i++)
		TRY(typed->kind != FIELD_MAP && is_shredded(schema, &typed->children[i], 0));
	return true;
}

/* An annotation on a group of the wrong shape is ignored. */
static void
apply_annotation(const Schema *schema, Field *field, Annotation annotation, const Built *child)
{
	const Field *entry = &child->group;

	if (annotation == ANNOTATION_VARIANT && is_binary(schema, field_child(field, "metadata")) &&
		is_shredded(schema, field, 1))
		field->kind = FIELD_VARIANT;
	if (field->child_count != 1 || !child->is_repeated)
		return;
	if (annotation == ANNOTATION_LIST)
	{
		bool has_three_levels = child->wraps_one && !names_tuple(entry->name, field->name);

		field->kind = FIELD_LIST;
		field->children = has_three_levels ? entry->children : child->field.children;
		field->repetition = child->field.repetition;
	}
	else if (annotation == ANNOTATION_MAP && (entry->child_count == 1 || entry->child_count == 2))
	{
		field->kind = FIELD_MAP;
		field->children = entry->children;
		field->child_count = entry->child_count;
		field->repetition = child->field.repetition;
	}
}

static bool
wrap_in_list(Builder *builder, Levels levels, Field *field, Error *err)
{
	Field *element;

	TRY(element = arena_alloc(builder->arena, sizeof *element, err));
	*element = *field;
	field->kind = FIELD_LIST;
	field->definition = levels.definition - 1;
	field->repetition = levels.repetition;
	field->children = element;
	field->child_count = 1;
	return true;
}

static bool
build_field(Builder *builder, Levels levels, Built *out, Error *err)
{
	Element element;
	Built child = {0};

	if (++levels.depth > SCHEMA_MOST_DEPTH)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "the schema nests more than %d levels deep",
						 SCHEMA_MOST_DEPTH);
	TRY(next_element(builder, &element, err));
	if (element.repetition < REPETITION_REQUIRED || element.repetition > REPETITION_REPEATED)
		return error_damaged(err, "field \"%s\" has an invalid repetition", element.name);
	levels.definition += element.repetition != REPETITION_REQUIRED;
	levels.repetition += element.repetition == REPETITION_REPEATED;

	*out = (Built){.is_repeated = element.repetition == REPETITION_REPEATED};
	out->field.name = element.name;
	out->field.definition = levels.definition;
	out->field.first_leaf = builder->schema->leaf_count;
	if (element.child_count <= 0 && element.physical != THRIFT_ABSENT)
		TRY(build_scalar(builder, &element, levels, &out->field, err));
	else
	{
		TRY(build_struct(builder, &element, levels, &out->field, &child, err));
		out->group = out->field;
		out->wraps_one = out->field.child_count == 1 && !child.is_repeated;
		apply_annotation(builder->schema, &out->field, element.annotation, &child);
	}
	return !out->is_repeated || wrap_in_list(builder, levels, &out->field, err);
}

bool
schema_parse(Thrift *thrift, ThriftField list, Arena *arena, Schema *out, Error *err)
{
	Builder builder = {.thrift = thrift, .arena = arena, .schema = out};
	Element root;
	Built last;

	builder.elements_left = thrift_list(thrift, list, &builder.element);
	*out = (Schema){.root.name = ""};
	TRY(out->leaves = arena_alloc(arena, builder.elements_left * sizeof(Leaf), err));
	TRY(next_element(&builder, &root, err));
	builder.unclaimed = builder.elements_left;
	TRY(build_struct(&builder, &root, (Levels){0}, &out->root, &last, err));
	return builder.elements_left == 0 || error_damaged(err, "the schema has fields in no group");
}

const Field *
field_child(const Field *field, const char *name)
{
	for (uint32_t i = 0; i < field->child_count; i++)
		if (strcmp(field->children[i].name, name) == 0)
			return &field->children[i];
	return NULL;
}

/*
 * binding.c
 *		Finds a requested column among a file's fields, and the leaves that it needs.
 */
#include "format/parquet/binding.h"

#include "expr/nested/json_text.h"

typedef struct Binder
{
	const Schema *schema;
	const Environment *environment;
	Binding *binding;
	bool holds_json; /* the target is a scalar whose text is JSON */
} Binder;

static const Leaf *
leaf_of(const Schema *schema, const Field *field)
{
	return &schema->leaves[field->first_leaf];
}

static bool
is_json(const Leaf *leaf)
{
	return leaf->meaning == MEANING_TEXT && leaf->annotation == ANNOTATION_JSON;
}

DataType
binding_inferred_type(const Schema *schema, const Field *field)
{
	const Leaf *leaf = leaf_of(schema, field);

	if (field->kind == FIELD_LIST && field->children->kind == FIELD_SCALAR)
	{
		DataType element = binding_inferred_type(schema, field->children);

		if (element.id != TYPE_JSONB && element.id != TYPE_OPAQUE)
			return type_array_of(element);
	}
	if (field->kind != FIELD_SCALAR || is_json(leaf))
		return type_plain(TYPE_JSONB);
	return leaf->meaning == MEANING_TIME && leaf->is_utc ? type_plain(TYPE_OPAQUE) : leaf->type;
}

/* Of members with one name, jsonb keeps the last. */
static const Field *
find_member(const Field *container, const char *key, bool is_exact)
{
	int found =
		is_exact ? -1 : format_match_name(key, container->child_names, container->child_count);

	for (uint32_t i = 0; is_exact && i < container->child_count; i++)
		if (strcmp(container->child_names[i], key) == 0)
			found = (int) i;
	return found < 0 ? NULL : &container->children[found];
}

/* Whether only the data can tell what lies inside the target. */
static bool
has_open_shape(const Binder *binder)
{
	const Field *target = binder->binding->target;

	return binder->holds_json || target->kind == FIELD_VARIANT ||
		   (target->kind == FIELD_MAP &&
			(target->child_count == 1 || target->children->kind != FIELD_SCALAR));
}

/* Moves the target by one key.  False if that can never find anything. */
static bool
follow_key(Binder *binder, char *key, bool is_exact)
{
	Binding *binding = binder->binding;
	const Field *container = binding->target;
	Step step = {.container = container, .key = key};

	if (has_open_shape(binder))
	{
		binding->inner_keys[binding->inner_key_count++] = key;
		return true;
	}
	if (container->kind == FIELD_STRUCT)
		TRY(binding->target = find_member(container, key, is_exact));
	else if (container->kind == FIELD_MAP)
		binding->target = &container->children[1];
	else if (container->kind == FIELD_LIST && json_step_is_position(key, &step.position))
		binding->target = container->children;
	else
		return false;
	binding->steps[binding->step_count++] = step;
	binder->holds_json =
		binding->target->kind == FIELD_SCALAR && is_json(leaf_of(binder->schema, binding->target));
	return true;
}

static bool
follow_path(Binder *binder, const Drill__ScanColumn *column)
{
	const Binding *binding = binder->binding;

	for (size_t i = 0; i < column->n_field; i++)
		TRY(follow_key(binder, column->field[i], column->exact_case));

	/* Text that is declared jsonb is JSON, whatever its annotation. */
	if (binding->target->kind == FIELD_SCALAR &&
		(binding->has_subpath || binding->type.id == TYPE_JSONB))
	{
		TypeId stored = leaf_of(binder->schema, binding->target)->type.id;

		binder->holds_json = stored == TYPE_TEXT || stored == TYPE_BYTEA;
	}
	for (size_t i = 0; i < column->n_subpath; i++)
		TRY(follow_key(binder, column->subpath[i], true));
	return true;
}

static bool
error_mismatch(const Binder *binder, Error *err)
{
	DataType stored = binding_inferred_type(binder->schema, binder->binding->target);
	const char *name = type_name(stored.id == TYPE_ARRAY ? stored.element : stored.id);

	return error_set(err, ERROR_TYPE_MISMATCH, "the file's type %s%s cannot be read as %s",
					 stored.id == TYPE_OPAQUE ? "time with time zone" : name,
					 stored.id == TYPE_ARRAY ? "[]" : "", type_name(binder->binding->type.id)) ||
		   error_hint(err, "Change the column's type with ALTER FOREIGN TABLE.");
}

static bool
add_leaf(Binder *binder, uint32_t number, DataType type, Error *err)
{
	const Leaf *leaf = &binder->schema->leaves[number];
	BoundLeaf *bound = &binder->binding->leaves[binder->binding->leaf_count++];

	bound->number = number;
	return declared_plan(leaf, type, binder->environment, &bound->declared) ||
		   leaf->annotation == ANNOTATION_NULL || error_mismatch(binder, err);
}

/* Leaves that become JSON are read in their own types. */
static bool
add_json_leaves(Binder *binder, const Field *field, bool holds_json, Error *err)
{
	for (uint32_t i = field->first_leaf; i < field->first_leaf + field->leaf_count; i++)
	{
		const Leaf *leaf = &binder->schema->leaves[i];

		TRY(add_leaf(binder, i, holds_json || is_json(leaf) ? type_plain(TYPE_JSONB) : leaf->type,
					 err));
	}
	return true;
}

/* Whether a scalar target is cast to the column's type, rather than spelled as JSON first. */
static bool
is_cast_directly(const Binder *binder)
{
	const Binding *binding = binder->binding;
	DataType stored = leaf_of(binder->schema, binding->target)->type;

	if (binding->inner_key_count > 0)
		return false;
	if (!binding->has_subpath)
		return binding->type.id != TYPE_JSONB || binder->holds_json;
	return binding->type.id == TYPE_TEXT && !binder->holds_json &&
		   (stored.id == TYPE_TEXT || stored.id == TYPE_NUMERIC || stored.id == TYPE_BOOL ||
			type_is_integer(stored));
}

static bool
can_hold_json(DataType type)
{
	return type.id == TYPE_JSONB || type.id == TYPE_TEXT || type.id == TYPE_OPAQUE;
}

static bool
bind_array(Binder *binder, Error *err)
{
	const Field *element = binder->binding->target->children;
	DataType type = type_element(binder->binding->type);

	binder->binding->kind = BINDING_ARRAY;
	if (element->kind == FIELD_SCALAR && type.id != TYPE_JSONB)
		return add_leaf(binder, element->first_leaf, type, err);
	return can_hold_json(type) ? add_json_leaves(binder, element, false, err)
							   : error_mismatch(binder, err);
}

static bool
bind_target(Binder *binder, Error *err)
{
	Binding *binding = binder->binding;
	const Field *target = binding->target;

	if (target->kind == FIELD_SCALAR && is_cast_directly(binder))
	{
		const Leaf *leaf = leaf_of(binder->schema, target);

		if (leaf->annotation == ANNOTATION_NULL)
		{
			binding->leaf_count = 0;
			return true;
		}
		binding->kind = leaf->max_repetition == 0 ? BINDING_FLAT : BINDING_SCALAR;
		return add_leaf(binder, target->first_leaf, binding->type, err);
	}
	if (target->kind == FIELD_LIST && binding->type.id == TYPE_ARRAY)
		return bind_array(binder, err);
	binding->kind = BINDING_JSON;
	if (!can_hold_json(binding->type) && !has_open_shape(binder))
		return error_mismatch(binder, err);
	return add_json_leaves(binder, target, binder->holds_json, err);
}

bool
binding_create(const Schema *schema, const ReadRequest *request, uint32_t column, Arena *arena,
			   Binding *out, Error *err)
{
	const Drill__ScanColumn *wanted = request->columns[column];
	size_t key_count = wanted->n_field + wanted->n_subpath;
	Binder binder = {.schema = schema, .environment = request->environment, .binding = out};

	*out = (Binding){
		.name = wanted->name,
		.type = request->types[column],
		.steps = ARENA_NEW(arena, Step, key_count),
		.target = &schema->root,
		.inner_keys = ARENA_NEW(arena, char *, key_count),
		.has_subpath = wanted->n_subpath > 0,
	};
	if (schema->leaf_count == 0 || !follow_path(&binder, wanted))
		return true;
	TRY(out->leaves = arena_alloc(
			arena, sizeof(BoundLeaf) * (out->step_count + out->target->leaf_count), err));
	for (uint32_t i = 0; i < out->step_count; i++)
		if (out->steps[i].container->kind == FIELD_MAP)
			TRY(add_json_leaves(&binder, out->steps[i].container->children, false, err));
	return bind_target(&binder, err);
}

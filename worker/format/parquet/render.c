/*
 * render.c
 *		Writes structs and maps as JSON objects, and lists as arrays.
 */
#include "format/parquet/render.h"

#include "format/parquet/variant.h"

void
renderer_pass(Renderer *renderer, const Field *field)
{
	Entries *const *leaves = renderer->leaves + (field->first_leaf - renderer->first_leaf);

	for (uint32_t i = 0; i < field->leaf_count; i++)
		if (entries_take(leaves[i], &renderer->is_inconsistent))
			renderer->is_inconsistent = true;
}

bool
renderer_enter(Renderer *renderer, const Field *field)
{
	if (entries_definition(renderer_leaf(renderer, field)) > field->definition)
		return true;
	renderer_pass(renderer, field);
	return false;
}

static bool
render_scalar(Renderer *renderer, const Field *field, Error *err)
{
	Entries *leaf = renderer_leaf(renderer, field);
	const void *value = entries_take(leaf, &renderer->is_inconsistent);

	return !value || speller_value(renderer->speller, value, leaf->cursor.declared->type, err);
}

static bool
render_struct(Renderer *renderer, const Field *field, Error *err)
{
	Speller *speller = renderer->speller;

	for (uint32_t i = 0; i < field->child_count; i++)
	{
		const Field *child = &field->children[i];

		TRY(speller_write(speller, i == 0 ? "{" : ",", 1, err));
		TRY(speller_string(speller, child->name, strlen(child->name), err));
		TRY(speller_literal(speller, ":", err) && render_field(renderer, child, err));
	}
	return speller_literal(speller, "}", err);
}

/* A key that is not a scalar becomes the string of its JSON text. */
static bool
render_key(Renderer *renderer, const Field *key, Error *err)
{
	Speller *speller = renderer->speller;
	Entries *leaf = renderer_leaf(renderer, key);
	size_t start = speller->out->size;
	StringView text = {0};

	if (renderer_is_null(renderer, key))
		return error_set(err, ERROR_NULL_NOT_ALLOWED,
						 "a map has a NULL key, which jsonb cannot hold");
	if (key->kind == FIELD_SCALAR)
	{
		const void *value = entries_take(leaf, &renderer->is_inconsistent);

		TRY(!value || speller_text(speller, value, leaf->cursor.declared->type, &text, err));
	}
	else
	{
		TRY(render_field(renderer, key, err));
		text = string_view(speller->out->data + start, (uint32_t) (speller->out->size - start));
		TRY(string_keep(&text, speller->arena, err));
		speller->out->size = start;
	}
	return speller_string(speller, string_bytes(&text), text.length, err);
}

static bool
render_entry(Renderer *renderer, const Field *field, Error *err)
{
	if (field->kind == FIELD_LIST)
		return render_field(renderer, field->children, err);
	TRY(render_key(renderer, field->children, err) && speller_literal(renderer->speller, ":", err));
	if (field->child_count == 1)
		return speller_literal(renderer->speller, "null", err);
	return render_field(renderer, &field->children[1], err);
}

static bool
render_repeated(Renderer *renderer, const Field *field, Error *err)
{
	Speller *speller = renderer->speller;
	const char *brackets = field->kind == FIELD_LIST ? "[]" : "{}";

	TRY(speller_write(speller, brackets, 1, err));
	if (renderer_enter(renderer, field))
	{
		TRY(render_entry(renderer, field, err));
		while (renderer_continues(renderer, field))
			TRY(speller_literal(speller, ",", err) && render_entry(renderer, field, err));
	}
	return speller_write(speller, brackets + 1, 1, err);
}

static bool render_shredded(Renderer *renderer, const Field *group, const StringView *metadata,
							Error *err);

/* Takes a group's binary member of this name.  A null pointer if that is NULL, or not there. */
static const StringView *
take_binary(Renderer *renderer, const Field *group, const char *name)
{
	const Field *member = field_child(group, name);

	TRY(member);
	return entries_take(renderer_leaf(renderer, member), &renderer->is_inconsistent);
}

/* Members that have columns of their own follow those of the binary object, if there is one. */
static bool
render_shredded_object(Renderer *renderer, const Field *object, const StringView *metadata,
					   const StringView *rest, Error *err)
{
	Speller *speller = renderer->speller;
	Buffer *out = speller->out;
	size_t start = out->size;

	TRY(rest ? variant_write(speller, metadata, rest, err) : speller_literal(speller, "{}", err));
	if (out->data[start] != '{')
		return error_damaged(err, "a VARIANT value is both an object and something else");
	out->size--;
	for (const Field *member = object->children; member < object->children + object->child_count;
		 member++)
	{
		size_t before_key = out->size;
		size_t before_value;

		TRY(before_key == start + 1 || speller_literal(speller, ",", err));
		TRY(speller_string(speller, member->name, strlen(member->name), err) &&
			speller_literal(speller, ":", err));
		before_value = out->size;
		TRY(render_shredded(renderer, member, metadata, err));
		if (out->size == before_value)
			out->size = before_key;
	}
	return speller_literal(speller, "}", err);
}

/* Only a member of an object can be missing: anywhere else that counts as null. */
static bool
render_shredded_or_null(Renderer *renderer, const Field *group, const StringView *metadata,
						Error *err)
{
	size_t start = renderer->speller->out->size;

	TRY(render_shredded(renderer, group, metadata, err));
	return renderer->speller->out->size > start || speller_literal(renderer->speller, "null", err);
}

static bool
render_shredded_array(Renderer *renderer, const Field *list, const StringView *metadata, Error *err)
{
	TRY(speller_literal(renderer->speller, "[", err));
	if (renderer_enter(renderer, list))
	{
		TRY(render_shredded_or_null(renderer, list->children, metadata, err));
		while (renderer_continues(renderer, list))
			TRY(speller_literal(renderer->speller, ",", err) &&
				render_shredded_or_null(renderer, list->children, metadata, err));
	}
	return speller_literal(renderer->speller, "]", err);
}

/* A group of a binary value and a typed_value.  Writes nothing if both are NULL. */
static bool
render_shredded(Renderer *renderer, const Field *group, const StringView *metadata, Error *err)
{
	const StringView *value = take_binary(renderer, group, "value");
	const Field *typed = field_child(group, "typed_value");

	if (!typed || renderer_is_null(renderer, typed))
	{
		if (typed)
			renderer_pass(renderer, typed);
		return !value || variant_write(renderer->speller, metadata, value, err);
	}
	if (typed->kind == FIELD_STRUCT)
		return render_shredded_object(renderer, typed, metadata, value, err);
	if (value)
		return error_damaged(err, "a VARIANT has two values");
	return typed->kind == FIELD_LIST ? render_shredded_array(renderer, typed, metadata, err)
									 : render_scalar(renderer, typed, err);
}

static bool
render_variant(Renderer *renderer, const Field *field, Error *err)
{
	const StringView *metadata = take_binary(renderer, field, "metadata");

	if (!metadata)
		return error_damaged(err, "a VARIANT value has no metadata");
	return render_shredded_or_null(renderer, field, metadata, err);
}

bool
render_field(Renderer *renderer, const Field *field, Error *err)
{
	if (renderer_is_null(renderer, field))
	{
		renderer_pass(renderer, field);
		return speller_literal(renderer->speller, "null", err);
	}
	switch (field->kind)
	{
		case FIELD_SCALAR:
			return render_scalar(renderer, field, err);
		case FIELD_LIST:
		case FIELD_MAP:
			return render_repeated(renderer, field, err);
		case FIELD_VARIANT:
			return render_variant(renderer, field, err);
		default:
			return render_struct(renderer, field, err);
	}
}

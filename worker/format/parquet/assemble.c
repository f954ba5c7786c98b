/*
 * assemble.c
 *		Follows a binding's steps in each row, and makes a value of the target.
 */
#include "format/parquet/assemble.h"

#include "format/json/convert.h"
#include "format/parquet/lists.h"
#include "format/parquet/render.h"
#include "proto/array.h"

typedef struct Assembler
{
	const Binding *binding;
	Entries *const *leaves;
	Renderer renderer;
	Speller *speller;
} Assembler;

/* Passes a leaf's entries until one starts a new entry at this repetition level, or above it. */
static void
pass_entry(Assembler *assembler, Entries *leaf, uint8_t repetition)
{
	do
		entries_take(leaf, &assembler->renderer.is_inconsistent);
	while (entries_repetition(leaf) > repetition);
}

static int64_t
count_entries(const Entries *leaf, uint8_t repetition)
{
	const uint8_t *level = (const uint8_t *) leaf->repetitions.data + leaf->next;
	int64_t count = 1;

	while (leaf->next < leaf->repetitions.size && *++level >= repetition)
		count += *level == repetition;
	return count;
}

/* Passes all the keys of a map.  The last that matches is the one that counts. */
static bool
find_key(Assembler *assembler, const Step *step, Entries *keys, int64_t *position, Error *err)
{
	StringView wanted = string_view(step->key, (uint32_t) strlen(step->key));
	int64_t count = count_entries(keys, step->container->repetition);

	*position = -1;
	for (int64_t i = 0; i < count; i++)
	{
		const void *key = entries_take(keys, &assembler->renderer.is_inconsistent);
		DataType type = keys->cursor.declared->type;
		StringView text;

		if (!key)
			continue;
		if (type.id != TYPE_TEXT)
			TRY(speller_text(assembler->speller, key, type, &text, err));
		if (string_equal(type.id == TYPE_TEXT ? key : &text, &wanted))
			*position = i;
	}
	return true;
}

static int64_t
find_position(const Step *step, const Entries *leaf)
{
	int64_t count = count_entries(leaf, step->container->repetition);
	int64_t position = step->position < 0 ? count + step->position : step->position;

	return position < count ? position : -1;
}

/* Moves the target's leaves, from the start of a row, to the target if the row has it. */
static bool
follow_steps(Assembler *assembler, bool *is_found, Error *err)
{
	const Binding *binding = assembler->binding;
	Entries *const *leaves = assembler->leaves;
	Entries *const *end = leaves + binding->leaf_count;

	*is_found = false;
	for (const Step *step = binding->steps; step < binding->steps + binding->step_count; step++)
	{
		const Field *container = step->container;
		int64_t position = 0;

		if (entries_definition(*leaves) < container->definition + (container->kind != FIELD_STRUCT))
			return true;
		if (container->kind == FIELD_MAP)
			TRY(find_key(assembler, step, *leaves++, &position, err));
		else if (container->kind == FIELD_LIST)
			position = find_position(step, *leaves);
		if (position < 0)
			return true;
		for (Entries *const *leaf = leaves; position > 0 && leaf < end; leaf++)
			for (int64_t i = 0; i < position; i++)
				pass_entry(assembler, *leaf, container->repetition);
	}
	*is_found = true;
	return true;
}

/* Moves what the speller has written from start on into the arena. */
static bool
take_text(Speller *speller, size_t start, StringView *out, Error *err)
{
	size_t size = speller->out->size - start;

	if (size > STRING_MOST_BYTES)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "a value is larger than 1 GB");
	*out = string_view(size > 0 ? speller->out->data + start : "", (uint32_t) size);
	speller->out->size = start;
	return string_keep(out, speller->arena, err);
}

/* Makes a value of any type from the JSON text in *cell, or from what some keys lead to in it. */
static bool
convert_json(const Binding *binding, uint32_t key_count, DataType type, Arena *arena, Cell *cell,
			 bool *is_null, Error *err)
{
	bool shows_null = type.id == TYPE_JSONB && binding->has_subpath;
	StringView *text; /* in the arena, for its slack */
	Json json;

	*is_null = false;
	if (type.id == TYPE_JSONB && key_count == 0)
		return true;
	TRY(text = arena_alloc(arena, sizeof *text, err));
	*text = cell->string;
	json = json_of(text);
	TRY(json_follow(&json, binding->inner_keys, key_count, arena, err));
	*is_null = !json.start || (json_kind(json) == JSON_NULL && !shows_null);
	return *is_null ||
		   json_convert(json, type, binding->leaves->declared.environment, arena, cell, err);
}

static bool
render_cell(Assembler *assembler, const Field *field, Cell *out, Error *err)
{
	size_t start = assembler->speller->out->size;

	return render_field(&assembler->renderer, field, err) &&
		   take_text(assembler->speller, start, &out->string, err);
}

static bool
append_element(Assembler *assembler, const Field *element, DataType type, Layout layout, Error *err)
{
	Renderer *renderer = &assembler->renderer;
	Buffer *out = assembler->speller->out;
	Cell cell;
	const Cell *value = &cell;

	if (renderer_is_null(renderer, element))
	{
		renderer_pass(renderer, element);
		value = NULL;
	}
	else if (element->kind == FIELD_SCALAR && type.id != TYPE_JSONB)
	{
		const void *stored =
			entries_take(renderer_leaf(renderer, element), &renderer->is_inconsistent);

		if (!stored)
			return true;
		memcpy(&cell, stored, sizeof cell); /* narrower values are followed by slack */
	}
	else
	{
		bool is_null;

		TRY(render_cell(assembler, element, &cell, err));
		if (renderer->is_inconsistent)
			return true;
		TRY(convert_json(assembler->binding, 0, type, assembler->speller->arena, &cell, &is_null,
						 err));
		value = is_null ? NULL : value;
	}

	TRY(speller_reserve(assembler->speller, array_element_size(value, layout), err));
	out->size = array_element_write(out->data + out->size, value, layout) - out->data;
	return true;
}

static bool
make_array(Assembler *assembler, Cell *out, Error *err)
{
	const Field *list = assembler->binding->target;
	DataType type = type_element(assembler->binding->type);
	Layout layout = type_layout(type);

	if (renderer_enter(&assembler->renderer, list))
	{
		do
			TRY(append_element(assembler, list->children, type, layout, err));
		while (renderer_continues(&assembler->renderer, list));
	}
	return take_text(assembler->speller, 0, &out->string, err);
}

static bool
make_json(Assembler *assembler, Cell *out, bool *is_null, Error *err)
{
	const Binding *binding = assembler->binding;
	Entries *leaf = renderer_leaf(&assembler->renderer, binding->target);
	DataType stored = leaf->cursor.declared->type;

	if (binding->type.id == TYPE_TEXT && binding->target->kind == FIELD_SCALAR &&
		stored.id != TYPE_JSONB)
	{
		const void *value = entries_take(leaf, &assembler->renderer.is_inconsistent);

		*is_null = !value;
		return !value || speller_text(assembler->speller, value, stored, &out->string, err);
	}
	TRY(render_cell(assembler, binding->target, out, err));
	return assembler->renderer.is_inconsistent ||
		   convert_json(binding, binding->inner_key_count, binding->type, assembler->speller->arena,
						out, is_null, err);
}

static bool
make_value(Assembler *assembler, Cell *out, bool *is_null, Error *err)
{
	const Binding *binding = assembler->binding;
	Renderer *renderer = &assembler->renderer;
	bool shows_null =
		binding->has_subpath && binding->type.id == TYPE_JSONB && binding->inner_key_count == 0;
	bool is_found;
	const void *value;

	TRY(follow_steps(assembler, &is_found, err));
	*is_null = !is_found || (renderer_is_null(renderer, binding->target) && !shows_null);
	if (*is_null)
		return true;
	if (binding->kind == BINDING_ARRAY)
		return make_array(assembler, out, err);
	if (binding->kind == BINDING_JSON)
		return make_json(assembler, out, is_null, err);

	value = entries_take(renderer_leaf(renderer, binding->target), &renderer->is_inconsistent);
	*is_null = !value;
	if (value)
		memcpy(out, value, sizeof *out);
	return true;
}

/* Moves each leaf to its next row.  starts has where each began this one. */
static void
finish_row(Assembler *assembler, size_t *starts)
{
	for (uint32_t i = 0; i < assembler->binding->leaf_count; i++)
	{
		Entries *leaf = assembler->leaves[i];

		if (leaf->next == starts[i] || entries_repetition(leaf) > 0)
			pass_entry(assembler, leaf, 0);
		starts[i] = leaf->next;
	}
}

/* Whether each row holds one list, whose elements need no change. */
static bool
is_plain_list(const Binding *binding)
{
	return binding->kind == BINDING_ARRAY && binding->target->repetition == 1 &&
		   binding->target->children->kind == FIELD_SCALAR && binding->type.element != TYPE_JSONB;
}

bool
assemble_column(const Binding *binding, Entries *const *leaves, int64_t first_row, Selection rows,
				Speller *speller, Vector *out, Error *err)
{
	const Field *target = binding->target;
	Assembler assembler = {binding, leaves,
						   (Renderer){speller, leaves + binding->leaf_count - target->leaf_count,
									  target->first_leaf, false},
						   speller};
	size_t width = layout_width(type_layout(binding->type));
	size_t *starts;

	TRY(starts = arena_alloc(speller->arena, binding->leaf_count * sizeof *starts, err));
	memset(starts, 0, binding->leaf_count * sizeof *starts);
	for (uint32_t i = 0; i < binding->leaf_count; i++)
		TRY(entries_collect(leaves[i], first_row, rows, speller->arena, err));

	*out = vector_create(binding->type, rows.count, speller->arena);
	if (is_plain_list(binding))
		return lists_to_arrays(leaves[0], target->definition, rows.count, speller->arena, out, err);
	speller->out->size = 0;
	for (uint32_t row = 0; row < rows.count; row++)
	{
		Cell cell;
		bool is_null;

		TRY(make_value(&assembler, &cell, &is_null, err));
		finish_row(&assembler, starts);
		if (assembler.renderer.is_inconsistent)
			return error_damaged(err, "the levels of its leaves do not agree");
		if (is_null)
			vector_set_null(out, row, rows.count, speller->arena);
		else
			memcpy((char *) out->values + row * width, &cell, width);
	}
	return true;
}

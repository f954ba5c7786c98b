/*
 * unnest.c
 *		Repeats each row for the elements of its array, or the parts of its jsonb.
 *
 * One row can give any number of batches, so a lane keeps its place in it.
 */
#include "proto/unnest.h"

#include "expr/nested/array_build.h"
#include "expr/nested/json_print.h"
#include "operator/operator.h"

typedef struct LANE_ALIGNED UnnestLane
{
	Batch input;
	uint32_t row;
	bool is_open;	 /* the cursor is in that row */
	int64_t ordinal; /* how many items it has given */

	/* The cursor: the function decides which part is in use. */
	ArrayCursor array;
	JsonCursor elements;
	JsonMember *members;
	size_t member_count;

	Arena input_arena; /* lasts as long as the input batch */
	Arena arena;
	Vector *columns;
} UnnestLane;

typedef struct Unnest
{
	UnnestFunction function;
	uint32_t argument;
	uint32_t passed; /* how many columns come from the input */
	uint32_t value;	 /* the function's last column, not counting the ordinal */
	DataType type;	 /* of that column */
	Layout layout;
	UnnestLane *lanes;
} Unnest;

static bool
refuse_json(const Unnest *unnest, JsonKind kind, Error *err)
{
	if (unnest->function == UNNEST_JSON_ELEMENTS)
		return error_set(err, ERROR_INVALID_PARAMETER, "cannot extract elements from %s",
						 kind == JSON_OBJECT ? "an object" : "a scalar");
	if (unnest->function == UNNEST_JSON_KEYS)
		return error_set(err, ERROR_INVALID_PARAMETER, "cannot call jsonb_object_keys on %s",
						 kind == JSON_ARRAY ? "an array" : "a scalar");
	return error_set(err, ERROR_INVALID_PARAMETER, "cannot call jsonb_each%s on a non-object",
					 unnest->type.id == TYPE_TEXT ? "_text" : "");
}

static ALWAYS_INLINE bool
open_row(const Unnest *unnest, UnnestFunction function, UnnestLane *lane, Error *err)
{
	static const StringView nothing = {.words = {0, 0}};
	const Vector *argument = &lane->input.columns[unnest->argument];
	bool is_null = vector_is_null(argument, lane->row);
	const StringView *value = is_null ? &nothing : &VECTOR_AT(StringView, argument, lane->row);
	Json json;

	lane->is_open = true;
	lane->ordinal = 0;
	if (function == UNNEST_ARRAY)
	{
		lane->array = array_cursor(value, unnest->layout);
		return true;
	}
	lane->elements = (JsonCursor){NULL, NULL};
	lane->member_count = 0;
	if (is_null)
		return true;

	json = json_of(value);
	if (json_kind(json) != (function == UNNEST_JSON_ELEMENTS ? JSON_ARRAY : JSON_OBJECT))
		return refuse_json(unnest, json_kind(json), err);
	lane->elements = json_cursor(json);
	return function == UNNEST_JSON_ELEMENTS ||
		   json_members(json, &lane->input_arena, &lane->members, &lane->member_count, err);
}

static bool
store_json(const Unnest *unnest, UnnestLane *lane, uint32_t slot, Json json, Error *err)
{
	Vector *column = &lane->columns[unnest->value];
	StringView *out = (StringView *) column->values + slot;

	if (unnest->type.id == TYPE_JSONB)
		*out = json_view(json);
	else if (json_kind(json) == JSON_NULL)
		vector_set_null(column, slot, BATCH_ROWS, &lane->arena);
	else
		return json_as_text(json, &lane->arena, out, err);
	return true;
}

/* Stores the open row's next item in the function's columns, if it has one. */
static ALWAYS_INLINE bool
take_item(const Unnest *unnest, UnnestFunction function, UnnestLane *lane, uint32_t slot,
		  bool *found, Error *err)
{
	Vector *first = &lane->columns[unnest->passed];
	Cell element;
	bool is_null;
	Json json;

	if (function == UNNEST_ARRAY)
	{
		*found = array_cursor_next(&lane->array, &element, &is_null);
		if (*found && is_null)
			vector_set_null(first, slot, BATCH_ROWS, &lane->arena);
		else if (*found)
			array_element_store(first, slot, &element);
		return true;
	}
	if (function == UNNEST_JSON_ELEMENTS)
	{
		*found = json_next(&lane->elements, &json);
		return !*found || store_json(unnest, lane, slot, json, err);
	}
	*found = (size_t) lane->ordinal < lane->member_count;
	if (*found)
		((StringView *) first->values)[slot] = lane->members[lane->ordinal].key;
	return !*found || function == UNNEST_JSON_KEYS ||
		   store_json(unnest, lane, slot, lane->members[lane->ordinal].value, err);
}

/* Fills the function's columns, and notes the input row of each item in picks. */
static ALWAYS_INLINE bool
take_items(const Operator *self, UnnestFunction function, UnnestLane *lane, uint32_t *picks,
		   uint32_t *taken, Error *err)
{
	const Unnest *unnest = self->state;
	const Drill__Unnest *plan = self->plan->unnest;
	int64_t *ordinals = plan->ordinality ? lane->columns[self->width - 1].values : NULL;
	uint32_t count = 0;

	while (count < BATCH_ROWS && lane->row < lane->input.rows)
	{
		bool found;

		if (!lane->is_open)
			TRY(open_row(unnest, function, lane, err));
		TRY(take_item(unnest, function, lane, count, &found, err));
		picks[count] = lane->row;
		if (found)
		{
			lane->ordinal++;
			if (ordinals)
				ordinals[count] = lane->ordinal;
			count++;
			continue;
		}
		if (plan->keep_empty && lane->ordinal == 0)
		{
			for (uint32_t i = unnest->passed; i < self->width; i++)
				vector_set_null(&lane->columns[i], count, BATCH_ROWS, &lane->arena);
			count++;
		}
		lane->is_open = false;
		lane->row++;
	}
	*taken = count;
	return true;
}

static Progress
unnest_next(Operator *self, int lane_number, Batch *out, Error *err)
{
	const Unnest *unnest = self->state;
	UnnestLane *lane = &unnest->lanes[lane_number];
	uint32_t *picks;

	if (lane->row == lane->input.rows)
	{
		Batch input;
		Progress progress = operator_next(self->inputs[0], lane_number, &input, err);

		if (progress != PROGRESS_MORE)
			return progress;
		lane->input = input;
		lane->row = 0;
		arena_reset(&lane->input_arena);
	}
	arena_reset(&lane->arena);
	picks = ARENA_NEW(&lane->arena, uint32_t, BATCH_ROWS);
	for (uint32_t i = unnest->passed; i < self->width; i++)
		lane->columns[i] = vector_create(self->types[i], BATCH_ROWS, &lane->arena);

	*out = (Batch){0, lane->columns};
	TRY(unnest->function == UNNEST_ARRAY
			? take_items(self, UNNEST_ARRAY, lane, picks, &out->rows, err)
			: take_items(self, unnest->function, lane, picks, &out->rows, err));
	for (uint32_t i = 0; out->rows > 0 && i < unnest->passed; i++)
		lane->columns[i] = vector_gather(&lane->input.columns[i], picks, out->rows, &lane->arena);
	return PROGRESS_MORE;
}

static bool
is_well_typed(const Operator *self, const Unnest *unnest, const Operator *input)
{
	DataType argument = input->types[unnest->argument];
	TypeId value = self->types[unnest->value].id;

	for (uint32_t i = 0; i < input->width; i++)
		if (!type_equal(self->types[i], input->types[i]))
			return false;
	if (self->plan->unnest->ordinality && self->types[self->width - 1].id != TYPE_INT8)
		return false;
	if (unnest->function == UNNEST_ARRAY)
		return argument.id == TYPE_ARRAY &&
			   type_equal(type_element(argument), self->types[unnest->value]);
	return argument.id == TYPE_JSONB && (value == TYPE_JSONB || value == TYPE_TEXT) &&
		   (unnest->function == UNNEST_JSON_ELEMENTS || self->types[input->width].id == TYPE_TEXT);
}

bool
unnest_create(Operator *self, Error *err)
{
	const Drill__Unnest *plan = self->plan->unnest;
	Unnest *unnest = self->state = MEMORY_NEW(self->memory, Unnest, 1);

	if (plan->function > UNNEST_JSON_KEYS || plan->n_args != 1)
		return error_bad_plan(err, "unknown set-returning function");
	TRY(operator_build_input(self, 0, err));
	TRY(operator_check_columns(plan->args, 1, self->inputs[0]->width, err));

	unnest->function = plan->function;
	unnest->argument = plan->args[0];
	unnest->passed = self->inputs[0]->width;
	unnest->value = unnest->passed + (unnest->function == UNNEST_JSON_MEMBERS);
	if (self->width != unnest->value + 1 + (plan->ordinality != 0) ||
		!is_well_typed(self, unnest, self->inputs[0]))
		return error_bad_plan(err, "a set-returning function with the wrong columns");
	unnest->type = self->types[unnest->value];
	unnest->layout = type_layout(unnest->type);

	unnest->lanes = MEMORY_NEW(self->memory, UnnestLane, self->lanes);
	for (UnnestLane *lane = unnest->lanes; lane < unnest->lanes + self->lanes; lane++)
	{
		lane->arena.memory = lane->input_arena.memory = self->memory;
		lane->columns = MEMORY_NEW(self->memory, Vector, self->width);
	}
	self->next = unnest_next;
	return true;
}

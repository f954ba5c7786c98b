/*
 * array.c
 *		The functions of arrays.
 */
#include "base/cancel.h"
#include "expr/call.h"
#include "expr/cast.h"
#include "expr/compare.h"
#include "expr/nested/array_build.h"

static ArrayCursor
argument_cursor(const Call *call, uint32_t position, uint32_t row)
{
	return array_cursor(&CALL_ARG(StringView, call, position, row),
						type_layout(type_element(call->arg_types[position])));
}

bool
function_array(Call *call, Vector *result, Error *err)
{
	SCOPED(buffer_free) Buffer array = {.memory = call->arena->memory};
	Vector *elements = ARENA_NEW(call->arena, Vector, call->arg_count);

	for (uint32_t i = 0; i < call->arg_count; i++)
		elements[i] = vector_canonical(&call->args[i], call->arg_types[i], call->rows, call->arena);
	for (uint32_t row = 0; row < call->rows; row++)
	{
		for (uint32_t i = 0; i < call->arg_count; i++)
			TRY(array_append_row(&array, &elements[i], row, err));
		TRY(array_finish(&array, call->arena, (StringView *) result->values + row, err));
	}
	return true;
}

bool
function_array_element(Call *call, Vector *result, Error *err)
{
	for_each_live_row (row, call, result)
	{
		ArrayCursor cursor = argument_cursor(call, 0, row);
		int32_t left = CALL_ARG(int32_t, call, 1, row);
		bool is_null = true;
		Cell element;

		while (left > 0 && array_cursor_next(&cursor, &element, &is_null))
			left--;
		if (left > 0 || is_null)
			call_set_null(call, result, row);
		else
			array_element_store(result, row, &element);
	}
	return true;
}

bool
function_cardinality(Call *call, Vector *result, Error *err)
{
	for_each_live_row (row, call, result)
		((int32_t *) result->values)[row] =
			(int32_t) array_count(&CALL_ARG(StringView, call, 0, row));
	return true;
}

/* An empty array has no dimension at all. */
bool
function_array_length(Call *call, Vector *result, Error *err)
{
	TRY(function_cardinality(call, result, err));
	for_each_live_row (row, call, result)
		if (((int32_t *) result->values)[row] == 0 || CALL_ARG(int32_t, call, 1, row) != 1)
			call_set_null(call, result, row);
	return true;
}

typedef enum Presence
{
	ABSENT,
	PRESENT,
	HIDDEN_BY_NULL
} Presence;

typedef struct Equality
{
	Comparator compare; /* null for text, where bytes decide */
	const Collation *collation;
} Equality;

static bool
equality_of(const Call *call, DataType array, Equality *out, Error *err)
{
	*out = (Equality){comparator_for(type_element(array)), call->collation};
	if (!out->compare)
		return error_bad_plan(err, "elements that cannot be compared");
	if (array.element == TYPE_TEXT)
		out->compare = NULL;
	return true;
}

static ALWAYS_INLINE Presence
find_element(ArrayCursor cursor, const Cell *wanted, const Equality *equality)
{
	Presence presence = ABSENT;
	Cell element;

	for (bool is_null; array_cursor_next(&cursor, &element, &is_null);)
	{
		if (is_null)
			presence = HIDDEN_BY_NULL;
		else if (equality->compare ? equality->compare(&element, wanted, equality->collation) == 0
								   : string_equal(&element.string, &wanted->string))
			return PRESENT;
	}
	return presence;
}

bool
function_array_has(Call *call, Vector *result, Error *err)
{
	Vector values = vector_canonical(&call->args[0], call->arg_types[0], call->rows, call->arena);
	Equality equality;

	TRY(equality_of(call, call->arg_types[1], &equality, err));
	for (uint32_t row = 0; row < call->rows; row++)
	{
		ArrayCursor cursor = argument_cursor(call, 1, row);
		Cell wanted = vector_cell(&values, row);
		Presence presence = HIDDEN_BY_NULL;

		/* Even NULL is certainly not in an empty array. */
		if (!vector_is_null(&call->args[1], row) &&
			(!vector_is_null(&values, row) || cursor.next == cursor.end))
			presence = find_element(cursor, &wanted, &equality);
		((uint8_t *) result->values)[row] = presence == PRESENT;
		if (presence == HIDDEN_BY_NULL)
			call_set_null(call, result, row);
	}
	return true;
}

/* Tests whether the first array has all elements of the second, or any.  It never has a NULL. */
static bool
compare_sets(Call *call, Vector *result, bool all, Error *err)
{
	uint8_t *out = memset(result->values, 0, call->rows);
	Equality equality;

	TRY(equality_of(call, call->arg_types[0], &equality, err));
	for_each_live_row (row, call, result)
	{
		ArrayCursor held = argument_cursor(call, 0, row);
		ArrayCursor wanted = argument_cursor(call, 1, row);
		Cell element;

		out[row] = all;
		for (bool is_null; out[row] == all && array_cursor_next(&wanted, &element, &is_null);)
		{
			TRY(cancel_check(err));
			out[row] = !is_null && find_element(held, &element, &equality) == PRESENT;
		}
	}
	return true;
}

bool
function_array_contains(Call *call, Vector *result, Error *err)
{
	return compare_sets(call, result, true, err);
}

bool
function_array_overlaps(Call *call, Vector *result, Error *err)
{
	return compare_sets(call, result, false, err);
}

static bool
join_elements(const Call *call, uint32_t row, Buffer *out, Error *err)
{
	ArrayCursor cursor = argument_cursor(call, 0, row);
	const StringView *separator = &CALL_ARG(StringView, call, 1, row);
	bool spells_null = call->arg_count > 2 && !vector_is_null(&call->args[2], row);
	bool is_first = true;
	Cell element;

	for (bool is_null; array_cursor_next(&cursor, &element, &is_null);)
	{
		StringView text;

		if (is_null && !spells_null)
			continue;
		if (is_null)
			text = CALL_ARG(StringView, call, 2, row);
		else
			TRY(cast_format(&element, type_element(call->arg_types[0]), call->environment,
							call->arena, &text, err));
		TRY(buffer_append(out, string_bytes(separator), is_first ? 0 : separator->length, err));
		TRY(buffer_append(out, string_bytes(&text), text.length, err));
		is_first = false;
	}
	return true;
}

bool
function_array_to_string(Call *call, Vector *result, Error *err)
{
	SCOPED(buffer_free) Buffer text = {.memory = call->arena->memory};

	for (uint32_t row = 0; row < call->rows; row++)
	{
		if (vector_is_null(&call->args[0], row) || vector_is_null(&call->args[1], row))
			call_set_null(call, result, row);
		else
			TRY(join_elements(call, row, &text, err) &&
				array_finish(&text, call->arena, (StringView *) result->values + row, err));
	}
	return true;
}

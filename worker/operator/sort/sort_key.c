/*
 * sort_key.c
 *		Decodes sort keys, and compares vectors with a top-N's bound.
 */
#include "operator/sort/sort_key.h"

#include "expr/compare.h"
#include "operator/fragment.h"
#include "operator/sort/sort_kernels.h"
#include "vector/vector_kernels.h"

const Collation *
sort_key_collation(DataType type, const Collation *collation)
{
	bool is_text = type.id == TYPE_TEXT || type.id == TYPE_BPCHAR;

	return is_text && !collation_is_bytewise(collation) ? collation : NULL;
}

bool
sort_keys_decode(const Operator *owner, Drill__SortKey *const *messages, size_t count, SortKey *out,
				 Error *err)
{
	const Environment *environment = fragment_setup(owner->fragment)->environment;
	const Operator *input = owner->plan->n_inputs > 0 ? owner->inputs[0] : owner;

	for (size_t i = 0; i < count; i++)
	{
		const Drill__SortKey *message = messages[i];
		const Collation *collation;
		DataType type;

		TRY(operator_check_columns(&message->column, 1, input->width, err));
		type = input->types[message->column];
		if (!comparator_for(type))
			return error_bad_plan(err, "a sort key's type has no order");
		TRY(environment_collation(environment, message->collation, &collation, err));
		out[i] = (SortKey){.column = message->column,
						   .descending = message->descending,
						   .nulls_first = message->nulls_first,
						   .collation = sort_key_collation(type, collation)};
	}
	return true;
}

/* The narrowest type in whose canonical layout both vectors can be compared. */
static DataType
common_type(DataType type, const Vector *a, const Vector *b)
{
	if (type.id != TYPE_NUMERIC || a->layout == LAYOUT_STRING || b->layout == LAYOUT_STRING ||
		a->scale != b->scale)
		return type;
	return type_numeric(MAX(a->layout, b->layout) == LAYOUT_INT64 ? INT64_DIGITS : INT128_DIGITS,
						a->scale);
}

/* Pays no heed to NULLs. */
static void
compare_values(const SortKey *key, DataType type, const Vector *values, uint32_t rows,
			   const Vector *bound, Arena *arena, uint8_t *out)
{
	DataType common = common_type(type, values, bound);
	Vector flat = vector_canonical(values, common, rows, arena);
	Vector limit = vector_canonical(bound, common, 1, arena);
	Comparator compare = comparator_for(common);
	size_t width = layout_width(flat.layout);

	if (sort_kernels()->compare(&flat, rows, limit.values, key->descending, out))
		return;
	for (uint32_t row = 0; row < rows; row++)
	{
		int order = 0;

		if (!flat.nulls || !flat.nulls[row])
			order = compare((char *) flat.values + row * width, limit.values, key->collation);
		out[row] = order == 0 ? STANDING_TIED : (order < 0) != key->descending;
	}
}

uint8_t *
sort_key_compare(const SortKey *key, DataType type, const Vector *values, uint32_t rows,
				 const Vector *bound, Arena *arena)
{
	uint8_t *standings = ARENA_NEW(arena, uint8_t, rows);
	uint8_t of_null = key->nulls_first ? STANDING_BEFORE : STANDING_AFTER;

	if (vector_is_null(bound, 0))
	{
		memset(standings, key->nulls_first ? STANDING_AFTER : STANDING_BEFORE, rows);
		of_null = STANDING_TIED;
	}
	else if (values->form == VECTOR_DICTIONARY && values->dictionary_size < rows / 2 &&
			 type.id != TYPE_NUMERIC)
	{
		Vector entries = {.layout = values->layout, .values = values->values};
		uint8_t *of_entry = ARENA_NEW(arena, uint8_t, values->dictionary_size);

		compare_values(key, type, &entries, values->dictionary_size, bound, arena, of_entry);
		vector_kernels()->gather(of_entry, 1, values->codes, rows, standings);
	}
	else
		compare_values(key, type, values, rows, bound, arena, standings);

	if (values->nulls && values->form != VECTOR_CONSTANT)
		sort_kernels()->overwrite(standings, values->nulls, rows, of_null);
	else if (vector_is_null(values, 0))
		memset(standings, of_null, rows);
	return standings;
}

uint32_t
standings_select(const uint8_t *standings, uint32_t rows, unsigned set, Arena *arena, uint32_t *out)
{
	uint8_t *keep = ARENA_NEW(arena, uint8_t, rows);

	if (!sort_kernels()->test(standings, rows, set, keep))
		return 0;
	return vector_kernels()->select(keep, rows, out);
}

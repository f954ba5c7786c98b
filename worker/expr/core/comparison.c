/*
 * comparison.c
 *		Comparison operators, GREATEST and LEAST, for every type that has an order.
 */
#include "expr/core/comparison.h"

#include "expr/compare.h"
#include "expr/mask_kernels.h"
#include "expr/merge.h"
#include "expr/number/scaled.h"

static void
test_each_row(const Call *call, Test test, DataType type, const Vector *a, const Vector *b,
			  uint8_t *out)
{
	Comparator compare = comparator_for(type);
	const Collation *collation = test.relation == RELATION_EQUAL ? NULL : call->collation;

	for (uint32_t row = 0; row < call->rows; row++)
	{
		int order = 0;

		if (!vector_is_null(a, row) && !vector_is_null(b, row))
			order = compare(&VECTOR_AT(Cell, a, row), &VECTOR_AT(Cell, b, row), collation);
		if (test.relation == RELATION_EQUAL)
			out[row] = (order == 0) ^ test.negated;
		else
			out[row] = (test.relation == RELATION_LESS ? order < 0 : order > 0) ^ test.negated;
	}
}

static Vector
without_padding(const Call *call, Vector vector)
{
	uint32_t count = vector.form == VECTOR_CONSTANT ? 1 : call->rows;
	const StringView *padded = vector.values;
	StringView *bare = ARENA_NEW(call->arena, StringView, count);

	for (uint32_t i = 0; i < count; i++)
		bare[i] = string_without_padding(&padded[i]);
	vector.values = bare;
	return vector;
}

static Vector
as_lengths(const Call *call, Vector vector)
{
	uint32_t count = vector.form == VECTOR_CONSTANT ? 1 : call->rows;
	const IntervalValue *intervals = vector.values;
	Int128 *lengths = ARENA_NEW(call->arena, Int128, count);

	for (uint32_t i = 0; i < count; i++)
		lengths[i] = interval_span(&intervals[i]);
	vector.values = lengths;
	vector.layout = LAYOUT_INT128;
	return vector;
}

void
comparison_test(const Call *call, Test test, Vector a, Vector b, uint8_t *out)
{
	DataType type = type_plain(call->arg_types[0].id);
	bool has_kernel = true;

	if (a.form == VECTOR_CONSTANT && b.form != VECTOR_CONSTANT)
	{
		if (test.relation != RELATION_EQUAL)
			test.relation = test.relation == RELATION_LESS ? RELATION_GREATER : RELATION_LESS;
		comparison_test(call, test, b, a, out);
		return;
	}
	if (a.form == VECTOR_CONSTANT)
		a = vector_flatten(&a, call->rows, call->arena);
	if (type.id == TYPE_INTERVAL)
	{
		a = as_lengths(call, a);
		b = as_lengths(call, b);
	}
	if (type.id == TYPE_BPCHAR)
	{
		a = without_padding(call, a);
		b = without_padding(call, b);
		type = type_plain(TYPE_TEXT);
	}
	if (type.id == TYPE_TEXT && test.relation != RELATION_EQUAL)
		has_kernel = collation_is_bytewise(call->collation);
	if (type.id == TYPE_NUMERIC && !scaled_align(&a, &b, call->rows, call->arena))
	{
		const Vector text = {.layout = LAYOUT_STRING};

		a = merge_conform(&a, &text, call->rows, call->arena);
		b = merge_conform(&b, &text, call->rows, call->arena);
		has_kernel = false;
	}
	if (has_kernel)
		compare_kernels()->compare[a.layout](test, a.values, b.values, b.form == VECTOR_CONSTANT,
											 call->rows, out);
	else
		test_each_row(call, test, type, &a, &b, out);
}

#define COMPARISON_BODY(name, relation, negated)                                                   \
	bool name(Call *call, Vector *result, Error *err)                                              \
	{                                                                                              \
		comparison_test(call, (Test){relation, negated}, call->args[0], call->args[1],             \
						result->values);                                                           \
		return true;                                                                               \
	}

COMPARISON_BODY(function_equal, RELATION_EQUAL, false)
COMPARISON_BODY(function_not_equal, RELATION_EQUAL, true)
COMPARISON_BODY(function_less, RELATION_LESS, false)
COMPARISON_BODY(function_less_equal, RELATION_GREATER, true)
COMPARISON_BODY(function_greater, RELATION_GREATER, false)
COMPARISON_BODY(function_greater_equal, RELATION_LESS, true)

bool
function_not_distinct(Call *call, Vector *result, Error *err)
{
	const Vector *a = &call->args[0];
	const Vector *b = &call->args[1];
	uint8_t *out = result->values;

	comparison_test(call, (Test){RELATION_EQUAL, false}, *a, *b, out);
	if (!a->nulls && !b->nulls)
		return true;
	for (uint32_t row = 0; row < call->rows; row++)
	{
		uint8_t a_null = vector_is_null(a, row);
		uint8_t b_null = vector_is_null(b, row);

		out[row] = (out[row] & !(a_null | b_null)) | (a_null & b_null);
	}
	return true;
}

/* NULLs are passed over, and of equal values the first stays. */
static void
choose_extreme(Call *call, Relation better, Vector *result)
{
	uint8_t *stays = ARENA_NEW(call->arena, uint8_t, call->rows);
	uint8_t *wins = ARENA_NEW(call->arena, uint8_t, call->rows);
	const uint8_t *masks[] = {stays, wins};
	Vector best = call->args[0];

	for (uint32_t i = 1; i < call->arg_count; i++)
	{
		Vector pair[] = {best, call->args[i]};

		comparison_test(call, (Test){better, false}, pair[1], best, wins);
		if (best.nulls || pair[1].nulls)
			for (uint32_t row = 0; row < call->rows; row++)
				wins[row] =
					(wins[row] | vector_is_null(&best, row)) & !vector_is_null(&pair[1], row);
		mask_kernels()->invert(wins, call->rows, stays);
		best = merge_vectors(pair, masks, LENGTH_OF(pair), call->type, call->rows, call->arena);
	}
	*result = best;
}

bool
function_greatest(Call *call, Vector *result, Error *err)
{
	choose_extreme(call, RELATION_GREATER, result);
	return true;
}

bool
function_least(Call *call, Vector *result, Error *err)
{
	choose_extreme(call, RELATION_LESS, result);
	return true;
}

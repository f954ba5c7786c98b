/*
 * sum.c
 *		Exact sums, of integers and numerics.
 *
 * There are three kinds of state, each of which is zero until it has a row:
 *
 *	word	for a bigint: the total with its sign bit flipped
 *	narrow	for up to NARROW_DIGITS: an Int128, twice the total plus one
 *	wide	a NumericSum, which stays off GMP while it fits 128 bits at one scale
 */
#include "expr/number/numeric.h"
#include "operator/aggregate/aggregate_kernels.h"
#include "operator/aggregate/methods.h"
#include "proto/decimal.h"
#include "vector/vector_kernels.h"

#define SIGN_BIT (UINT64_C(1) << 63)
#define NARROW_DIGITS (INT128_DIGITS - 1)

/* A batch of values within this many bits cannot overflow a sum of 64. */
#define BATCH_SAFE_BITS 50
_Static_assert(BATCH_ROWS <= 1 << (62 - BATCH_SAFE_BITS), "a batch's sum must fit 64 bits");

#define PREFETCH_ROWS 16

typedef struct WideSum
{
	bool has_rows;
	NumericSum sum;
} WideSum;

typedef struct Addends
{
	Vector values; /* flat */
	const uint32_t *groups;
	uint32_t count;
} Addends;

static bool
batch_sum_fits(const Vector *values, uint32_t rows)
{
	if (values->layout != LAYOUT_INT64)
		return values->layout == LAYOUT_INT32;
	return (values->magnitude_bits != 0 && values->magnitude_bits <= BATCH_SAFE_BITS) ||
		   vector_kernels()->magnitude_bits(values->values, rows) <= BATCH_SAFE_BITS;
}

static Addends
as_totals(const Vector *values, int64_t *totals, const uint32_t *groups, uint32_t count)
{
	return (Addends){
		{.layout = LAYOUT_INT64, .scale = values->scale, .values = totals}, groups, count};
}

static Addends
total_by_group(const Update *update, const Vector *values, const uint32_t *counts)
{
	uint32_t bound = update->grouping->bound;
	int64_t *totals = ARENA_NEW(update->arenas.scratch, int64_t, FEW_GROUPS);
	uint32_t *groups = ARENA_NEW(update->arenas.scratch, uint32_t, bound);
	uint32_t count = 0;

	aggregate_kernels()->sum_groups(values->values, values->layout, update->groups, bound,
									update->rows, totals);
	for (uint32_t group = 0; group < bound; group++)
	{
		totals[count] = totals[group];
		groups[count] = group;
		count += counts[group] > 0;
	}
	return as_totals(values, totals, groups, count);
}

static Addends
total_by_run(const Update *update, const Vector *values)
{
	GroupRuns runs = update->grouping->runs;
	int64_t *totals = ARENA_NEW(update->arenas.scratch, int64_t, update->rows);

	aggregate_kernels()->sum_runs(values->values, values->layout, runs.starts, runs.count, totals);
	return as_totals(values, totals, runs.groups, runs.count);
}

/* The rows themselves, or totals of them where groups are few or come in runs. */
static Addends
prepare_addends(const Update *update)
{
	Vector values = update_flat_arg(update, 0);
	const uint32_t *counts = update_counts(update);

	if ((!counts && update->grouping->runs.count == 0) || !batch_sum_fits(&values, update->rows))
		return (Addends){values, update->groups, update->rows};
	return counts ? total_by_group(update, &values, counts) : total_by_run(update, &values);
}

static bool
error_too_many_rows(Error *err)
{
	return error_set(err, ERROR_LIMIT_EXCEEDED, "too many rows in one sum");
}

/* It wraps, as PostgreSQL's sum of integers does.  False for the one total that would read as none. */
static ALWAYS_INLINE bool
word_add(uint64_t *state, int64_t addend)
{
	uint64_t old = *state;

	return (*state = (old | (uint64_t) (old == 0) << 63) + addend) != 0;
}

static bool
word_update(const Update *update, Error *err)
{
	Addends addends = prepare_addends(update);
	States states = update->states;
	bool fits = true;

	if (addends.values.layout == LAYOUT_INT32)
		for (uint32_t i = 0; i < addends.count; i++)
			fits &= word_add(STATE_AT(uint64_t, states, addends.groups[i]),
							 ((const int32_t *) addends.values.values)[i]);
	else
		for (uint32_t i = 0; i < addends.count; i++)
			fits &= word_add(STATE_AT(uint64_t, states, addends.groups[i]),
							 ((const int64_t *) addends.values.values)[i]);
	return fits || error_too_many_rows(err);
}

static bool
word_merge(const Merge *shared, Error *err)
{
	const Merge merge = *shared;

	for (uint32_t i = 0; i < merge.count; i++)
	{
		uint64_t source = *MERGE_SOURCE(uint64_t, &merge, i);

		if (source != 0 &&
			!word_add(MERGE_TARGET(uint64_t, &merge, i), (int64_t) (source ^ SIGN_BIT)))
			return error_too_many_rows(err);
	}
	return true;
}

static bool
word_finish(const Finish *finish, Vector *out, Error *err)
{
	States states = finish->states;
	uint64_t *totals = out->values;
	uint8_t *nulls = out->nulls;

	for (uint32_t i = 0, count = finish->count; i < count; i++)
	{
		uint64_t state = *STATE_AT(uint64_t, states, i);

		totals[i] = state ^ (uint64_t) (state != 0) << 63;
		nulls[i] = state == 0;
	}
	return true;
}

/* Adds to a narrow sum what is already doubled. */
static ALWAYS_INLINE bool
narrow_add(Int128 *state, Int128 doubled)
{
	__int128 sum;
	bool overflowed = __builtin_add_overflow(*state, doubled, &sum);

	*state = sum | 1;
	return !overflowed;
}

static ALWAYS_INLINE bool
narrow_add_all(States states, Addends addends, Layout layout)
{
	bool fits = true;

	for (uint32_t i = 0; i < addends.count; i++)
	{
		Int128 *state = STATE_AT(Int128, states, addends.groups[i]);
		__int128 doubled;

		/* It would take 2^62 of the narrower values to overflow. */
		if (layout == LAYOUT_INT32)
			*state = (*state | 1) + (int64_t) ((const int32_t *) addends.values.values)[i] * 2;
		else if (layout == LAYOUT_INT64)
			*state = (*state | 1) + (Int128) ((const int64_t *) addends.values.values)[i] * 2;
		else
		{
			fits &=
				!__builtin_mul_overflow(((const Int128 *) addends.values.values)[i], 2, &doubled);
			fits &= narrow_add(state, doubled);
		}
	}
	return fits;
}

static bool
narrow_update(const Update *update, Error *err)
{
	Addends addends = prepare_addends(update);

	if (addends.values.layout == LAYOUT_INT32)
		return narrow_add_all(update->states, addends, LAYOUT_INT32);
	if (addends.values.layout == LAYOUT_INT64)
		return narrow_add_all(update->states, addends, LAYOUT_INT64);
	return narrow_add_all(update->states, addends, LAYOUT_INT128) || error_too_many_rows(err);
}

static bool
narrow_merge(const Merge *shared, Error *err)
{
	const Merge merge = *shared;

	for (uint32_t i = 0; i < merge.count; i++)
	{
		Int128 source = *MERGE_SOURCE(Int128, &merge, i);

		if (source != 0 && !narrow_add(MERGE_TARGET(Int128, &merge, i), source - 1))
			return error_too_many_rows(err);
	}
	return true;
}

/* Returns the least magnitude_bits, or 0 if some total needs more than 64 bits. */
static uint8_t
narrow_finish_in_64_bits(const Finish *finish, int64_t *totals, uint8_t *nulls)
{
	States states = finish->states;
	uint64_t magnitudes = 1;
	bool fit = true;

	for (uint32_t i = 0, count = finish->count; i < count; i++)
	{
		const uint64_t *halves = STATE_AT(uint64_t, states, i);
		uint64_t state = halves[0];
		int64_t total = (int64_t) (state >> 1 | halves[1] << 63);

		fit &= (int64_t) halves[1] == total >> 63;
		magnitudes |= total ^ (total >> 63);
		totals[i] = total;
		nulls[i] = ~state & 1;
	}
	return fit ? 64 - __builtin_clzll(magnitudes) : 0;
}

static bool
narrow_finish(const Finish *finish, Vector *out, Error *err)
{
	Layout canonical = out->layout;
	Int128 bound = decimal_powers[finish->accumulator->type.precision];

	out->layout = LAYOUT_INT64;
	out->magnitude_bits = narrow_finish_in_64_bits(finish, out->values, out->nulls);
	if (out->magnitude_bits != 0 && ((Int128) 1 << out->magnitude_bits) < bound)
		return true;

	out->layout = canonical;
	out->magnitude_bits = 0;
	for (uint32_t i = 0; i < finish->count; i++)
	{
		Int128 total = *STATE_AT(Int128, finish->states, i) >> 1;

		if (total >= bound || total <= -bound)
			return error_too_many_rows(err);
		if (canonical == LAYOUT_INT128)
			((Int128 *) out->values)[i] = total;
	}
	return true;
}

/* False, with nothing done, unless the total stays small and keeps its scale. */
static ALWAYS_INLINE bool
wide_add_small(WideSum *state, Int128 addend, int scale)
{
	Numeric *total = &state->sum.total;
	__int128 sum;

	if (__builtin_add_overflow(total->small, addend, &sum) ||
		UNLIKELY((total->kind != NUMERIC_SMALL) | (state->has_rows & (total->scale != scale)) |
				 ((uint64_t) (sum >> 126) + 1 > 1)))
		return false;
	total->small = sum;
	total->scale = scale;
	state->has_rows = true;
	return true;
}

static bool
wide_add(WideSum *state, const Numeric *addend, Arena *keep, Error *err)
{
	if (addend->kind == NUMERIC_SMALL && wide_add_small(state, addend->small, addend->scale))
		return true;
	state->has_rows = true;
	return numeric_sum_add(&state->sum, addend, keep, err);
}

static bool
wide_update(const Update *update, Error *err)
{
	Addends addends = prepare_addends(update);
	const int64_t *integers = addends.values.values;
	States states = update->states;

	for (uint32_t i = 0; i < addends.count; i++)
	{
		WideSum *state = STATE_AT(WideSum, states, addends.groups[i]);
		Numeric addend;

		__builtin_prefetch(
			&STATE_AT(WideSum, states, addends.groups[MIN(i + PREFETCH_ROWS, addends.count - 1)])
				 ->sum.total.small);
		if (addends.values.layout == LAYOUT_INT64 &&
			wide_add_small(state, integers[i], addends.values.scale))
			continue;
		TRY(numeric_read(&addends.values, i, update->arenas.scratch, &addend, err));
		TRY(wide_add(state, &addend, update->arenas.keep, err));
	}
	return true;
}

static bool
wide_merge(const Merge *merge, Error *err)
{
	for (uint32_t i = 0; i < merge->count; i++)
	{
		const WideSum *source = MERGE_SOURCE(WideSum, merge, i);

		if (source->has_rows)
			TRY(wide_add(MERGE_TARGET(WideSum, merge, i), &source->sum.total, merge->arenas.keep,
						 err));
	}
	return true;
}

static bool
wide_finish(const Finish *finish, Vector *out, Error *err)
{
	Numeric *totals = ARENA_NEW(finish->scratch, Numeric, finish->count);
	uint8_t *nulls = out->nulls;

	for (uint32_t i = 0; i < finish->count; i++)
	{
		const WideSum *state = STATE_AT(WideSum, finish->states, i);

		totals[i] = state->sum.total;
		nulls[i] = !state->has_rows;
	}
	return numeric_to_vector(totals, nulls, finish->count, finish->scratch, out, err);
}

/* Only a total that needs GMP's limbs has to leave. */
static bool
wide_unload(const Accumulator *accumulator, void *argument, RowSink *sink, Error *err)
{
	WideSum *state = argument;
	Numeric total = state->sum.total;
	Vector text;

	state->sum = (NumericSum){.total = total};
	if (total.kind != NUMERIC_BIG)
		return true;
	*state = (WideSum){0};
	TRY(numeric_to_vector(&total, NULL, 1, sink->scratch, &text, err));
	text = vector_canonical(&text, accumulator->type, 1, sink->scratch);
	return sink->put(sink, text.values, &(uint8_t){0}, err);
}

static Collection
wide_collection(const Accumulator *accumulator, Memory *memory)
{
	return (Collection){.fields = {.types = &accumulator->type, .width = 1},
						.unload = wide_unload,
						.resumed = *accumulator};
}

const AggregateMethods *
sum_methods(const Accumulator *accumulator)
{
	static const AggregateMethods word = {sizeof(uint64_t), 1,			 word_update,
										  word_merge,		word_finish, NULL};
	static const AggregateMethods narrow = {sizeof(Int128), 1,	 narrow_update, narrow_merge,
											narrow_finish,	NULL};
	static const AggregateMethods wide = {sizeof(WideSum), 1,			wide_update,
										  wide_merge,	   wide_finish, wide_collection};
	DataType type = accumulator->type;
	DataType arg = accumulator->arg_types[0];

	if (type.id == TYPE_INT8)
		return type_is_integer(arg) ? &word : NULL;
	if (type.id != TYPE_NUMERIC)
		return inexact_sum_methods(accumulator);
	if (arg.id != TYPE_NUMERIC && !type_is_integer(arg))
		return NULL;
	if (type_layout(type) == LAYOUT_STRING)
		return &wide;
	if (type.precision > NARROW_DIGITS || type_layout(arg) == LAYOUT_STRING ||
		arg.scale != type.scale)
		return NULL;
	return &narrow;
}

/*
 * extreme.c
 *		Aggregates whose state is one value: min, max, any_value and the bitwise ones.
 *
 * A value of up to 64 bits is kept as its ordinal, with bits flipped so that
 * zero is the identity and three operations are enough: min is the unsigned
 * max of complements, and bit_and the bit_or of them.
 */
#include "operator/aggregate/aggregate_kernels.h"
#include "operator/aggregate/methods.h"
#include "operator/aggregate/ordinal.h"

#define SIGN_BIT (UINT64_C(1) << 63)

typedef struct FoldedWord
{
	uint64_t word;
	bool has_rows;
} FoldedWord;

typedef enum Fold
{
	FOLD_MAX,
	FOLD_OR,
	FOLD_XOR
} Fold;

static Fold
fold_of(AggregateId function)
{
	if (function == AGG_BIT_XOR)
		return FOLD_XOR;
	return function == AGG_BIT_AND || function == AGG_BIT_OR ? FOLD_OR : FOLD_MAX;
}

static uint64_t
flipped_bits(AggregateId function)
{
	if (fold_of(function) == FOLD_MAX)
		return function == AGG_MIN ? ~SIGN_BIT : SIGN_BIT;
	return function == AGG_BIT_AND ? UINT64_MAX : 0;
}

static ALWAYS_INLINE void
fold_word(FoldedWord *state, uint64_t word, Fold fold)
{
	uint64_t old = state->word;

	if (fold == FOLD_MAX)
		state->word = MAX(old, word);
	else
		state->word = fold == FOLD_OR ? old | word : old ^ word;
	state->has_rows = true;
}

static ALWAYS_INLINE void
fold_all(const Update *update, const int64_t *ordinals, uint32_t rows, Fold fold)
{
	uint64_t flip = flipped_bits(update->accumulator->call->function);
	const uint32_t *groups = update->groups;
	States states = update->states;

	for (uint32_t i = 0; i < rows; i++)
		fold_word(STATE_AT(FoldedWord, states, groups[i]), ordinals[i] ^ flip, fold);
}

static bool
word_update(const Update *update, Error *err)
{
	Fold fold = fold_of(update->accumulator->call->function);
	Vector values = update_flat_arg(update, 0);
	const int64_t *ordinals = ordinals_of(&values, update->rows, update->arenas.scratch);

	if (fold == FOLD_MAX && update->grouping->bound == 1 && update->rows > 1)
	{
		IntegerRange range = aggregate_kernels()->range(ordinals, LAYOUT_INT64, update->rows);

		fold_all(update, (int64_t[]){range.least, range.greatest}, 2, FOLD_MAX);
	}
	else if (fold == FOLD_MAX)
		fold_all(update, ordinals, update->rows, FOLD_MAX);
	else
		fold_all(update, ordinals, update->rows, fold);
	return true;
}

static bool
word_merge(const Merge *merge, Error *err)
{
	Fold fold = fold_of(merge->accumulator->call->function);

	for (uint32_t i = 0; i < merge->count; i++)
	{
		const FoldedWord *source = MERGE_SOURCE(FoldedWord, merge, i);

		if (source->has_rows)
			fold_word(MERGE_TARGET(FoldedWord, merge, i), source->word, fold);
	}
	return true;
}

static bool
word_finish(const Finish *finish, Vector *out, Error *err)
{
	uint64_t flip = flipped_bits(finish->accumulator->call->function);

	for (uint32_t i = 0; i < finish->count; i++)
	{
		const FoldedWord *state = STATE_AT(FoldedWord, finish->states, i);
		int64_t ordinal = state->has_rows ? (int64_t) (state->word ^ flip) : 0;

		/* A window finishes a state for each row, and most are of these layouts. */
		if (out->layout == LAYOUT_INT64)
			((int64_t *) out->values)[i] = ordinal;
		else if (out->layout == LAYOUT_INT32)
			((int32_t *) out->values)[i] = (int32_t) ordinal;
		else
		{
			Cell cell = ordinal_to_cell(ordinal, out->layout);

			finish_store(out, i, &cell);
		}
		out->nulls[i] = !state->has_rows;
	}
	return true;
}

/* Of equal values PostgreSQL keeps the last, except of char(n). */
static bool
is_better(const Accumulator *accumulator, const Cell *candidate, const Cell *chosen)
{
	AggregateId function = accumulator->call->function;
	int order;

	if (function == AGG_ANY)
		return false;
	order = accumulator->compare(candidate, chosen, accumulator->collation);
	if (order == 0)
		return !type_equality_is_bitwise(accumulator->type) && accumulator->type.id != TYPE_BPCHAR;
	return function == AGG_MIN ? order < 0 : order > 0;
}

bool
chosen_value_set(ChosenValue *state, const Cell *value, Layout layout, Arena *keep, Error *err)
{
	uint32_t length = value->string.length;

	state->value = *value;
	state->has_rows = true;
	if (layout != LAYOUT_STRING || length <= STRING_INLINE)
		return true;
	if (!state->room || length > state->room_size)
	{
		state->room_size = MAX(length, state->room ? 2 * state->room_size : 0);
		TRY(state->room = arena_alloc_bytes(keep, state->room_size, err));
	}
	state->value.string.pointer = memcpy(state->room, value->string.pointer, length);
	return true;
}

static bool
offer(const Accumulator *accumulator, ChosenValue *state, const Cell *value, Arena *keep,
	  Error *err)
{
	if (state->has_rows && !is_better(accumulator, value, &state->value))
		return true;
	return chosen_value_set(state, value, type_layout(accumulator->type), keep, err);
}

/* Widening and comparing are dear, a collation's above all, so rows that cannot win go first. */
static bool
value_update(const Update *update, Error *err)
{
	const Accumulator *accumulator = update->accumulator;
	Arena *scratch = update->arenas.scratch;
	Vector values = update_column(update, accumulator->call->args[0]);
	uint32_t rows = update->rows;
	const uint32_t *groups = update_drop_repeats(update, &values, &rows);
	IntegerRange range;

	if (update->grouping->bound == 1 && values.form == VECTOR_FLAT && values.layout == LAYOUT_INT64)
	{
		range = aggregate_kernels()->range(values.values, LAYOUT_INT64, rows);
		values.values = accumulator->call->function == AGG_MIN ? &range.least : &range.greatest;
		rows = 1;
	}
	values = vector_canonical(&values, accumulator->type, rows, scratch);
	for (uint32_t i = 0; i < rows; i++)
		TRY(offer(accumulator, STATE_AT(ChosenValue, update->states, groups[i]),
				  (const Cell *) values.values + i, update->arenas.keep, err));
	return true;
}

static bool
value_merge(const Merge *merge, Error *err)
{
	for (uint32_t i = 0; i < merge->count; i++)
	{
		const ChosenValue *source = MERGE_SOURCE(ChosenValue, merge, i);

		if (source->has_rows)
			TRY(offer(merge->accumulator, MERGE_TARGET(ChosenValue, merge, i), &source->value,
					  merge->arenas.keep, err));
	}
	return true;
}

static bool
value_finish(const Finish *finish, Vector *out, Error *err)
{
	for (uint32_t i = 0; i < finish->count; i++)
	{
		const ChosenValue *state = STATE_AT(ChosenValue, finish->states, i);

		((Cell *) out->values)[i] = state->value;
		out->nulls[i] = !state->has_rows;
	}
	return true;
}

bool
extreme_holds_string(const Accumulator *accumulator)
{
	return accumulator->methods->update == value_update &&
		   type_layout(accumulator->type) == LAYOUT_STRING;
}

const AggregateMethods *
extreme_methods(const Accumulator *accumulator)
{
	static const AggregateMethods words = {sizeof(FoldedWord), 1,			word_update,
										   word_merge,		   word_finish, NULL};
	static const AggregateMethods values = {sizeof(ChosenValue), 1,	  value_update, value_merge,
											value_finish,		 NULL};
	AggregateId function = accumulator->call->function;

	if (!type_equal(accumulator->type, accumulator->arg_types[0]) ||
		(fold_of(function) != FOLD_MAX && !type_is_integer(accumulator->type)))
		return NULL;
	if (layout_has_ordinals(type_layout(accumulator->type)))
		return &words;
	return accumulator->compare || function == AGG_ANY ? &values : NULL;
}

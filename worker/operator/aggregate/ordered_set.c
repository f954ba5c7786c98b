/*
 * ordered_set.c
 *		percentile_cont, percentile_disc and mode.
 *
 * A group keeps its values: as ordinals if they have them, else as Cells.  A
 * percentile of ordinals is found without sorting.
 */
#include <math.h>

#include "expr/datetime/arithmetic.h"
#include "operator/aggregate/methods.h"
#include "operator/aggregate/ordinal.h"
#include "operator/aggregate/records.h"
#include "operator/aggregate/selection.h"
#include "proto/array.h"
#include "vector/hash.h"

typedef struct OrderedSet
{
	RecordList values;
	Cell fractions; /* a float, or an array of them */
	bool has_fractions;
} OrderedSet;

/* Reads the values of one group after another by rank. */
typedef struct Ranking
{
	const Accumulator *accumulator;
	Layout layout;
	Arena *scratch;
	Buffer room;

	const RecordList *values;
	const void **sorted; /* null for ordinals */
} Ranking;

static bool
keep_fractions(const Update *update, Error *err)
{
	Vector column = update_column(update, update->accumulator->call->args[1]);
	Cell fractions = vector_cell(&column, 0);
	bool is_kept = column.layout != LAYOUT_STRING;
	uint32_t bound = update->grouping->bound;
	bool by_group = bound > 0 && bound < update->rows;

	for (uint32_t i = 0; i < (by_group ? bound : update->rows); i++)
	{
		OrderedSet *set = STATE_AT(OrderedSet, update->states, by_group ? i : update->groups[i]);

		if (LIKELY(set->has_fractions))
			continue;
		if (!is_kept)
			TRY(string_keep(&fractions.string, update->arenas.keep, err));
		is_kept = true;
		set->fractions = fractions;
		set->has_fractions = true;
	}
	return true;
}

static ALWAYS_INLINE bool
keep_values(const Update *update, const char *values, size_t size, bool strings, Error *err)
{
	States states = update->states;
	const uint32_t *groups = update->groups;

	for (uint32_t i = 0, rows = update->rows; i < rows; i++)
	{
		void *record = record_list_add(&STATE_AT(OrderedSet, states, groups[i])->values, size,
									   update->arenas.keep, err);

		TRY(record);
		memcpy(record, values + i * size, size);
		if (strings)
			TRY(string_keep(record, update->arenas.keep, err));
	}
	return true;
}

static bool
ordered_set_update(const Update *update, Error *err)
{
	Vector values = update_canonical_arg(update, 0);

	if (update->accumulator->call->n_args > 1)
		TRY(keep_fractions(update, err));
	if (!layout_has_ordinals(values.layout))
		return keep_values(update, values.values, sizeof(Cell), values.layout == LAYOUT_STRING,
						   err);
	return keep_values(update,
					   (const char *) ordinals_of(&values, update->rows, update->arenas.scratch),
					   sizeof(int64_t), false, err);
}

static bool
ordered_set_merge(const Merge *merge, Error *err)
{
	for (uint32_t i = 0; i < merge->count; i++)
	{
		OrderedSet *target = MERGE_TARGET(OrderedSet, merge, i);
		const OrderedSet *source = MERGE_SOURCE(OrderedSet, merge, i);

		if (!target->has_fractions)
			target->fractions = source->fractions;
		target->has_fractions |= source->has_fractions;
		record_list_join(&target->values, &source->values);
	}
	return true;
}

/* mode only needs equal values together, which their hash is enough for. */
static uint64_t
value_hash(const void *record, const void *context)
{
	const Ranking *ranking = context;
	const uint64_t *words = record;

	return ranking->layout == LAYOUT_STRING ? hash_string(record)
											: hash_combine(words[1], words[0]);
}

static int
compare_values(const void *a, const void *b, const void *context)
{
	const Ranking *ranking = context;

	return ranking->accumulator->compare(a, b, ranking->accumulator->collation);
}

static bool
ranking_start(Ranking *ranking, const RecordList *values, Error *err)
{
	const Accumulator *accumulator = ranking->accumulator;
	RecordOrder order = {NULL, compare_values, ranking};

	ranking->values = values;
	if (layout_has_ordinals(ranking->layout))
		return fragment_check(accumulator->fragment, err);
	if (accumulator->call->function == AGG_MODE && type_equality_is_bitwise(accumulator->type))
		order.word = value_hash;
	ranking->sorted =
		record_list_sort(values, sizeof(Cell), order, accumulator->fragment, &ranking->room, err);
	return ranking->sorted != NULL;
}

static void
ranking_free(Ranking *ranking)
{
	buffer_free(&ranking->room);
}

/* The values of two ranks, from 0 in the call's order, that are the same or adjacent. */
static bool
values_at(Ranking *ranking, size_t first, size_t second, Cell values[2], Error *err)
{
	size_t last = ranking->values->count - 1;
	int64_t ordinals[2];

	if (ranking->accumulator->call->order[0]->descending)
	{
		first = last - first;
		second = last - second;
	}
	if (ranking->sorted)
	{
		values[0] = *(const Cell *) ranking->sorted[first];
		values[1] = *(const Cell *) ranking->sorted[second];
		return true;
	}
	TRY(selection_find(ranking->values, MIN(first, second), &ranking->room, ordinals, err));
	values[0] = ordinal_to_cell(ordinals[first > second], ranking->layout);
	values[1] = ordinal_to_cell(ordinals[second > first], ranking->layout);
	return true;
}

static bool
move_towards(Cell *value, const Cell *goal, double share, Layout layout, Error *err)
{
	IntervalValue step;

	if (layout == LAYOUT_FLOAT64)
	{
		value->float64 += share * (goal->float64 - value->float64);
		return true;
	}
	TRY(interval_add(goal->interval, value->interval, true, &step, err));
	TRY(interval_multiply(step, share, &step, err));
	return interval_add(step, value->interval, false, &value->interval, err);
}

static bool
percentile(Ranking *ranking, double fraction, Cell *out, Error *err)
{
	double count = (double) ranking->values->count;
	double place = fraction * (count - 1);
	Cell values[2];

	if (!(fraction >= 0 && fraction <= 1))
		return error_bad_plan(err, "a percentile is not between 0 and 1");
	if (ranking->accumulator->call->function == AGG_PERCENTILE_DISC)
		place = MAX(ceil(fraction * count), 1) - 1;
	TRY(values_at(ranking, (size_t) floor(place), (size_t) ceil(place), values, err));
	*out = values[0];
	return place == floor(place) ||
		   move_towards(out, &values[1], place - floor(place), ranking->layout, err);
}

static bool
percentiles(Ranking *ranking, const StringView *fractions, Cell *out, Error *err)
{
	SCOPED(buffer_free) Buffer array = {.memory = ranking->scratch->memory};
	ArrayCursor cursor = array_cursor(fractions, LAYOUT_FLOAT64);
	Cell fraction;
	bool is_null;

	while (array_cursor_next(&cursor, &fraction, &is_null))
	{
		Cell value;
		const Cell *element = is_null ? NULL : &value;

		if (!is_null)
			TRY(percentile(ranking, fraction.float64, &value, err));
		TRY(buffer_reserve(&array, array.size + array_element_size(element, ranking->layout), err));
		array.size =
			array_element_write(array.data + array.size, element, ranking->layout) - array.data;
		if (array.size > STRING_MOST_BYTES)
			return error_set(err, ERROR_LIMIT_EXCEEDED, "array of percentiles exceeds 1 GB");
	}
	out->string = string_view(array.data, array.size);
	return string_keep(&out->string, ranking->scratch, err);
}

/* Of values that are equally common, the first in the call's order. */
static Cell
most_common(const Ranking *ranking)
{
	bool descending = ranking->accumulator->call->order[0]->descending;
	const void **sorted = ranking->sorted;
	size_t count = ranking->values->count;
	size_t best = 0;
	size_t best_length = 0;

	for (size_t start = 0, end = 1; start < count; start = end++)
	{
		while (end < count && compare_values(sorted[start], sorted[end], ranking) == 0)
			end++;
		if (end - start > best_length ||
			(end - start == best_length &&
			 (compare_values(sorted[start], sorted[best], ranking) > 0) == descending))
		{
			best = start;
			best_length = end - start;
		}
	}
	return *(const Cell *) sorted[best];
}

static bool
most_common_ordinal(Ranking *ranking, Cell *out, Error *err)
{
	bool descending = ranking->accumulator->call->order[0]->descending;
	size_t count = ranking->values->count;
	size_t best_length = 0;
	const int64_t *sorted;

	if (count > UINT32_MAX)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "too many rows in one group for mode");
	TRY(sorted = selection_sort_all(ranking->values, &ranking->room, err));
	for (size_t start = 0, end = 1; start < count; start = end++)
	{
		uint64_t word = ordinal_sort_word(sorted[start], ranking->layout);

		while (end < count && ordinal_sort_word(sorted[end], ranking->layout) == word)
			end++;
		if (end - start + descending > best_length)
		{
			*out = ordinal_to_cell(sorted[start], ranking->layout);
			best_length = end - start;
		}
	}
	return true;
}

static bool
ordered_set_finish(const Finish *finish, Vector *out, Error *err)
{
	const Accumulator *accumulator = finish->accumulator;
	SCOPED(ranking_free)
	Ranking ranking = {.accumulator = accumulator,
					   .layout = type_layout(accumulator->arg_types[0]),
					   .scratch = finish->scratch,
					   .room.memory = finish->scratch->memory};

	for (uint32_t i = 0; i < finish->count; i++)
	{
		const OrderedSet *set = STATE_AT(OrderedSet, finish->states, i);
		Cell result = {.int128 = 0};

		if (set->values.count == 0)
		{
			finish_store_null(out, i);
			continue;
		}
		TRY(ranking_start(&ranking, &set->values, err));
		if (accumulator->call->function == AGG_MODE && !ranking.sorted)
			TRY(most_common_ordinal(&ranking, &result, err));
		else if (accumulator->call->function == AGG_MODE)
			result = most_common(&ranking);
		else if (accumulator->type.id == TYPE_ARRAY)
			TRY(percentiles(&ranking, &set->fractions.string, &result, err));
		else
			TRY(percentile(&ranking, set->fractions.float64, &result, err));
		finish_store(out, i, &result);
	}
	return true;
}

const AggregateMethods *
ordered_set_methods(const Accumulator *accumulator)
{
	static const AggregateMethods methods = {sizeof(OrderedSet), 2, ordered_set_update,
											 ordered_set_merge, ordered_set_finish};
	const Drill__AggregateCall *call = accumulator->call;
	DataType value = accumulator->arg_types[0];
	DataType fractions = accumulator->arg_types[1];
	bool gives_array = fractions.id == TYPE_ARRAY;

	if (call->n_order != 1 || call->order[0]->column != call->args[0] || !accumulator->compare ||
		!type_equal(accumulator->type, gives_array ? type_array_of(value) : value))
		return NULL;
	if (call->n_args > 1 && (gives_array ? fractions.element : fractions.id) != TYPE_FLOAT8)
		return NULL;
	if (call->function == AGG_PERCENTILE_CONT && value.id != TYPE_FLOAT8 &&
		value.id != TYPE_INTERVAL)
		return NULL;
	return &methods;
}

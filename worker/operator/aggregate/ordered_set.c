/*
 * ordered_set.c
 *		percentile_cont, percentile_disc and mode.
 *
 * A group keeps its values: as ordinals if they have them, else as Cells.  A
 * percentile of ordinals is found without sorting.  A group that has been
 * spilled keeps only their number, and picks what it needs as they pass by.
 */
#include <math.h>
#include <stdlib.h>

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

typedef struct RankedValue
{
	size_t rank; /* in ascending order */
	Cell value;
} RankedValue;

/* Sees the values of a spilled group in ascending order. */
typedef struct PassingSet
{
	OrderedSet set; /* whose list has a count, and no chunks */
	size_t passed;

	/* For percentiles: those that are wanted, by rank. */
	RankedValue *picks;
	size_t pick_count;
	size_t next_pick;

	/* For mode. */
	ChosenValue last;
	ChosenValue best;
	size_t last_length;
	size_t best_length;
} PassingSet;

/* Reads the values of one group after another by rank. */
typedef struct Ranking
{
	const Accumulator *accumulator;
	Layout layout;
	Arena *scratch;
	Buffer room;

	const RecordList *values;
	const void **sorted;	   /* null for ordinals */
	const PassingSet *passing; /* in place of those, if the group was spilled */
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
ranking_start(Ranking *ranking, Error *err)
{
	const Accumulator *accumulator = ranking->accumulator;
	RecordOrder order = {NULL, compare_values, ranking};

	if (layout_has_ordinals(ranking->layout))
		return fragment_check(accumulator->fragment, err);
	if (accumulator->call->function == AGG_MODE && type_equality_is_bitwise(accumulator->type))
		order.word = value_hash;
	ranking->sorted = record_list_sort(ranking->values, sizeof(Cell), order, accumulator->owner,
									   &ranking->room, err);
	return ranking->sorted != NULL;
}

static void
ranking_free(Ranking *ranking)
{
	buffer_free(&ranking->room);
}

/* Where a percentile lies: at a rank in ascending order, or some share of the way to the next. */
typedef struct Place
{
	size_t ranks[2];
	double share;
} Place;

static bool
find_place(const Accumulator *accumulator, size_t count, double fraction, Place *out, Error *err)
{
	double place = fraction * ((double) count - 1);

	if (!(fraction >= 0 && fraction <= 1))
		return error_bad_plan(err, "a percentile is not between 0 and 1");
	if (accumulator->call->function == AGG_PERCENTILE_DISC)
		place = MAX(ceil(fraction * (double) count), 1) - 1;
	*out = (Place){{(size_t) floor(place), (size_t) ceil(place)}, place - floor(place)};
	for (int i = 0; i < 2 && accumulator->call->order[0]->descending; i++)
		out->ranks[i] = count - 1 - out->ranks[i];
	return true;
}

static int
compare_ranks(const void *a, const void *b)
{
	size_t first = ((const RankedValue *) a)->rank;
	size_t second = ((const RankedValue *) b)->rank;

	return (first > second) - (first < second);
}

static Cell
picked_value(const PassingSet *set, size_t rank)
{
	const RankedValue *pick = bsearch(&(RankedValue){.rank = rank}, set->picks, set->pick_count,
									  sizeof *pick, compare_ranks);

	return pick->value;
}

/* The values of two ranks that are the same or adjacent. */
static bool
values_at(Ranking *ranking, size_t first, size_t second, Cell values[2], Error *err)
{
	int64_t ordinals[2];

	if (ranking->passing)
	{
		values[0] = picked_value(ranking->passing, first);
		values[1] = picked_value(ranking->passing, second);
		return true;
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
	Cell values[2];
	Place place;

	TRY(find_place(ranking->accumulator, ranking->values->count, fraction, &place, err));
	TRY(values_at(ranking, place.ranks[0], place.ranks[1], values, err));
	*out = values[0];
	return place.share == 0 || move_towards(out, &values[1], place.share, ranking->layout, err);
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
	TRY(sorted =
			selection_sort_all(ranking->accumulator->owner, ranking->values, &ranking->room, err));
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
find_result(Ranking *ranking, const OrderedSet *set, Cell *out, Error *err)
{
	const Accumulator *accumulator = ranking->accumulator;

	if (accumulator->call->function != AGG_MODE)
		return accumulator->type.id == TYPE_ARRAY
				   ? percentiles(ranking, &set->fractions.string, out, err)
				   : percentile(ranking, set->fractions.float64, out, err);
	if (!ranking->passing && !ranking->sorted)
		return most_common_ordinal(ranking, out, err);
	*out = ranking->passing ? ranking->passing->best.value : most_common(ranking);
	return true;
}

static bool
finish_sets(const Finish *finish, bool are_passing, Vector *out, Error *err)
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
		ranking.values = &set->values;
		if (are_passing)
			ranking.passing = (const PassingSet *) set;
		else
			TRY(ranking_start(&ranking, err));
		TRY(find_result(&ranking, set, &result, err));
		finish_store(out, i, &result);
	}
	return true;
}

static bool
ordered_set_finish(const Finish *finish, Vector *out, Error *err)
{
	return finish_sets(finish, false, out, err);
}

static bool
passing_finish(const Finish *finish, Vector *out, Error *err)
{
	return finish_sets(finish, true, out, err);
}

static bool
want_percentile(const Accumulator *accumulator, PassingSet *set, double fraction, Error *err)
{
	Place place;

	TRY(find_place(accumulator, set->set.values.count, fraction, &place, err));
	set->picks[set->pick_count++].rank = place.ranks[0];
	set->picks[set->pick_count++].rank = place.ranks[1];
	return true;
}

static bool
list_wanted_ranks(const Accumulator *accumulator, PassingSet *set, Arena *keep, Error *err)
{
	const Cell *fractions = &set->set.fractions;
	bool is_array = accumulator->type.id == TYPE_ARRAY;
	size_t most = is_array ? array_count(&fractions->string) : 1;

	TRY(set->picks = arena_alloc(keep, 2 * most * sizeof *set->picks, err));
	if (is_array)
	{
		ArrayCursor cursor = array_cursor(&fractions->string, LAYOUT_FLOAT64);
		Cell fraction;

		for (bool is_null; array_cursor_next(&cursor, &fraction, &is_null);)
			TRY(is_null || want_percentile(accumulator, set, fraction.float64, err));
	}
	else
		TRY(want_percentile(accumulator, set, fractions->float64, err));
	qsort(set->picks, set->pick_count, sizeof *set->picks, compare_ranks);
	return true;
}

static bool
pass_for_percentiles(const Update *update, PassingSet *set, Cell value, Layout layout, Error *err)
{
	if (set->passed == 0)
		TRY(list_wanted_ranks(update->accumulator, set, update->arenas.keep, err));
	for (; set->next_pick < set->pick_count && set->picks[set->next_pick].rank == set->passed;
		 set->next_pick++)
	{
		if (layout == LAYOUT_STRING)
			TRY(string_keep(&value.string, update->arenas.keep, err));
		set->picks[set->next_pick].value = value;
	}
	set->passed++;
	return true;
}

static bool
pass_for_mode(const Update *update, PassingSet *set, Cell value, Layout layout, Error *err)
{
	const Accumulator *accumulator = update->accumulator;

	/* A collation ties equal bytes alone, so none is needed. */
	if (!set->last.has_rows || accumulator->compare(&value, &set->last.value, NULL) != 0)
	{
		TRY(chosen_value_set(&set->last, &value, layout, update->arenas.keep, err));
		set->last_length = 0;
	}
	if (++set->last_length + accumulator->call->order[0]->descending <= set->best_length)
		return true;
	set->best_length = set->last_length;
	return chosen_value_set(&set->best, &value, layout, update->arenas.keep, err);
}

static bool
passing_update(const Update *update, Error *err)
{
	Vector values = update_canonical_arg(update, 0);

	for (uint32_t i = 0; i < update->rows; i++)
	{
		PassingSet *set = STATE_AT(PassingSet, update->states, update->groups[i]);

		if (vector_is_null(&values, i))
		{
			Vector fractions = update_column(update, 1);

			set->set.fractions = vector_cell(&fractions, i);
			TRY(string_keep(&set->set.fractions.string, update->arenas.keep, err));
		}
		else if (update->accumulator->call->function == AGG_MODE)
			TRY(pass_for_mode(update, set, vector_cell(&values, i), values.layout, err));
		else
			TRY(pass_for_percentiles(update, set, vector_cell(&values, i), values.layout, err));
	}
	return true;
}

/* An array of fractions goes in a second field, of a row whose NULL value sorts first. */
static bool
ordered_set_unload(const Accumulator *accumulator, void *state, RowSink *sink, Error *err)
{
	OrderedSet *set = state;
	RecordList values = set->values;
	Layout layout = type_layout(accumulator->arg_types[0]);
	bool has_ordinals = layout_has_ordinals(layout);
	const struct RecordChunk *chunk = NULL;
	Cell fields[2] = {[1] = set->fractions};

	set->values = (RecordList){.count = values.count};
	if (accumulator->type.id == TYPE_ARRAY)
	{
		set->fractions = (Cell){.int128 = 0};
		TRY(values.count == 0 || sink->put(sink, fields, (uint8_t[]){1, 0}, err));
	}
	for (const char *record, *end; record_list_next_chunk(&values, &chunk, &record, &end);)
		for (; record < end; record += has_ordinals ? sizeof(int64_t) : sizeof(Cell))
		{
			fields[0] = has_ordinals ? ordinal_to_cell(*(const int64_t *) record, layout)
									 : *(const Cell *) record;
			TRY(sink->put(sink, fields, (uint8_t[]){0, 1}, err));
		}
	return true;
}

static Collection
ordered_set_collection(const Accumulator *accumulator, Memory *memory)
{
	static const AggregateMethods passing = {
		.state_size = sizeof(PassingSet), .update = passing_update, .finish = passing_finish};
	SortKey *key = MEMORY_NEW(memory, SortKey, 1);
	Collection collection = {
		.fields = {accumulator->arg_types, accumulator->type.id == TYPE_ARRAY ? 2 : 1, key, 1},
		.unload = ordered_set_unload,
		.resumed = *accumulator};

	key->nulls_first = true;
	key->collation = sort_key_collation(accumulator->arg_types[0], accumulator->collation);
	collection.resumed.methods = &passing;
	return collection;
}

const AggregateMethods *
ordered_set_methods(const Accumulator *accumulator)
{
	static const AggregateMethods methods = {sizeof(OrderedSet), 2,
											 ordered_set_update, ordered_set_merge,
											 ordered_set_finish, ordered_set_collection};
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

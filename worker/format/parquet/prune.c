/*
 * prune.c
 *		Tests a bound against statistics, Bloom filters, dictionaries and the page index.
 */
#include "format/parquet/prune.h"

#include <math.h>

#include "expr/compare.h"
#include "format/parquet/bloom.h"
#include "format/parquet/page_index.h"
#include "format/parquet/range.h"

/* Past this, looking each value up costs more than it is likely to save. */
#define MOST_LOOKUPS 16

static bool
is_within(Comparator compare, const Cell *value, const Range *range)
{
	return compare(value, &range->least, NULL) >= 0 && compare(value, &range->greatest, NULL) <= 0;
}

static bool
range_meets_bound(const Range *range, const ColumnBound *bound, Comparator compare)
{
	if ((bound->has_least && compare(&range->greatest, &bound->least, NULL) < 0) ||
		(bound->has_greatest && compare(&range->least, &bound->greatest, NULL) > 0))
		return false;
	for (uint32_t i = 0; bound->values && i < bound->value_count; i++)
		if (is_within(compare, &bound->values[i], range))
			return true;
	return !bound->values;
}

static bool
values_may_do(const BoundedChunk *bounded, const Statistics *statistics)
{
	DataType type = bounded->declared->type;
	Comparator compare = comparator_for(type);
	Cell nan = type.id == TYPE_FLOAT4 ? (Cell){.float32 = NAN} : (Cell){.float64 = NAN};
	Range range;

	/* Bounds in the wrong order show a writer that compared in some other way. */
	if (!compare ||
		!range_from_statistics(bounded->footer, bounded->declared, statistics, bounded->arena,
							   &range) ||
		compare(&range.least, &range.greatest, NULL) > 0)
		return true;
	return range_meets_bound(&range, bounded->bound, compare) ||
		   (range.may_have_nan &&
			range_meets_bound(&(Range){.least = nan, .greatest = nan}, bounded->bound, compare));
}

static bool
nulls_may_do(const BoundedChunk *bounded, const Statistics *statistics)
{
	return !bounded->bound->rejects_nulls && bounded->declared->leaf.max_definition > 0 &&
		   statistics->nulls != 0;
}

bool
prune_by_statistics(const BoundedChunk *bounded, const Statistics *statistics, int64_t rows)
{
	bool is_all_null = statistics->nulls == rows && bounded->declared->leaf.max_definition > 0;

	return !nulls_may_do(bounded, statistics) &&
		   (is_all_null || bounded->bound->rejects_values || !values_may_do(bounded, statistics));
}

/* The values that a bound allows, if they are few. */
static uint32_t
listed_values(const ColumnBound *bound, Comparator compare, const Cell **out)
{
	*out = bound->values ? bound->values : &bound->least;
	if (bound->values)
		return bound->value_count <= MOST_LOOKUPS ? bound->value_count : 0;
	return bound->has_least && bound->has_greatest &&
		   compare(&bound->least, &bound->greatest, NULL) == 0;
}

static bool
dictionary_has_any(const Vector *dictionary, Comparator compare, const Cell *values, uint32_t count)
{
	size_t width = layout_width(dictionary->layout);

	for (uint32_t entry = 0; entry < dictionary->dictionary_size; entry++)
		for (uint32_t i = 0; i < count; i++)
			if (compare((const char *) dictionary->values + entry * width, &values[i], NULL) == 0)
				return true;
	return false;
}

bool
prune_by_membership(const BoundedChunk *bounded, Cursor *cursor, bool *is_useless, Error *err)
{
	DataType type = bounded->declared->type;
	Comparator compare = comparator_for(type);
	const Dictionary *dictionary = &cursor->dictionary;
	const Cell *values;
	uint32_t count = compare ? listed_values(bounded->bound, compare, &values) : 0;

	*is_useless = false;
	if (count == 0 || nulls_may_do(bounded, &bounded->chunk->statistics))
		return true;
	TRY(bloom_lacks_all(bounded, values, count, is_useless, err));
	if (*is_useless || !bounded->chunk->is_all_coded)
		return true;

	TRY(cursor_peek_dictionary(cursor, err));

	/* Testing a large dictionary here would cost as much as testing the rows. */
	*is_useless = dictionary->is_loaded && dictionary->is_declared &&
				  dictionary->vector.layout == type_layout(type) &&
				  (int64_t) dictionary->vector.dictionary_size * count <= bounded->rows / 4 + 256 &&
				  !dictionary_has_any(&dictionary->vector, compare, values, count);
	return true;
}

bool
prune_pages(const BoundedChunk *bounded, Buffer *useless, Error *err)
{
	IndexedPage *pages;
	uint32_t count;

	TRY(page_index_read(bounded, &pages, &count, err));
	for (uint32_t i = 0; i < count; i++)
		if (prune_by_statistics(bounded, &pages[i].statistics,
								pages[i].rows.end - pages[i].rows.first))
			TRY(buffer_append(useless, &pages[i].rows, sizeof(RowSpan), err));
	return true;
}

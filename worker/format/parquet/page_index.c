/*
 * page_index.c
 *		Parses OffsetIndex and ColumnIndex.  Field numbers are those of parquet.thrift.
 */
#include "format/parquet/page_index.h"

/* A PageLocation's three fields take at least this. */
#define LEAST_LOCATION_BYTES 7

enum
{
	NULL_PAGES = 1,
	MIN_VALUES = 2,
	MAX_VALUES = 3,
	NULL_COUNTS = 5,
	NAN_COUNTS = 8
};

static bool
parse_locations(Thrift *thrift, ThriftField element, int64_t rows, IndexedPage *pages,
				uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
	{
		int64_t members[4]; /* offset, size and first row */

		thrift_integers(thrift, element, members, LENGTH_OF(members));
		TRY(i == 0 ? members[3] == 0 : members[3] > pages[i - 1].rows.first && members[3] < rows);
		pages[i] = (IndexedPage){{members[3], rows}, {.nulls = -1, .nans = -1, .distinct = -1}};
		if (i > 0)
			pages[i - 1].rows.end = members[3];
	}
	return !thrift->failed;
}

static void
parse_entry(Thrift *thrift, int list_id, ThriftField element, Statistics *out)
{
	if (list_id == MIN_VALUES)
		out->least = thrift_binary(thrift, element);
	else if (list_id == MAX_VALUES)
		out->greatest = thrift_binary(thrift, element);
	else if (list_id == NULL_COUNTS)
		out->nulls = thrift_integer(thrift, element);
	else
		out->nans = thrift_integer(thrift, element);
}

/*
 * The bounds of a "null page" mean nothing.  Some writers mark every page so
 * when they have no statistics, so only null_counts shows that one is all NULL.
 */
static bool
parse_column_index(Thrift *thrift, IndexedPage *pages, uint32_t count, bool *is_null_page)
{
	memset(is_null_page, true, count);
	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		ThriftField element;

		if (field.id != NULL_PAGES && field.id != MIN_VALUES && field.id != MAX_VALUES &&
			field.id != NULL_COUNTS && field.id != NAN_COUNTS)
		{
			thrift_skip(thrift, field);
			continue;
		}
		TRY(thrift_list(thrift, field, &element) == count);
		for (uint32_t i = 0; i < count; i++)
		{
			if (field.id == NULL_PAGES)
				is_null_page[i] = thrift_boolean(thrift, element);
			else
				parse_entry(thrift, field.id, element, &pages[i].statistics);
		}
	}
	for (uint32_t i = 0; i < count; i++)
	{
		Statistics *statistics = &pages[i].statistics;

		if (is_null_page[i] != (statistics->nulls == pages[i].rows.end - pages[i].rows.first))
			statistics->nulls = -1;
		if (is_null_page[i])
			statistics->least = statistics->greatest = (Bytes){0};
	}
	return !thrift->failed;
}

bool
page_index_read(const BoundedChunk *bounded, IndexedPage **out, uint32_t *count, Error *err)
{
	const Chunk *chunk = bounded->chunk;
	Thrift thrift = {0};
	ThriftField field = {0};
	ThriftField element;
	size_t listed;
	bool *is_null_page;

	*count = 0;
	if (chunk->offset_index.offset <= 0 || chunk->column_index.offset <= 0)
		return true;
	TRY(bounded_read(bounded, chunk->offset_index, &thrift.input, err));
	if (!thrift_next_field(&thrift, &field) || field.id != 1)
		return true;
	listed = thrift_list(&thrift, field, &element);
	if (listed < 2 || listed > bytes_size(thrift.input) / LEAST_LOCATION_BYTES)
		return true;
	TRY(*out = arena_alloc(bounded->arena, listed * sizeof **out, err));
	TRY(is_null_page = arena_alloc(bounded->arena, listed, err));
	if (!parse_locations(&thrift, element, bounded->rows, *out, listed))
		return true;
	TRY(bounded_read(bounded, chunk->column_index, &thrift.input, err));
	if (parse_column_index(&thrift, *out, listed, is_null_page))
		*count = listed;
	return true;
}

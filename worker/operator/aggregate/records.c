/*
 * records.c
 *		Lists of records, in chunks that grow with the list.
 */
#include "operator/aggregate/records.h"

#include "operator/sort/radix_sort.h"

#define MOST_CHUNK_BYTES ((size_t) 64 << 10)

/* A sort looks for a cancel each time it has merged so many records. */
#define RECORDS_PER_CHECK 8192

typedef struct RecordChunk
{
	struct RecordChunk *next;
	char *end; /* of its records; set once another chunk follows */
	char records[];
} RecordChunk;

typedef struct Sorter
{
	RecordOrder order;
	const Operator *owner;
	Error *err;
} Sorter;

static ALWAYS_INLINE bool
check_now_and_then(const Sorter *sorter, size_t record)
{
	return (record + 1) % RECORDS_PER_CHECK != 0 ||
		   fragment_check(sorter->owner->fragment, sorter->err);
}

static void
link_chunk(RecordList *list, RecordChunk *chunk)
{
	if (list->last)
	{
		list->last->next = chunk;
		list->last->end = list->next;
	}
	else
		list->first = chunk;
}

bool
record_list_grow(RecordList *list, size_t size, Arena *keep, Error *err)
{
	size_t bytes = (1 + MIN(list->count, MOST_CHUNK_BYTES / size)) * size;
	RecordChunk *chunk = arena_alloc(keep, sizeof *chunk + bytes, err);

	TRY(chunk);
	chunk->next = NULL;
	link_chunk(list, chunk);
	list->last = chunk;
	list->next = chunk->records;
	list->end = chunk->records + bytes;
	return true;
}

void
record_list_join(RecordList *list, const RecordList *tail)
{
	if (tail->count == 0)
		return;
	link_chunk(list, tail->first);
	*list = (RecordList){list->first, tail->last, tail->next, tail->end, list->count + tail->count};
}

bool
record_list_next_chunk(const RecordList *list, const RecordChunk **chunk, const char **start,
					   const char **end)
{
	*chunk = *chunk ? (*chunk)->next : list->first;
	if (!*chunk)
		return false;
	*start = (*chunk)->records;
	*end = *chunk == list->last ? list->next : (*chunk)->end;
	return true;
}

/* spare has room for half the records. */
static bool
merge_sort(const Sorter *sorter, const void **records, size_t count, const void **spare)
{
	size_t half = count / 2;
	size_t left = 0;
	size_t right = half;

	if (count < 2)
		return true;
	TRY(merge_sort(sorter, records, half, spare));
	TRY(merge_sort(sorter, records + half, count - half, spare));
	if (count >= RECORDS_PER_CHECK)
		TRY(fragment_check(sorter->owner->fragment, sorter->err));
	if (sorter->order.compare(records[half - 1], records[half], sorter->order.context) <= 0)
		return true;

	memcpy(spare, records, half * sizeof *records);
	while (left < half)
	{
		size_t place = left + right - half;

		TRY(check_now_and_then(sorter, place));
		if (right < count &&
			sorter->order.compare(records[right], spare[left], sorter->order.context) < 0)
			records[place] = records[right++];
		else
			records[place] = spare[left++];
	}
	return true;
}

/* room follows the records, with three words for each. */
static bool
sort_by_words(const Sorter *sorter, const void **records, uint32_t count, uint64_t *room)
{
	uint32_t *rows = (uint32_t *) (room + 2 * (size_t) count);
	SortArrays arrays = {room, rows, room + count, rows + count};
	const void **spare = (const void **) arrays.spare_words;

	for (uint32_t i = 0; i < count; i++)
	{
		arrays.words[i] = sorter->order.word(records[i], sorter->order.context);
		rows[i] = i;
		TRY(check_now_and_then(sorter, i));
	}
	TRY(radix_sort_large(sorter->owner, &arrays, 0, count, sorter->err));
	for (uint32_t i = 0; i < count; i++)
	{
		spare[i] = records[rows[i]];
		TRY(check_now_and_then(sorter, i));
	}
	memcpy(records, spare, count * sizeof *records);

	for (uint32_t start = 0, end = 1; start < count; start = end++)
	{
		while (end < count && arrays.words[end] == arrays.words[start])
			end++;
		if (start / RECORDS_PER_CHECK != end / RECORDS_PER_CHECK)
			TRY(fragment_check(sorter->owner->fragment, sorter->err));
		TRY(merge_sort(sorter, records + start, end - start, spare));
	}
	return true;
}

const void **
record_list_sort(const RecordList *list, size_t size, RecordOrder order, const Operator *owner,
				 Buffer *room, Error *err)
{
	Sorter sorter = {order, owner, err};
	bool by_words = order.word && list->count < UINT32_MAX;
	const RecordChunk *chunk = NULL;
	const void **records;
	const char *start;
	const char *end;
	size_t count = 0;

	TRY(buffer_reserve(room, list->count * (by_words ? 4 : 2) * sizeof(uint64_t), err));
	records = (const void **) room->data;
	while (record_list_next_chunk(list, &chunk, &start, &end))
		for (; start < end; start += size)
			records[count++] = start;
	if (by_words)
		TRY(sort_by_words(&sorter, records, count, (uint64_t *) room->data + count));
	else
		TRY(merge_sort(&sorter, records, count, records + count));
	return records;
}

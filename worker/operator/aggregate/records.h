/*
 * records.h
 *		Records of one size, kept for a group whose result needs all its rows.
 */
#ifndef DRILL_AGGREGATE_RECORDS_H
#define DRILL_AGGREGATE_RECORDS_H

#include "operator/aggregate/function.h"

/* Zero bytes are an empty list. */
typedef struct RecordList
{
	struct RecordChunk *first;
	struct RecordChunk *last;
	char *next; /* the free part of the last chunk */
	char *end;
	size_t count;
} RecordList;

MUST_CHECK bool record_list_grow(RecordList *list, size_t size, Arena *keep, Error *err);

/* Returns the room for one more record, whose size is a multiple of 8. */
MUST_CHECK static inline void *
record_list_add(RecordList *list, size_t size, Arena *keep, Error *err)
{
	if (UNLIKELY(list->next == list->end))
		TRY(record_list_grow(list, size, keep, err));
	list->count++;
	list->next += size;
	return list->next - size;
}

/* Takes over the records of tail, which is not to be used again.  Lists with no chunks add counts. */
void record_list_join(RecordList *list, const RecordList *tail);

/* Reads a list a chunk at a time: start with *chunk null.  False at the end. */
bool record_list_next_chunk(const RecordList *list, const struct RecordChunk **chunk,
							const char **start, const char **end);

typedef struct RecordOrder
{
	/* Records go by their words first, which is far faster.  May be null. */
	uint64_t (*word)(const void *record, const void *context);
	int (*compare)(const void *a, const void *b, const void *context);
	const void *context;
} RecordOrder;

/*
 * The addresses of a list's records, in order; equal ones stay as they came.
 * They are in room, which has no other use.  Ends early if the fragment is cancelled.
 */
MUST_CHECK const void **record_list_sort(const RecordList *list, size_t size, RecordOrder order,
										 const Operator *owner, Buffer *room, Error *err);

#endif

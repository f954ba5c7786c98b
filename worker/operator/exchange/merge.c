/*
 * merge.c
 *		The merging receiver: makes one ordered stream of several, on lane 0.
 *
 * An output batch borrows its strings from the senders' current batches, so
 * it ends where one of those does.
 */
#include "expr/compare.h"
#include "operator/exchange/receiver.h"
#include "vector/vector.h"

typedef struct MergeKey
{
	const Drill__SortKey *plan;
	Comparator compare;
	const Collation *collation;
	size_t width;
} MergeKey;

typedef struct Cursor
{
	InboxReader reader;
	Batch batch; /* flat and canonical */
	uint32_t row;
} Cursor;

typedef struct Merge
{
	MergeKey *keys;
	size_t key_count;

	/* A cursor that has not ended is in the heap, least first, or else waits for a batch. */
	Cursor **heap;
	size_t heap_size;
	Cursor **empty;
	size_t empty_count;

	Arena arena;
} Merge;

static int
key_compare(const MergeKey *key, const Cursor *a, const Cursor *b)
{
	const Vector *a_column = &a->batch.columns[key->plan->column];
	const Vector *b_column = &b->batch.columns[key->plan->column];
	int a_null = vector_is_null(a_column, a->row);
	int b_null = vector_is_null(b_column, b->row);
	const char *a_value = (const char *) a_column->values + a->row * key->width;
	const char *b_value = (const char *) b_column->values + b->row * key->width;

	if (a_null || b_null)
		return key->plan->nulls_first ? b_null - a_null : a_null - b_null;
	if (key->plan->descending)
		return key->compare(b_value, a_value, key->collation);
	return key->compare(a_value, b_value, key->collation);
}

static bool
cursor_precedes(const Merge *merge, const Cursor *a, const Cursor *b)
{
	int order = 0;

	for (size_t i = 0; i < merge->key_count && order == 0; i++)
		order = key_compare(&merge->keys[i], a, b);
	return order < 0;
}

static void
heap_insert(Merge *merge, Cursor *cursor)
{
	size_t at = merge->heap_size++;

	for (; at > 0 && cursor_precedes(merge, cursor, merge->heap[(at - 1) / 2]); at = (at - 1) / 2)
		merge->heap[at] = merge->heap[(at - 1) / 2];
	merge->heap[at] = cursor;
}

static void
heap_replace_top(Merge *merge, Cursor *cursor)
{
	Cursor **heap = merge->heap;
	size_t at = 0;

	for (size_t child = 1; child < merge->heap_size; child = 2 * at + 1)
	{
		if (child + 1 < merge->heap_size && cursor_precedes(merge, heap[child + 1], heap[child]))
			child++;
		if (!cursor_precedes(merge, heap[child], cursor))
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = cursor;
}

/* No row can go out until each sender has shown its next one, or ended. */
static Progress
merge_refill(Operator *self, Error *err)
{
	Merge *merge = self->state;

	for (; merge->empty_count > 0; merge->empty_count--)
	{
		Cursor *cursor = merge->empty[merge->empty_count - 1];
		Batch *batch = &cursor->batch;
		Progress progress = inbox_reader_next(&cursor->reader, batch, err);

		if (progress == PROGRESS_DONE)
			continue;
		if (progress != PROGRESS_MORE)
			return progress;
		for (uint32_t i = 0; i < self->width; i++)
			batch->columns[i] = vector_canonical(&batch->columns[i], self->types[i], batch->rows,
												 &cursor->reader.arena);
		cursor->row = 0;
		heap_insert(merge, cursor);
	}
	return merge->heap_size > 0 ? PROGRESS_MORE : PROGRESS_DONE;
}

typedef struct Pick
{
	const Vector *columns;
	uint32_t row;
} Pick;

static uint32_t
merge_pick(Merge *merge, Pick *picks)
{
	uint32_t count = 0;

	while (count < BATCH_ROWS && merge->empty_count == 0)
	{
		Cursor *least = merge->heap[0];

		picks[count++] = (Pick){least->batch.columns, least->row++};
		if (least->row == least->batch.rows)
		{
			merge->empty[merge->empty_count++] = least;
			least = merge->heap[--merge->heap_size];
		}
		heap_replace_top(merge, least);
	}
	return count;
}

static ALWAYS_INLINE void
copy_values(const Pick *picks, uint32_t count, uint32_t column, size_t width, char *out)
{
	for (uint32_t i = 0; i < count; i++)
		memcpy(out + i * width,
			   (const char *) picks[i].columns[column].values + picks[i].row * width, width);
}

static Vector
merge_gather(const Pick *picks, uint32_t count, uint32_t column, DataType type, Arena *arena)
{
	Vector vector = vector_create(type, count, arena);
	size_t width = layout_width(vector.layout);

	if (width == 16)
		copy_values(picks, count, column, 16, vector.values);
	else if (width == 8)
		copy_values(picks, count, column, 8, vector.values);
	else if (width == 4)
		copy_values(picks, count, column, 4, vector.values);
	else
		copy_values(picks, count, column, 1, vector.values);

	for (uint32_t i = 0; i < count; i++)
		if (vector_is_null(&picks[i].columns[column], picks[i].row))
			vector_set_null(&vector, i, count, arena);
	return vector;
}

static Progress
merge_next(Operator *self, int lane, Batch *out, Error *err)
{
	Merge *merge = self->state;
	Progress progress = lane == 0 ? merge_refill(self, err) : PROGRESS_DONE;
	Pick *picks;

	if (progress != PROGRESS_MORE)
		return progress;

	arena_reset(&merge->arena);
	picks = ARENA_NEW(&merge->arena, Pick, BATCH_ROWS);
	out->rows = merge_pick(merge, picks);
	out->columns = ARENA_NEW(&merge->arena, Vector, self->width);
	for (uint32_t i = 0; i < self->width; i++)
		out->columns[i] = merge_gather(picks, out->rows, i, self->types[i], &merge->arena);
	return PROGRESS_MORE;
}

static bool
key_create(Operator *self, const Drill__SortKey *plan, MergeKey *key, Error *err)
{
	TRY(operator_check_columns(&plan->column, 1, self->width, err));
	key->plan = plan;
	key->width = layout_width(type_layout(self->types[plan->column]));
	key->compare = comparator_for(self->types[plan->column]);
	if (!key->compare)
		return error_bad_plan(err, "a merge by a type with no order");
	return environment_collation(fragment_setup(self->fragment)->environment, plan->collation,
								 &key->collation, err);
}

bool
merge_create(Operator *self, Inbox *inbox, Error *err)
{
	const Drill__Receiver *plan = self->plan->receiver;
	size_t count = inbox->collector->n_sources;
	Cursor *cursors = MEMORY_NEW(self->memory, Cursor, count);
	Merge *merge = MEMORY_NEW(self->memory, Merge, 1);

	merge->keys = MEMORY_NEW(self->memory, MergeKey, plan->n_order);
	merge->key_count = plan->n_order;
	for (size_t i = 0; i < plan->n_order; i++)
		TRY(key_create(self, plan->order[i], &merge->keys[i], err));

	merge->heap = MEMORY_NEW(self->memory, Cursor *, count);
	merge->empty = MEMORY_NEW(self->memory, Cursor *, count);
	for (size_t i = 0; i < count; i++)
	{
		inbox_reader_open(&cursors[i].reader, self, inbox, i);
		merge->empty[merge->empty_count++] = &cursors[i];
	}

	merge->arena.memory = self->memory;
	self->state = merge;
	self->next = merge_next;
	return true;
}

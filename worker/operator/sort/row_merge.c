/*
 * row_merge.c
 *		Keeps the sources in a heap, by their next rows.
 *
 * Most comparisons are decided by a word that stands for each value.  An
 * output batch borrows its strings from the sources' current batches, so it
 * ends where one of those does.
 */
#include "operator/sort/row_merge.h"

#include "expr/compare.h"
#include "operator/sort/sort_kernels.h"
#include "vector/vector.h"

typedef struct MergeKey
{
	SortKey order;
	Comparator compare;
	size_t width;
	bool has_words;
	bool words_are_exact; /* but for the least and the greatest, which NULL shares */
} MergeKey;

typedef struct Cursor
{
	size_t source;
	Batch batch; /* flat and canonical */
	uint32_t row;
	uint64_t *words; /* of each row, one for each key */
	Arena arena;
} Cursor;

struct RowMerge
{
	RowOrder order;
	MergeKey *keys;
	MergeRead read;
	void *argument;

	/* A cursor that has not ended is in the heap, least first, or else waits for a batch. */
	Cursor **heap;
	size_t heap_size;
	Cursor **empty;
	size_t empty_count;

	Arena arena;
};

static int
key_compare(const MergeKey *key, const Cursor *a, const Cursor *b)
{
	const Vector *a_column = &a->batch.columns[key->order.column];
	const Vector *b_column = &b->batch.columns[key->order.column];
	int a_null = vector_is_null(a_column, a->row);
	int b_null = vector_is_null(b_column, b->row);
	const char *a_value = (const char *) a_column->values + a->row * key->width;
	const char *b_value = (const char *) b_column->values + b->row * key->width;

	if (a_null || b_null)
		return key->order.nulls_first ? b_null - a_null : a_null - b_null;
	if (key->order.descending)
		return key->compare(b_value, a_value, key->order.collation);
	return key->compare(a_value, b_value, key->order.collation);
}

static ALWAYS_INLINE bool
cursor_precedes(const RowMerge *merge, const Cursor *a, const Cursor *b)
{
	for (size_t i = 0; i < merge->order.key_count; i++)
	{
		uint64_t word = a->words[i];
		int order;

		if (word != b->words[i])
			return word < b->words[i];
		if (merge->keys[i].words_are_exact && word != 0 && word != UINT64_MAX)
			continue;
		order = key_compare(&merge->keys[i], a, b);
		if (order != 0)
			return order < 0;
	}
	return false;
}

static void
heap_insert(RowMerge *merge, Cursor *cursor)
{
	size_t at = merge->heap_size++;

	for (; at > 0 && cursor_precedes(merge, cursor, merge->heap[(at - 1) / 2]); at = (at - 1) / 2)
		merge->heap[at] = merge->heap[(at - 1) / 2];
	merge->heap[at] = cursor;
}

static void
heap_replace_top(RowMerge *merge, Cursor *cursor)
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

/* Signed codes that never contradict the order of the values. */
static void
encode_values(const MergeKey *key, const Vector *values, uint32_t rows, int64_t *codes)
{
	if (!key->has_words)
		memset(codes, 0, rows * sizeof *codes);
	else if (values->layout != LAYOUT_STRING)
		sort_kernels()->encode(values, 0, rows, codes);
	else
		for (uint32_t row = 0; row < rows; row++)
		{
			const StringView *view = (const StringView *) values->values + row;
			uint64_t first_bytes;

			/* A short string is padded with zeros. */
			memcpy(&first_bytes, string_bytes(view), sizeof first_bytes);
			codes[row] = (int64_t) __builtin_bswap64(first_bytes) ^ INT64_MIN;
		}
}

static void
load_words(const RowMerge *merge, Cursor *cursor, int64_t *codes)
{
	size_t key_count = merge->order.key_count;
	uint32_t rows = cursor->batch.rows;

	cursor->words = ARENA_NEW(&cursor->arena, uint64_t, rows * key_count);
	for (size_t i = 0; i < key_count; i++)
	{
		const SortKey *key = &merge->keys[i].order;
		const Vector *values = &cursor->batch.columns[key->column];
		uint64_t flip = key->descending ? INT64_MAX : INT64_MIN;
		uint64_t of_null = key->nulls_first ? 0 : UINT64_MAX;

		encode_values(&merge->keys[i], values, rows, codes);
		for (uint32_t row = 0; row < rows; row++)
			cursor->words[row * key_count + i] =
				vector_is_null(values, row) ? of_null : codes[row] ^ flip;
	}
}

/* No row can go out until each source has shown its next one, or ended. */
static Progress
refill(RowMerge *merge, Error *err)
{
	int64_t *codes = ARENA_NEW(&merge->arena, int64_t, BATCH_ROWS);

	for (; merge->empty_count > 0; merge->empty_count--)
	{
		Cursor *cursor = merge->empty[merge->empty_count - 1];
		Batch *batch = &cursor->batch;
		Progress progress = merge->read(merge->argument, cursor->source, batch, err);

		if (progress == PROGRESS_DONE)
			continue;
		if (progress != PROGRESS_MORE)
			return progress;
		arena_reset(&cursor->arena);
		for (uint32_t i = 0; i < merge->order.width; i++)
			batch->columns[i] = vector_canonical(&batch->columns[i], merge->order.types[i],
												 batch->rows, &cursor->arena);
		cursor->row = 0;
		load_words(merge, cursor, codes);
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
pick_rows(RowMerge *merge, Pick *picks)
{
	uint32_t count = 0;

	while (count < BATCH_ROWS && merge->empty_count == 0)
	{
		Cursor *least = merge->heap[0];

		picks[count++] = (Pick){least->batch.columns, least->row++};
		least->words += merge->order.key_count;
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
gather_column(const Pick *picks, uint32_t count, uint32_t column, DataType type, Arena *arena)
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

Progress
row_merge_next(RowMerge *merge, Batch *out, Error *err)
{
	const RowOrder *order = &merge->order;
	Progress progress;
	Pick *picks;

	arena_reset(&merge->arena);
	progress = refill(merge, err);
	if (progress != PROGRESS_MORE)
		return progress;

	picks = ARENA_NEW(&merge->arena, Pick, BATCH_ROWS);
	out->rows = pick_rows(merge, picks);
	out->columns = ARENA_NEW(&merge->arena, Vector, order->width);
	for (uint32_t i = 0; i < order->width; i++)
		out->columns[i] = gather_column(picks, out->rows, i, order->types[i], &merge->arena);
	return PROGRESS_MORE;
}

/* A type with no order of its own is a window's partition key, and goes by its bytes. */
static MergeKey
merge_key(SortKey order, DataType type)
{
	Comparator compare = comparator_for(type);
	Layout layout = type_layout(type);

	return (MergeKey){
		.order = order,
		.compare = compare ? compare : comparator_for(type_plain(TYPE_BYTEA)),
		.width = layout_width(layout),
		.has_words = layout != LAYOUT_STRING ||
					 (!order.collation && type.id != TYPE_NUMERIC && type.id != TYPE_BPCHAR),
		.words_are_exact = layout_width(layout) <= sizeof(uint64_t),
	};
}

RowMerge *
row_merge_create(RowOrder order, size_t sources, MergeRead read, void *argument, Memory *memory)
{
	Cursor *cursors = MEMORY_NEW(memory, Cursor, sources);
	RowMerge *merge = MEMORY_NEW(memory, RowMerge, 1);

	*merge = (RowMerge){
		.order = order,
		.keys = MEMORY_NEW(memory, MergeKey, order.key_count),
		.read = read,
		.argument = argument,
		.heap = MEMORY_NEW(memory, Cursor *, sources),
		.empty = MEMORY_NEW(memory, Cursor *, sources),
		.arena.memory = memory,
	};
	for (size_t i = 0; i < order.key_count; i++)
		merge->keys[i] = merge_key(order.keys[i], order.types[order.keys[i].column]);
	for (size_t i = 0; i < sources; i++)
	{
		cursors[i] = (Cursor){.source = i, .arena.memory = memory};
		merge->empty[merge->empty_count++] = &cursors[i];
	}
	return merge;
}

/*
 * dictionary.c
 *		Evaluates an expression of one column once per entry of its dictionary.
 */
#include "expr/evaluate/dictionary.h"

#include "expr/mask_kernels.h"
#include "expr/merge.h"
#include "vector/vector_kernels.h"

/* A costly expression is worth evaluating for so many entries per row seen. */
#define COSTLY_ENTRIES_PER_ROW 4

/* Results that seem to be this long each are not built for a whole dictionary of any size. */
#define LONG_RESULT_BYTES 1024
#define MOST_LONG_RESULTS_BYTES ((size_t) 4 << 20)

typedef enum ResultsState
{
	RESULTS_PENDING,
	RESULTS_READY,
	RESULTS_FAILED
} ResultsState;

typedef struct DictionaryResults
{
	uint64_t source_id;
	uint64_t rows_seen;
	ResultsState state;

	/* One per entry, and unless the node is strict, a last one for NULL. */
	Vector values;
	uint32_t size;
	uint64_t id;
	Arena arena;
} DictionaryResults;

static bool
evaluate_entries(Lane *lane, const Node *node, const Vector *entries, uint32_t count, Arena *arena,
				 Vector *out, Error *err)
{
	SCOPED(frame_close)
	Frame frame = {.lane = lane, .arena = &lane->entries, .rows = count, .entries = entries};
	Vector value;

	arena_reset(&lane->entries);
	TRY(frame_evaluate(&frame, node, &value, err));
	return vector_copy(&value, count, arena, out, err);
}

static uint32_t
part_size(uint32_t entries, uint32_t part)
{
	return (uint64_t) part * BATCH_ROWS < entries ? MIN(entries - part * BATCH_ROWS, BATCH_ROWS)
												  : 1;
}

static bool
join_parts(DictionaryResults *results, DataType type, Vector *parts, uint32_t part_count,
		   uint32_t entries, Error *err)
{
	Vector *values = &results->values;
	size_t first = 0;
	size_t width;

	*values = merge_shape(parts, part_count, type);
	width = layout_width(values->layout);
	TRY(values->values = arena_alloc(&results->arena, results->size * width, err));
	for (uint32_t i = 0; i < part_count; i++)
	{
		uint32_t count = part_size(entries, i);
		Vector part = merge_conform(&parts[i], values, count, &results->arena);

		memcpy((char *) values->values + first * width, part.values, count * width);
		if (part.nulls && !values->nulls)
		{
			TRY(values->nulls = arena_alloc(&results->arena, results->size, err));
			memset(values->nulls, 0, results->size);
		}
		if (part.nulls)
			memcpy(values->nulls + first, part.nulls, count);
		first += count;
	}
	return true;
}

static bool
evaluate_all(Lane *lane, const Node *node, const Vector *column, DictionaryResults *results,
			 Error *err)
{
	Vector entries = {.form = VECTOR_FLAT,
					  .layout = column->layout,
					  .scale = column->scale,
					  .magnitude_bits = column->magnitude_bits,
					  .values = column->values};
	uint32_t size = column->dictionary_size;
	uint32_t count = (size + BATCH_ROWS - 1) / BATCH_ROWS;
	Vector *parts;

	arena_reset(&results->arena);
	TRY(parts = arena_alloc(&results->arena, (count + 1) * sizeof *parts, err));
	for (uint32_t i = 0; i < count; i++)
	{
		Vector slice = vector_slice(&entries, i * BATCH_ROWS);

		TRY(evaluate_entries(lane, node, &slice, part_size(size, i), &results->arena, &parts[i],
							 err));
	}
	if (!node->strict)
	{
		entries.values = ARENA_NEW(&results->arena, Cell, 1);
		vector_set_null(&entries, 0, 1, &results->arena);
		TRY(evaluate_entries(lane, node, &entries, 1, &results->arena, &parts[count++], err));
	}
	results->size = size + !node->strict;
	results->id = column->dictionary_id ? vector_new_dictionary_id() : 0;
	if (count > 1)
		return join_parts(results, node->type, parts, count, size, err);
	results->values = parts[0];
	return true;
}

/*
 * Waiting until as many rows have come as the dictionary has entries bounds
 * the loss where few more follow.
 */
static bool
pays(const Lane *lane, const DictionaryResults *results, const Node *node, const Vector *column)
{
	if (lane->row_bytes > LONG_RESULT_BYTES &&
		lane->row_bytes * column->dictionary_size > MOST_LONG_RESULTS_BYTES)
		return false;
	if (column->dictionary_id == 0)
		return column->dictionary_size <= results->rows_seen / 2;
	return column->dictionary_size <=
		   results->rows_seen * (node->costly ? COSTLY_ENTRIES_PER_ROW : 1);
}

static Vector
look_up(const DictionaryResults *results, const Node *node, const Vector *column, Frame *frame)
{
	Vector out = results->values;
	uint8_t *nulls;

	out.form = VECTOR_DICTIONARY;
	out.codes = column->codes;
	out.dictionary_size = results->size;
	out.dictionary_id = results->id;
	out.nulls = node->strict ? column->nulls : NULL;
	if (column->nulls && !node->strict)
	{
		uint32_t null_code = results->size - 1;

		out.codes = ARENA_NEW(frame->arena, uint32_t, frame->rows);
		memcpy(out.codes, column->codes, frame->rows * sizeof *out.codes);
		mask_kernels()->blend(column->nulls, &null_code, true, sizeof null_code, frame->rows,
							  out.codes);
	}
	if (!results->values.nulls)
		return out;
	nulls = ARENA_NEW(frame->arena, uint8_t, frame->rows);
	vector_kernels()->gather(results->values.nulls, 1, out.codes, frame->rows, nulls);
	if (out.nulls)
		mask_kernels()->either(nulls, out.nulls, frame->rows, nulls);
	out.nulls = nulls;
	return out;
}

static const Node *
column_node(const Node *node)
{
	while (node->kind != DRILL__EXPR_KIND__COLUMN)
	{
		const Node *const *arg = node->args;

		while ((*arg)->column == NODE_NO_COLUMN)
			arg++;
		node = *arg;
	}
	return node;
}

bool
dictionary_evaluate(Frame *frame, const Node *node, Vector *out)
{
	Lane *lane = frame->lane;
	NodeState *state = &lane->nodes[node->number];
	DictionaryResults *results;
	Vector column;
	Error ignored;

	if (frame->entries || frame->columns[node->column].form != VECTOR_DICTIONARY ||
		!frame_evaluate(frame, column_node(node), &column, &ignored))
		return false;
	if (!state->dictionary)
	{
		state->dictionary = ARENA_NEW(&lane->kept, DictionaryResults, 1);
		*state->dictionary = (DictionaryResults){.arena = {.memory = lane->memory}};
	}
	results = state->dictionary;

	/* Values handed out earlier in this call must stay, so a nameless dictionary lasts for it. */
	if (results->source_id != (column.dictionary_id ? column.dictionary_id : ~lane->calls))
		*results = (DictionaryResults){.source_id = column.dictionary_id ? column.dictionary_id
																		 : ~lane->calls,
									   .arena = results->arena};
	results->rows_seen += frame->rows;
	if (results->state == RESULTS_PENDING && pays(lane, results, node, &column))
		results->state =
			evaluate_all(lane, node, &column, results, &ignored) ? RESULTS_READY : RESULTS_FAILED;
	if (results->state != RESULTS_READY)
		return false;
	*out = look_up(results, node, &column, frame);
	return true;
}

/*
 * branch.c
 *		The nodes that do not need every argument for every row.
 */
#include "expr/evaluate/branch.h"

#include "expr/mask_kernels.h"
#include "expr/merge.h"
#include "vector/vector_kernels.h"

/* Picking rows out costs about as much as a cheap test of this many times as many. */
#define CHEAP_ROWS_PER_PICK 8

/* Some of a frame's rows. */
typedef struct RowSet
{
	uint8_t *mask;
	uint32_t count;
} RowSet;

static RowSet
all_rows(const Frame *frame)
{
	return (RowSet){memset(arena_take(frame->arena, frame->rows), 1, frame->rows), frame->rows};
}

static uint32_t *
list_rows(const Frame *frame, const RowSet *set)
{
	uint32_t *picks = ARENA_NEW(frame->arena, uint32_t, set->count + SELECT_SLACK);

	vector_kernels()->select(set->mask, frame->rows, picks);
	return picks;
}

static bool
should_narrow(const Frame *frame, const Node *node, uint32_t wanted)
{
	if (wanted == frame->rows || node->column == NODE_NO_COLUMN ||
		node->kind == DRILL__EXPR_KIND__COLUMN)
		return false;
	if (node->can_fail)
		return true;
	if (node->costly)
		return frame->rows - wanted > frame->rows / CHEAP_ROWS_PER_PICK;
	return wanted < frame->rows / CHEAP_ROWS_PER_PICK;
}

/* Gives a value for each of the frame's rows; those outside the set may mean nothing. */
static bool
evaluate_for(Frame *frame, const Node *node, const RowSet *set, Vector *out, Error *err)
{
	if (should_narrow(frame, node, set->count))
	{
		const uint32_t *picks = list_rows(frame, set);
		SCOPED(frame_close) Frame narrow = frame_narrow(frame, picks, set->count);

		TRY(frame_evaluate_plain(&narrow, node, out, err));
		*out = merge_spread(out, picks, set->count, frame->rows, frame->arena);
		return true;
	}
	return frame_evaluate_plain(frame, node, out, err);
}

static bool
test_for(Frame *frame, const Node *node, const RowSet *set, Vector *out, Error *err)
{
	TRY(evaluate_for(frame, node, set, out, err));
	if (out->form != VECTOR_FLAT)
		*out = vector_flatten(out, frame->rows, frame->arena);
	return true;
}

bool
branch_logic(Frame *frame, const Node *node, Vector *out, Error *err)
{
	const MaskKernels *masks = mask_kernels();
	bool is_or = node->kind == DRILL__EXPR_KIND__OR;
	RowSet open = all_rows(frame);
	uint8_t *unknown = NULL;

	for (uint32_t i = 0; i < node->arg_count && open.count > 0; i++)
	{
		Vector test;

		TRY(test_for(frame, node->args[i], &open, &test, err));
		open.count = masks->keep(open.mask, test.values, !is_or, test.nulls, true, frame->rows);
		if (!test.nulls)
			continue;
		if (!unknown)
			unknown = memset(arena_take(frame->arena, frame->rows), 0, frame->rows);
		masks->either(unknown, test.nulls, frame->rows, unknown);
	}
	if (unknown && masks->keep(unknown, open.mask, true, NULL, false, frame->rows) == 0)
		unknown = NULL;
	if (is_or)
		masks->invert(open.mask, frame->rows, open.mask);
	*out = (Vector){.layout = LAYOUT_BOOL, .values = open.mask, .nulls = unknown};
	return true;
}

/* Moves to *taken the open rows for which test is as wanted, and not NULL. */
static void
take_rows(const Frame *frame, RowSet *open, const uint8_t *test, bool wanted, const uint8_t *nulls,
		  RowSet *taken)
{
	taken->mask = memcpy(arena_take(frame->arena, frame->rows), open->mask, frame->rows);
	taken->count = mask_kernels()->keep(taken->mask, test, wanted, nulls, false, frame->rows);
	if (taken->count > 0)
		open->count =
			mask_kernels()->keep(open->mask, taken->mask, false, NULL, false, frame->rows);
}

static void
take_the_rest(RowSet *open, RowSet *taken)
{
	*taken = *open;
	open->count = 0;
}

/* In both of these, *value is set only if rows are taken. */
static bool
try_when(Frame *frame, const Node *node, uint32_t arg, RowSet *open, RowSet *taken, Vector *value,
		 Error *err)
{
	Vector test;

	if (arg + 1 == node->arg_count)
	{
		take_the_rest(open, taken);
		return evaluate_for(frame, node->args[arg], taken, value, err);
	}
	TRY(test_for(frame, node->args[arg], open, &test, err));
	take_rows(frame, open, test.values, true, test.nulls, taken);
	return taken->count == 0 || evaluate_for(frame, node->args[arg + 1], taken, value, err);
}

static bool
try_not_null(Frame *frame, const Node *node, uint32_t arg, RowSet *open, RowSet *taken,
			 Vector *value, Error *err)
{
	bool is_constant;

	TRY(evaluate_for(frame, node->args[arg], open, value, err));
	is_constant = value->form == VECTOR_CONSTANT;
	if (arg + 1 == node->arg_count || !value->nulls || (is_constant && !value->nulls[0]))
		take_the_rest(open, taken);
	else if (is_constant)
		taken->count = 0;
	else
		take_rows(frame, open, value->nulls, false, NULL, taken);
	return true;
}

bool
branch_choose(Frame *frame, const Node *node, Vector *out, Error *err)
{
	bool is_case = node->kind == DRILL__EXPR_KIND__CASE;
	Vector *values = ARENA_NEW(frame->arena, Vector, node->arg_count);
	const uint8_t **masks = ARENA_NEW(frame->arena, const uint8_t *, node->arg_count);
	RowSet open = all_rows(frame);
	uint32_t count = 0;

	for (uint32_t arg = 0; open.count > 0; arg += is_case ? 2 : 1)
	{
		RowSet taken;

		if (is_case)
			TRY(try_when(frame, node, arg, &open, &taken, &values[count], err));
		else
			TRY(try_not_null(frame, node, arg, &open, &taken, &values[count], err));
		if (taken.count > 0)
			masks[count++] = taken.mask;
	}
	*out = merge_vectors(values, masks, count, node->type, frame->rows, frame->arena);
	return true;
}

/* The set's rows, as the outermost frame numbers them. */
static const uint32_t *
list_batch_rows(const Frame *frame, const RowSet *set)
{
	uint32_t *picks = list_rows(frame, set);
	uint32_t *rows;

	if (!frame->picks)
		return picks;
	rows = ARENA_NEW(frame->arena, uint32_t, set->count + SELECT_SLACK);
	vector_kernels()->gather(frame->picks, sizeof *rows, picks, set->count, rows);
	return rows;
}

bool
branch_select(Frame *frame, const Node *node, const uint32_t **rows, uint32_t *count, Error *err)
{
	SCOPED(frame_close) Frame narrow = {0};
	Frame *current = frame;
	RowSet open = all_rows(frame);

	for (uint32_t i = 0; i < node->arg_count && open.count > 0; i++)
	{
		Vector test;

		if (should_narrow(current, node->args[i], open.count))
		{
			const uint32_t *picks = list_batch_rows(current, &open);

			frame_close(&narrow);
			narrow = frame_narrow(frame, picks, open.count);
			current = &narrow;
			memset(open.mask, 1, open.count);
		}
		TRY(test_for(current, node->args[i], &open, &test, err));
		open.count =
			mask_kernels()->keep(open.mask, test.values, true, test.nulls, false, current->rows);
	}
	*rows = list_batch_rows(current, &open);
	*count = open.count;
	return true;
}

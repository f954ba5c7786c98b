/*
 * frame.c
 *		Evaluates nodes over a set of rows.
 */
#include "expr/evaluate/frame.h"

#include "expr/evaluate/branch.h"
#include "expr/evaluate/dictionary.h"
#include "expr/evaluate/lookup_kernels.h"
#include "vector/vector_kernels.h"

/* A node's value in one frame. */
typedef struct Known
{
	const Frame *frame;
	NodeState *state;
	Vector value;
	Vector plain; /* of a dictionary vector, once it has been needed */
	struct Known *outer;
	struct Known *next_in_frame;
} Known;

Frame
frame_narrow(Frame *parent, const uint32_t *picks, uint32_t count)
{
	return (Frame){.lane = parent->lane,
				   .arena = parent->arena,
				   .rows = count,
				   .columns = parent->columns,
				   .entries = parent->entries,
				   .parent = parent,
				   .picks = picks};
}

void
frame_close(Frame *frame)
{
	for (; frame->known; frame->known = frame->known->next_in_frame)
		frame->known->state->known = frame->known->outer;
}

static Known *
remember(Frame *frame, NodeState *state, Vector value)
{
	Known *known = ARENA_NEW(frame->arena, Known, 1);

	*known = (Known){frame, state, value, {0}, state->known, frame->known};
	return frame->known = state->known = known;
}

/* A null pointer if neither this frame nor one around it has the value. */
static Known *
recall(Frame *frame, NodeState *state)
{
	Known *outer;

	if (!frame || !state->known)
		return NULL;
	if (state->known->frame == frame)
		return state->known;
	TRY(outer = recall(frame->parent, state));
	return remember(frame, state,
					vector_gather(&outer->value, frame->picks, frame->rows, frame->arena));
}

Vector
frame_column(Frame *frame, uint32_t column)
{
	Vector outer;

	if (!frame->parent)
		return frame->entries ? *frame->entries : frame->columns[column];
	outer = frame_column(frame->parent, column);
	return vector_gather(&outer, frame->picks, frame->rows, frame->arena);
}

/* Literals are filled in once, which matters for IN lists of thousands. */
static void
prepare_args(Lane *lane, const Node *node, NodeState *state)
{
	state->args = ARENA_NEW(&lane->kept, Vector, node->arg_count);
	for (uint32_t i = 0; i < node->arg_count; i++)
		if (node->args[i]->kind == DRILL__EXPR_KIND__CONSTANT)
			state->args[i] = node->args[i]->constant;
		else
			state->changing_args = i + 1;
}

static bool
tests_for_null(const Node *node)
{
	return node->kind == DRILL__EXPR_KIND__CALL &&
		   (node->index == FN_IS_NULL || node->index == FN_IS_NOT_NULL);
}

static bool
evaluate_call(Frame *frame, const Node *node, Vector *out, Error *err)
{
	Lane *lane = frame->lane;
	NodeState *state = &lane->nodes[node->number];
	Call call;
	bool succeeded;

	if (!state->args)
		prepare_args(lane, node, state);
	for (uint32_t i = 0; i < state->changing_args; i++)
		if (tests_for_null(node))
			TRY(frame_evaluate(frame, node->args[i], &state->args[i], err));
		else
			TRY(frame_evaluate_plain(frame, node->args[i], &state->args[i], err));

	call = (Call){.rows = frame->rows,
				  .arg_count = node->arg_count,
				  .args = state->args,
				  .arg_types = node->arg_types,
				  .type = node->type,
				  .collation = node->collation,
				  .environment = lane->environment,
				  .arena = frame->arena,
				  .state = state->call_state,
				  .memory = lane->memory};
	succeeded = call_run(node->index, &call, out, err);
	state->call_state = call.state;
	return succeeded;
}

static bool
compute(Frame *frame, const Node *node, Vector *out, Error *err)
{
	switch (node->kind)
	{
		case DRILL__EXPR_KIND__COLUMN:
			*out = frame_column(frame, node->index);
			return true;
		case DRILL__EXPR_KIND__CALL:
			return evaluate_call(frame, node, out, err);
		case DRILL__EXPR_KIND__AND:
		case DRILL__EXPR_KIND__OR:
			return branch_logic(frame, node, out, err);
		default:
			return branch_choose(frame, node, out, err);
	}
}

/* A constant is folded when a row first needs it, so one that no row needs raises no error. */
static bool
fold(Frame *frame, const Node *node, Vector *out, Error *err)
{
	Lane *lane = frame->lane;
	Vector *folded = &lane->nodes[node->number].folded;

	if (!folded->values)
	{
		SCOPED(frame_close)
		Frame single = {lane, frame->arena, .rows = 1, frame->columns, frame->entries};

		TRY(compute(&single, node, out, err));
		TRY(vector_copy(out, 1, &lane->kept, folded, err));
		folded->form = VECTOR_CONSTANT;
	}
	*out = *folded;
	return true;
}

static bool
is_null_test_of_column(const Node *node)
{
	return tests_for_null(node) && node->args[0]->kind == DRILL__EXPR_KIND__COLUMN;
}

static Known *
know(Frame *frame, const Node *node, Error *err)
{
	NodeState *state = &frame->lane->nodes[node->number];
	Known *known = recall(frame, state);
	Vector value;

	if (known)
		return known;
	if (node->column < 0 || node->kind == DRILL__EXPR_KIND__COLUMN ||
		is_null_test_of_column(node) || !dictionary_evaluate(frame, node, &value))
		TRY(compute(frame, node, &value, err));
	return remember(frame, state, value);
}

bool
frame_evaluate(Frame *frame, const Node *node, Vector *out, Error *err)
{
	const Known *known;

	if (node->kind == DRILL__EXPR_KIND__CONSTANT)
	{
		*out = node->constant;
		return true;
	}
	if (node->column == NODE_NO_COLUMN)
		return fold(frame, node, out, err);
	TRY(known = know(frame, node, err));
	*out = known->value;
	return true;
}

static Vector
flatten_dictionary(const Vector *vector, uint32_t rows, Arena *arena)
{
	size_t width = layout_width(vector->layout);
	char *values = arena_take(arena, rows * width);
	uint32_t done = lookup_kernels()->look_up(vector, rows, values);

	vector_kernels()->gather(vector->values, width, vector->codes + done, rows - done,
							 values + done * width);
	return (Vector){VECTOR_FLAT, vector->layout,		vector->scale, vector->magnitude_bits,
					values,		 .nulls = vector->nulls};
}

bool
frame_evaluate_plain(Frame *frame, const Node *node, Vector *out, Error *err)
{
	Known *known;

	TRY(frame_evaluate(frame, node, out, err));
	if (out->form != VECTOR_DICTIONARY)
		return true;
	known = frame->lane->nodes[node->number].known;
	if (!known->plain.values)
		known->plain = flatten_dictionary(out, frame->rows, frame->arena);
	*out = known->plain;
	return true;
}

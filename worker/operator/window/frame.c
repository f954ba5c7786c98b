/*
 * frame.c
 *		Frames in ROWS and GROUPS, and exclusion.  range_edge.c has RANGE's offsets.
 */
#include "operator/window/frame.h"

#include "operator/window/range_edge.h"

static bool
edge_has_offset(const FrameEdge *edge)
{
	return edge->kind == DRILL__FRAME_EDGE_KIND__PRECEDING ||
		   edge->kind == DRILL__FRAME_EDGE_KIND__FOLLOWING;
}

static bool
decode_edge(const Frame *frame, const Drill__FrameEdge *message, bool is_end, FrameEdge *out,
			Error *err)
{
	const Drill__Expr *offset = message->offset;

	*out = (FrameEdge){.kind = message->kind, .is_end = is_end};
	if ((unsigned) message->kind > DRILL__FRAME_EDGE_KIND__FOLLOWING)
		return error_bad_plan(err, "unknown edge of a frame");
	if (!edge_has_offset(out))
		return true;
	if (!offset || offset->kind != DRILL__EXPR_KIND__CONSTANT ||
		!type_decode(offset->type, &out->offset_type) ||
		(offset->has_value &&
		 !cell_from_bytes(offset->value, type_layout(out->offset_type), &out->offset)))
		return error_bad_plan(err, "a frame's offset is no constant");
	out->offset_is_null = !offset->has_value;
	if (type_is_integer(out->offset_type) && out->offset_type.id != TYPE_INT8)
		out->offset.int64 = out->offset.int32;

	if (frame->unit == DRILL__FRAME_UNIT__RANGE
			? !frame->key || !range_edge_accepts(frame->key_type, out->offset_type)
			: !type_is_integer(out->offset_type))
		return error_bad_plan(err, "a frame's offset has the wrong type");
	return true;
}

bool
frame_decode(const Operator *owner, const SortKey *order, Frame *out, Error *err)
{
	const Drill__Window *plan = owner->plan->window;

	if ((unsigned) plan->unit > DRILL__FRAME_UNIT__GROUPS ||
		(unsigned) plan->exclusion > DRILL__FRAME_EXCLUSION__TIES)
		return error_bad_plan(err, "unknown kind of frame");
	*out = (Frame){.unit = plan->unit, .exclusion = plan->exclusion};
	if (plan->n_order == 1)
	{
		out->key = order;
		out->key_type = owner->inputs[0]->types[order->column];
	}
	TRY(decode_edge(out, plan->start, false, &out->edges[0], err));
	return decode_edge(out, plan->end, true, &out->edges[1], err);
}

bool
frame_check_offsets(const Frame *frame, Error *err)
{
	for (const FrameEdge *edge = frame->edges; edge < frame->edges + 2; edge++)
	{
		const char *which = edge->is_end ? "ending" : "starting";

		if (edge->offset_is_null)
			return error_set(err, ERROR_NULL_NOT_ALLOWED, "frame %s offset must not be null",
							 which);
		if (edge_has_offset(edge) && frame->unit != DRILL__FRAME_UNIT__RANGE &&
			edge->offset.int64 < 0)
			return error_set(err, ERROR_BAD_FRAME_OFFSET, "frame %s offset must not be negative",
							 which);
	}
	return true;
}

/* How many rows or groups the edge lies past the current one's start. */
static int64_t
edge_distance(const FrameEdge *edge)
{
	int64_t offset = edge_has_offset(edge) ? MIN(edge->offset.int64, TABLE_MOST_ROWS) : 0;

	return (edge->kind == DRILL__FRAME_EDGE_KIND__PRECEDING ? -offset : offset) + edge->is_end;
}

bool
frame_is_at_most(const Frame *frame, int64_t rows)
{
	const FrameEdge *edges = frame->edges;

	return frame->unit == DRILL__FRAME_UNIT__ROWS &&
		   edges[0].kind != DRILL__FRAME_EDGE_KIND__UNBOUNDED &&
		   edges[1].kind != DRILL__FRAME_EDGE_KIND__UNBOUNDED &&
		   edge_distance(&edges[1]) - edge_distance(&edges[0]) <= rows;
}

int
frame_part_count(const Frame *frame)
{
	if (frame->exclusion == DRILL__FRAME_EXCLUSION__NO_OTHERS)
		return 1;
	return frame->exclusion == DRILL__FRAME_EXCLUSION__TIES ? 3 : 2;
}

static uint32_t
clamp(int64_t value, uint32_t least, uint32_t greatest)
{
	return (uint32_t) MAX(MIN(value, (int64_t) greatest), (int64_t) least);
}

static bool
count_groups(const FrameEdge *edge, Stretch *stretch, EdgeCursor *kept, uint32_t *out, Error *err)
{
	const uint32_t *ends = stretch_partitions(stretch)->ends;
	int64_t distance = edge_distance(edge);
	EdgeCursor cursor = *kept;

	for (uint32_t i = 0; i < stretch->count; i++)
	{
		cursor.row_groups += stretch->breaks[i] == BREAK_ORDER;
		if (stretch->breaks[i] == BREAK_GROUP)
			cursor = (EdgeCursor){.position = stretch->first + i};
		for (; cursor.groups < cursor.row_groups + distance && cursor.position < ends[i];
			 cursor.groups++)
		{
			cursor.position++;
			TRY(run_find_break(stretch->run, BREAK_ORDER, &cursor.position, err));
		}
		out[i] = cursor.position;
	}
	*kept = cursor;
	return true;
}

static bool
find_edge(const Frame *frame, const FrameEdge *edge, FrameCursor *cursor, Stretch *stretch,
		  uint32_t **out, Error *err)
{
	const Spans *spans = stretch_partitions(stretch);
	bool in_rows = frame->unit == DRILL__FRAME_UNIT__ROWS;

	if (edge->kind == DRILL__FRAME_EDGE_KIND__UNBOUNDED || (!edge_has_offset(edge) && !in_rows))
	{
		if (edge->kind != DRILL__FRAME_EDGE_KIND__UNBOUNDED)
			spans = stretch_peers(stretch);
		*out = edge->is_end ? spans->ends : spans->starts;
		return true;
	}

	*out = ARENA_NEW(stretch->arena, uint32_t, stretch->count);
	if (frame->unit == DRILL__FRAME_UNIT__RANGE)
		return range_edge_find(frame, edge, stretch, &cursor->edges[edge->is_end].position, *out,
							   err);
	if (!in_rows)
		return count_groups(edge, stretch, &cursor->edges[edge->is_end], *out, err);
	for (int64_t i = 0, base = stretch->first + edge_distance(edge); i < stretch->count; i++)
		(*out)[i] = clamp(base + i, spans->starts[i], spans->ends[i]);
	return true;
}

/* What is left of each span between two more bounds, either of which may be a null pointer. */
static Spans
narrow_spans(const Stretch *stretch, Spans spans, const uint32_t *starts, const uint32_t *ends)
{
	Spans out = {ARENA_NEW(stretch->arena, uint32_t, stretch->count),
				 ARENA_NEW(stretch->arena, uint32_t, stretch->count)};

	for (uint32_t i = 0; i < stretch->count; i++)
	{
		out.starts[i] = MAX(spans.starts[i], starts ? starts[i] : 0);
		out.ends[i] = MIN(spans.ends[i], ends ? ends[i] : UINT32_MAX);
	}
	return out;
}

static void
exclude_rows(const Frame *frame, Stretch *stretch)
{
	uint32_t *positions = ARENA_NEW(stretch->arena, uint32_t, stretch->count + 1);
	Spans own = {positions, positions + 1};
	Spans excluded =
		frame->exclusion == DRILL__FRAME_EXCLUSION__SELF ? own : *stretch_peers(stretch);
	Spans whole = stretch->frames[0];
	Spans *part = stretch->frames;

	for (uint32_t i = 0; i <= stretch->count; i++)
		positions[i] = stretch->first + i;
	*part++ = narrow_spans(stretch, whole, NULL, excluded.starts);
	if (frame->exclusion == DRILL__FRAME_EXCLUSION__TIES)
		*part++ = narrow_spans(stretch, whole, own.starts, own.ends);
	*part = narrow_spans(stretch, whole, excluded.ends, NULL);
}

bool
frame_find(const Frame *frame, FrameCursor *cursor, Stretch *stretch, Error *err)
{
	TRY(find_edge(frame, &frame->edges[0], cursor, stretch, &stretch->frames[0].starts, err));
	TRY(find_edge(frame, &frame->edges[1], cursor, stretch, &stretch->frames[0].ends, err));
	if (frame->exclusion != DRILL__FRAME_EXCLUSION__NO_OTHERS)
		exclude_rows(frame, stretch);
	return true;
}

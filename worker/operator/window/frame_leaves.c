/*
 * frame_leaves.c
 *		Merges the starts and the ends of frames into one list of cuts.
 */
#include "operator/window/frame_leaves.h"

/* Where frames are so close, a leaf for each row costs less than finding the cuts. */
#define MOST_ROWS_PER_FRAME 2

/* As with most ROWS frames and unique keys, each row has a frame of its own, and none is empty. */
static bool
frames_all_differ(const Frame *frame, const Stretch *stretch)
{
	const Spans spans = stretch->frames[0];

	if (frame_part_count(frame) > 1 || spans.starts[0] >= spans.ends[0])
		return false;
	for (size_t i = 1, end = stretch->count; i < end; i++)
		if (spans.starts[i] >= spans.ends[i] ||
			(spans.ends[i] == spans.ends[i - 1] && spans.starts[i] == spans.starts[i - 1]))
			return false;
	return true;
}

/* Lists the rows whose frame may differ from the one before, and gives each row its place in that list. */
static uint32_t
list_new_frames(const Frame *frame, const Stretch *stretch, uint32_t *restrict rows,
				uint32_t *restrict places)
{
	const Spans spans = stretch->frames[0];
	bool excludes = frame_part_count(frame) > 1;
	uint32_t count = 1;

	rows[0] = places[0] = 0;
	for (uint32_t i = 1, end = stretch->count; i < end; i++)
	{
		rows[count] = i;
		count += excludes | (spans.starts[i] != spans.starts[i - 1]) |
				 (spans.ends[i] != spans.ends[i - 1]);
		places[i] = count - 1;
	}
	return count;
}

/* Their spans are still positions. */
static Leaves
list_frames_with_rows(Spans all, const uint32_t *rows, uint32_t count, Arena *arena)
{
	uint32_t *restrict frames = ARENA_NEW(arena, uint32_t, count);
	uint32_t *restrict starts = ARENA_NEW(arena, uint32_t, count);
	uint32_t *restrict ends = ARENA_NEW(arena, uint32_t, count);
	uint32_t listed = 0;

	for (uint32_t i = 0; i < count; i++)
	{
		uint32_t start = starts[listed] = all.starts[rows[i]];
		uint32_t end = ends[listed] = all.ends[rows[i]];

		frames[listed] = i;
		listed += start < end;
	}
	return (Leaves){.frame_count = listed, .frames = frames, .spans = {starts, ends}};
}

static Leaves
list_all_frames(Spans all, uint32_t count, Arena *arena)
{
	size_t bytes = count * sizeof(uint32_t);
	uint32_t *frames = arena_take(arena, bytes);

	for (uint32_t i = 0; i < count; i++)
		frames[i] = i;
	return (Leaves){.frame_count = count,
					.frames = frames,
					.spans = {memcpy(arena_take(arena, bytes), all.starts, bytes),
							  memcpy(arena_take(arena, bytes), all.ends, bytes)}};
}

static void
cut_at_each_row(Leaves *leaves)
{
	uint32_t *restrict starts = leaves->spans.starts;
	uint32_t *restrict ends = leaves->spans.ends;

	for (uint32_t i = 0, first = leaves->first_position, count = leaves->frame_count; i < count;
		 i++)
	{
		starts[i] -= first;
		ends[i] -= first;
	}
	leaves->count = ends[leaves->frame_count - 1];
}

static void
cut_at_edges(Leaves *leaves, Arena *arena)
{
	size_t frames = leaves->frame_count;
	uint32_t *cuts = leaves->cuts = ARENA_NEW(arena, uint32_t, 2 * frames);
	uint8_t *is_needed = leaves->is_needed = ARENA_NEW(arena, uint8_t, 2 * frames);
	Spans spans = leaves->spans;
	uint32_t position = cuts[0] = leaves->first_position;
	uint32_t leaf = 0;

	for (size_t started = 0, ended = 0; ended < frames;)
	{
		bool starts = started < frames && spans.starts[started] <= spans.ends[ended];
		uint32_t *edge = starts ? &spans.starts[started++] : &spans.ends[ended++];

		leaf += *edge != position;
		cuts[leaf] = position = *edge;
		is_needed[leaf] = started > ended;
		*edge = leaf;
	}
	leaves->count = leaf;
}

static FrameLeaves
list_frames(const Frame *frame, const Stretch *stretch)
{
	Arena *arena = stretch->arena;
	FrameLeaves out = {.frame_count = stretch->count};
	uint32_t *rows;

	if (frames_all_differ(frame, stretch))
	{
		out.parts[0] = list_all_frames(stretch->frames[0], stretch->count, arena);
		out.frames = out.parts[0].frames;
		return out;
	}
	rows = ARENA_NEW(arena, uint32_t, stretch->count);
	out.frames = ARENA_NEW(arena, uint32_t, stretch->count);
	out.frame_count = list_new_frames(frame, stretch, rows, out.frames);
	for (int part = 0; part < frame_part_count(frame); part++)
		out.parts[part] =
			list_frames_with_rows(stretch->frames[part], rows, out.frame_count, arena);
	return out;
}

FrameLeaves
frame_leaves_cut(const Frame *frame, const Stretch *stretch)
{
	FrameLeaves out = list_frames(frame, stretch);

	for (int part = 0; part < frame_part_count(frame); part++)
	{
		Leaves *leaves = &out.parts[part];
		uint32_t span;

		if (leaves->frame_count == 0)
			continue;
		leaves->first_position = leaves->spans.starts[0];
		span = leaves->spans.ends[leaves->frame_count - 1] - leaves->first_position;
		if (span <= leaves->frame_count * MOST_ROWS_PER_FRAME ||
			frame_is_at_most(frame, SHORT_FRAME_ROWS))
			cut_at_each_row(leaves);
		else
			cut_at_edges(leaves, stretch->arena);
	}
	return out;
}

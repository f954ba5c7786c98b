/*
 * compact.c
 *		Joins a column's short segments, such as a text format's windows give.
 */
#include "format/cache/compact.h"

#define SHORT_ROWS (BATCH_ROWS / 4)

/* With more, segments are short because their values are long. */
#define MOST_BYTES_PER_ROW 512

/* A file's own dictionary would be lost. */
bool
column_is_worth_compacting(const ColumnBuilder *column)
{
	size_t segments = 0;
	size_t rows = 0;
	size_t bytes = memory_used(column->memory);

	for (const Segment *segment = column->first; segment; segment = segment->next)
	{
		segments++;
		rows += segment->rows;
		bytes += segment->vector.form == VECTOR_CONSTANT ? segment->bytes * segment->rows : 0;
	}
	return segments > 1 && rows / segments < SHORT_ROWS && !column->given_dictionary_id &&
		   bytes / rows < MOST_BYTES_PER_ROW;
}

static bool
may_join(const Vector *a, const Vector *b)
{
	return a->layout == b->layout && a->scale == b->scale;
}

/* Joins as many segments as fit from *next on, and moves that past them.  Returns their rows. */
static uint32_t
join_segments(const Segment **next, Arena *arena, Vector *out)
{
	const Segment *segment = *next;
	size_t width = layout_width(segment->vector.layout);
	uint32_t rows = 0;

	*out = (Vector){.layout = segment->vector.layout,
					.scale = segment->vector.scale,
					.values = arena_take(arena, BATCH_ROWS * width),
					.nulls = memset(arena_take(arena, BATCH_ROWS), 0, BATCH_ROWS)};
	for (; segment && rows + segment->rows <= BATCH_ROWS && may_join(out, &segment->vector);
		 segment = segment->next)
	{
		Vector stored = segment_read(segment, 0, NULL, segment->rows, arena);
		Vector flat = vector_flatten(&stored, segment->rows, arena);

		memcpy((char *) out->values + rows * width, flat.values, segment->rows * width);
		if (flat.nulls)
			memcpy(out->nulls + rows, flat.nulls, segment->rows);
		rows += segment->rows;
	}
	*next = segment;
	return rows;
}

bool
column_compact(const ColumnBuilder *column, ColumnBuilder *out, Arena *scratch, Error *err)
{
	for (const Segment *segment = column->first; segment;)
	{
		Vector joined;
		uint32_t rows;

		arena_reset(scratch);
		rows = join_segments(&segment, scratch, &joined);
		TRY(column_append(out, &joined, rows, scratch, err));
	}
	return true;
}

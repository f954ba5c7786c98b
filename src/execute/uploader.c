/*
 * uploader.c
 *		Turns the rows of a plan that the backend runs into batches for the workers.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/memutils.h"

#include "execute/uploader.h"
#include "plan/datum.h"
#include "proto/decimal.h"
#include "translate/walk.h"

/* A batch ends early when its strings come to this much. */
#define BATCH_STRING_BYTES (1 << 20)

struct Uploader
{
	PlanState *plan;
	MemoryContext batch_memory;
	int64 rows;
	bool has_ended;
};

Uploader *
uploader_create(PlanState *plan)
{
	Uploader *uploader = palloc0(sizeof(Uploader));

	uploader->plan = plan;
	uploader->batch_memory =
		AllocSetContextCreate(CurrentMemoryContext, "drill upload", ALLOCSET_DEFAULT_SIZES);
	return uploader;
}

void
uploader_rescan(Uploader *uploader, Bitmapset *changed)
{
	if (changed)
		UpdateChangedParamSet(uploader->plan, changed);

	/* With changed parameters, the executor rescans it at its next row. */
	if (!uploader->plan->chgParam && (uploader->rows > 0 || uploader->has_ended))
		ExecReScan(uploader->plan);
	uploader->rows = 0;
	uploader->has_ended = false;
}

/* Returns the bytes that it copied out of the slot. */
static Size
store_value(TupleTableSlot *slot, int position, DataType type, Vector *vector, uint32 row)
{
	size_t width = layout_width(vector->layout);
	Cell cell;
	Size copied = 0;

	vector->nulls[row] = slot->tts_isnull[position];
	if (vector->nulls[row])
		return 0;
	if (!datum_to_cell(slot->tts_values[position],
					   TupleDescAttr(slot->tts_tupleDescriptor, position)->atttypid, type, &cell))
		elog(ERROR, "cannot upload a value as type %s", type_name(type.id));

	if (vector->layout == LAYOUT_STRING && cell.string.length > STRING_INLINE)
	{
		copied = cell.string.length;
		cell.string.pointer = memcpy(palloc(copied), cell.string.pointer, copied);
	}
	memcpy((char *) vector->values + row * width, &cell, width);
	return copied;
}

/* Workers are much faster on numerics that are scaled integers, as nearly all can be. */
static void
narrow_numerics(Vector *vector, uint32 rows)
{
	const StringView *texts = vector->values;
	int64 *values = palloc0(rows * sizeof(int64));
	int common_scale = -1;

	for (uint32 row = 0; row < rows; row++)
	{
		Int128 value;
		int scale;

		if (vector->nulls[row])
			continue;
		if (!decimal_parse(&texts[row], &value, &scale) ||
			(value < 0 ? -value : value) >= decimal_powers[INT64_DIGITS] ||
			(common_scale >= 0 && scale != common_scale))
			return;
		values[row] = (int64) value;
		common_scale = scale;
	}
	if (common_scale < 0)
		return;
	vector->layout = LAYOUT_INT64;
	vector->scale = (uint8) common_scale;
	vector->values = values;
}

/* Makes empty vectors, and returns the position in the plan's rows of each. */
static int *
begin_batch(const Rel *upload, Batch *out)
{
	int *positions = palloc(list_length(upload->output) * sizeof(int));

	*out = (Batch){.columns = palloc0(list_length(upload->output) * sizeof(Vector))};
	for_each_item (Column, column, upload->output)
	{
		Vector *vector = &out->columns[column_index];

		vector->layout = type_layout(column->type);
		vector->values = palloc0(BATCH_ROWS * layout_width(vector->layout));
		vector->nulls = palloc0(BATCH_ROWS);
		positions[column_index] =
			list_nth_int(upload->upload.positions, list_position(upload->defined, column));
	}
	return positions;
}

static void
finish_batch(const Rel *upload, Batch *batch)
{
	for_each_item (Column, column, upload->output)
	{
		Vector *vector = &batch->columns[column_index];

		if (column->type.id == TYPE_NUMERIC)
			narrow_numerics(vector, batch->rows);
		if (!memchr(vector->nulls, true, batch->rows))
			vector->nulls = NULL;
	}
}

bool
uploader_next(Uploader *uploader, const Rel *upload, Batch *out)
{
	MemoryContext caller;
	const int *positions;
	Size string_bytes = 0;

	MemoryContextReset(uploader->batch_memory);
	caller = MemoryContextSwitchTo(uploader->batch_memory);
	positions = begin_batch(upload, out);

	while (!uploader->has_ended && out->rows < BATCH_ROWS && string_bytes < BATCH_STRING_BYTES)
	{
		TupleTableSlot *slot;

		MemoryContextSwitchTo(uploader->plan->state->es_query_cxt);
		slot = ExecProcNode(uploader->plan);
		MemoryContextSwitchTo(uploader->batch_memory);
		uploader->has_ended = TupIsNull(slot);
		if (uploader->has_ended)
			break;

		slot_getallattrs(slot);
		for_each_item (Column, column, upload->output)
		{
			int i = column_index;

			if (positions[i] == UPLOAD_ROW_NUMBER)
				((int64 *) out->columns[i].values)[out->rows] = uploader->rows;
			else
				string_bytes +=
					store_value(slot, positions[i], column->type, &out->columns[i], out->rows);
		}
		out->rows++;
		uploader->rows++;
	}
	finish_batch(upload, out);
	MemoryContextSwitchTo(caller);
	return out->rows > 0;
}

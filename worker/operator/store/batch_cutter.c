/*
 * batch_cutter.c
 *		Halves a batch until its strings fit.
 */
#include "operator/store/batch_cutter.h"

#include "operator/store/lane_budget.h"
#include "operator/store/row_store.h"

#define SLICE_SHARE 8
#define LEAST_SLICE_BYTES ((size_t) 512 << 10)

void
batch_cutter_add(BatchCutter *cutter, const Operator *self, uint32_t column)
{
	const Operator *input = self->inputs[0];

	if (type_layout(input->types[column]) != LAYOUT_STRING)
		return;
	for (uint32_t i = 0; i < cutter->count; i++)
		if (cutter->columns[i] == column)
			return;
	if (!cutter->columns)
		cutter->columns = MEMORY_NEW(self->memory, uint32_t, input->width);
	cutter->columns[cutter->count++] = column;
}

BatchCutter
batch_cutter_create(const Operator *self, bool copies_all)
{
	BatchCutter cutter = {0};

	for (uint32_t i = 0; copies_all && i < self->inputs[0]->width; i++)
		batch_cutter_add(&cutter, self, i);
	return cutter;
}

static bool
fits(const BatchCutter *cutter, const Operator *self, const Batch *batch)
{
	size_t bytes = 0;

	for (uint32_t i = 0; i < cutter->count; i++)
		bytes += column_string_bytes(&batch->columns[cutter->columns[i]], batch->rows);
	return bytes <= LEAST_SLICE_BYTES || bytes <= lane_budget(self, self->lanes) / SLICE_SHARE;
}

bool
batch_cutter_feed(const BatchCutter *cutter, Operator *self, int lane, const Batch *batch,
				  BatchConsumer consume, Error *err)
{
	uint32_t half = batch->rows / 2;
	uint32_t width = self->inputs[0]->width;
	Vector *rest;

	if (half == 0 || fits(cutter, self, batch))
		return consume(self, lane, batch, err);
	TRY(fragment_check(self->fragment, err));
	TRY(batch_cutter_feed(cutter, self, lane, &(Batch){half, batch->columns}, consume, err));
	rest = MEMORY_NEW(self->memory, Vector, width);
	for (uint32_t i = 0; i < width; i++)
		rest[i] = vector_slice(&batch->columns[i], half);
	TRY(batch_cutter_feed(cutter, self, lane, &(Batch){batch->rows - half, rest}, consume, err));
	memory_free(rest);
	return true;
}

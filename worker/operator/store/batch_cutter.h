/*
 * batch_cutter.h
 *		Feeds a batch of long strings to an operator in slices, so that it can spill in between.
 */
#ifndef DRILL_BATCH_CUTTER_H
#define DRILL_BATCH_CUTTER_H

#include "operator/fragment.h"

typedef struct BatchCutter
{
	uint32_t *columns; /* of the first input, whose strings the operator copies */
	uint32_t count;
} BatchCutter;

/* One for no columns, or for all. */
BatchCutter batch_cutter_create(const Operator *self, bool copies_all);

/* A column that has no strings is left out. */
void batch_cutter_add(BatchCutter *cutter, const Operator *self, uint32_t column);

MUST_CHECK bool batch_cutter_feed(const BatchCutter *cutter, Operator *self, int lane,
								  const Batch *batch, BatchConsumer consume, Error *err);

#endif

/*
 * row_dealer.h
 *		Deals rows into parts on disk.
 *
 * A batch cut many ways is too small to write or to work on, so a dealer gathers
 * rows until it holds its quota.  Each thread has its own; they may share parts.
 */
#ifndef DRILL_ROW_DEALER_H
#define DRILL_ROW_DEALER_H

#include <stdatomic.h>

#include "operator/store/spill_run.h"
#include "operator/operator.h"

#define DEALER_MOST_PARTS 64

typedef struct SpilledPart
{
	SpillFile *file; /* of batches, as spill_run.h reads them */
	atomic_size_t rows;
	atomic_int holders;
} SpilledPart;

/* The caller is its one holder. */
SpilledPart *spilled_part_create(Memory *memory);
void spilled_part_release(SpilledPart *part);

typedef struct RowDealer RowDealer;

/* The most parts that the owner's dealers have room to gather rows for. */
uint32_t row_dealer_most_parts(const Operator *owner);

/* types and parts must outlive it. */
RowDealer *row_dealer_create(const Operator *owner, const DataType *types, uint32_t width,
							 SpilledPart *const *parts, uint32_t part_count);

/* places has the part of each row. */
MUST_CHECK bool row_dealer_add(RowDealer *dealer, const Batch *batch, const uint32_t *places,
							   Error *err);

/* Writes the rest, and frees the dealer. */
MUST_CHECK bool row_dealer_finish(RowDealer *dealer, Error *err);

#endif

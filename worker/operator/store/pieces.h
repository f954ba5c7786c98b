/*
 * pieces.h
 *		Shares a long loop over rows with the threads that are idle.
 */
#ifndef DRILL_PIECES_H
#define DRILL_PIECES_H

#include "operator/operator.h"

/* Enough work to be worth waking a thread for. */
#define PIECE_ROWS (8 * BATCH_ROWS)

typedef bool (*PieceBody)(void *argument, uint32_t first, uint32_t count, Error *err);

/*
 * Covers the rows with calls of at most BATCH_ROWS each, which start at
 * multiples of it.  Up to PIECE_ROWS, they all run in order on this thread.
 */
MUST_CHECK bool pieces_cover(const Operator *owner, uint32_t rows, PieceBody body, void *argument,
							 Error *err);

/* pool_for_each, which also stops when the owner's fragment is cancelled. */
MUST_CHECK bool pieces_run(const Operator *owner, size_t count,
						   bool (*body)(void *argument, size_t i, Error *err), void *argument,
						   Error *err);

/* Widen a bound that several pieces share. */
static inline void
pieces_lower(int64_t *shared, int64_t value)
{
	int64_t seen = __atomic_load_n(shared, __ATOMIC_RELAXED);

	while (value < seen && !__atomic_compare_exchange_n(shared, &seen, value, true,
														__ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
}

static inline void
pieces_raise(int64_t *shared, int64_t value)
{
	int64_t seen = __atomic_load_n(shared, __ATOMIC_RELAXED);

	while (value > seen && !__atomic_compare_exchange_n(shared, &seen, value, true,
														__ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
}

#endif

/*
 * budget.h
 *		Tells an operator when to spill.
 *
 * Nobody can take memory away from an operator, so each asks as it grows.  It
 * may have a part of what all others have left, in its query and in the worker,
 * and never all of it: a table that stays, as a join's does, leaves room for the
 * next operator, and those that grow at once end with equal shares.
 *
 * The functions cost a few loads, and are meant to be called once per batch.
 * An account stands for all of its lanes.
 */
#ifndef DRILL_BUDGET_H
#define DRILL_BUDGET_H

#include "base/memory.h"

/* No room is smaller, but an operator must get on with at least a batch whatever it is told. */
#define BUDGET_LEAST_ROOM ((size_t) 32 << 10)

/* Scans and exchanges need buffers that cannot spill, so no query fails while it has less. */
#define BUDGET_LEAST_LIMIT ((size_t) 32 << 20)

/* Sets a query's limit, at any time.  Its operators spill to keep within it. */
void budget_set(Memory *query, size_t limit);

/*
 * On how many of so many threads a query should run.  Each lane has buffers in
 * every operator that no spilling frees, so a small limit allows fewer.
 */
int budget_lanes(const Memory *query, int threads);

/*
 * The most that the account should hold at its peak, what it has now included.
 * MEMORY_UNLIMITED if its query may not spill.
 */
size_t budget_room(const Memory *memory);

/* The same for buffers that cannot spill, but that the account can do with fewer of. */
size_t budget_buffer_room(const Memory *memory);

/*
 * Whether the account should spill, given that it would need extra bytes beyond
 * what it has to finish in memory: to double a table, sort or index.  If not,
 * those are set aside for it until the next call, or memory_promise(memory, 0).
 */
bool budget_should_spill(Memory *memory, size_t extra);

#endif

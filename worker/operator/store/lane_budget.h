/*
 * lane_budget.h
 *		Shares an operator's room among lanes that each spill what they hold.
 */
#ifndef DRILL_LANE_BUDGET_H
#define DRILL_LANE_BUDGET_H

#include <stdatomic.h>

#include "base/budget.h"
#include "operator/operator.h"

/* With less, the work of reading back would be mostly bookkeeping. */
#define LEAST_WORKING_BYTES ((size_t) 256 << 10)

/* What each of so many lanes that work at once may use for buffers and tables. */
static inline size_t
lane_budget(const Operator *owner, int lanes)
{
	return MAX(budget_room(owner->memory) / lanes, LEAST_WORKING_BYTES);
}

/* One lane's part in what its operator would need, beyond what it has, to finish in memory. */
typedef struct LaneNeed
{
	atomic_size_t *total; /* of all lanes */
	size_t own;
} LaneNeed;

/* Notes the lane's need, and returns whether the operator is short of room. */
static inline bool
lane_need_set(LaneNeed *need, const Operator *owner, size_t extra)
{
	size_t change = extra - need->own;

	need->own = extra;
	return budget_should_spill(owner->memory, atomic_fetch_add(need->total, change) + change);
}

/* A lane that holds little goes on, or it would write crumbs while an idle one holds the rest. */
static inline bool
lane_should_spill(LaneNeed *need, const Operator *owner, size_t held, size_t extra)
{
	return lane_need_set(need, owner, extra) &&
		   held + extra >= budget_room(owner->memory) / owner->lanes / 4;
}

#endif

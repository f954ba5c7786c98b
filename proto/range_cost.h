/*
 * range_cost.h
 *		The work of reading a range of a file, in bytes, as both dealing and moving count it.
 */
#ifndef DRILL_RANGE_COST_H
#define DRILL_RANGE_COST_H

#include "proto/table.pb-c.h"

/* Opening a file costs about as much as reading so many bytes of it. */
#define FILE_OVERHEAD 8192

static inline uint64_t
range_cost(const Drill__FileRange *range)
{
	return range->end - range->start + (range->start == 0 ? FILE_OVERHEAD : 0);
}

#endif

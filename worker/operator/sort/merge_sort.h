/*
 * merge_sort.h
 *		Sorts rows through a comparator, which it calls as seldom as it can.
 */
#ifndef DRILL_MERGE_SORT_H
#define DRILL_MERGE_SORT_H

#include "operator/sort/sort_steps.h"

/* Orders rows by the step's strings, on idle threads too.  spare has room for count. */
MUST_CHECK bool merge_sort(const Operator *owner, const SortStep *step, uint32_t *rows,
						   uint32_t *spare, uint32_t count, Error *err);

#endif

/*
 * string_rank.h
 *		Replaces strings by numbers, so that a collation sees each distinct one once.
 */
#ifndef DRILL_STRING_RANK_H
#define DRILL_STRING_RANK_H

#include "operator/sort/sort_steps.h"

/*
 * Gives each row a number that rises in the step's order, direction included.
 * Leaves *ranks alone if too few strings repeat for that to pay.
 */
MUST_CHECK bool string_rank(const Operator *owner, const SortStep *step, uint32_t rows,
							Memory *memory, int32_t **ranks, Error *err);

#endif

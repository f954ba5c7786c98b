/*
 * sort_steps.h
 *		Turns sort keys into steps, each of which orders the ties of the one before.
 *
 * Most keys become a few bits, cut down to the range that the rows really
 * have, and as many of those as fit share one word per row.
 */
#ifndef DRILL_SORT_STEPS_H
#define DRILL_SORT_STEPS_H

#include "expr/compare.h"
#include "operator/sort/sort_key.h"
#include "operator/store/row_table.h"

typedef enum StepKind
{
	STEP_WORDS,	 /* by an unsigned word per row */
	STEP_BYTES,	 /* by strings, in byte order */
	STEP_COMPARE /* by strings, through the comparator */
} StepKind;

typedef struct SortStep
{
	StepKind kind;
	bool groups_only;
	uint64_t *words;

	/* Of strings.  An earlier step has already set the NULLs apart. */
	const StringView *strings;
	const uint8_t *nulls;
	bool descending;
	Comparator compare;
	const Collation *collation;
} SortStep;

typedef struct SortSteps
{
	SortStep *steps;
	uint32_t count;
} SortSteps;

/* The result is in memory, and points into the table. */
MUST_CHECK bool sort_steps_plan(const Operator *owner, const RowTable *table, const SortKey *keys,
								size_t key_count, Memory *memory, SortSteps *out, Error *err);

#endif

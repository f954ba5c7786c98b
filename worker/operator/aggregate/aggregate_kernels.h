/*
 * aggregate_kernels.h
 *		The loops of grouping and aggregation that gain from wide registers.
 */
#ifndef DRILL_AGGREGATE_KERNELS_H
#define DRILL_AGGREGATE_KERNELS_H

#include "base/cpu.h"
#include "proto/vector.h"

/* The most groups that a batch is totalled by before it is added to their states. */
#define FEW_GROUPS 256

typedef struct IntegerRange
{
	int64_t least;
	int64_t greatest;
} IntegerRange;

/* One column's part of a code: value - least, or null_digit, which is the greatest digit. */
typedef struct CodeDigit
{
	const void *values;
	Layout layout;
	const uint8_t *nulls;
	int64_t least;
	uint32_t null_digit;
	bool first; /* the codes are not set yet */
} CodeDigit;

typedef struct AggregateKernels
{
	/* Of at least one boolean or integer of up to 64 bits. */
	IntegerRange (*range)(const void *values, Layout layout, uint32_t rows);

	/* Clears keep[i] unless flags[i] is wanted. */
	void (*keep_equal)(const uint8_t *flags, uint8_t wanted, uint32_t rows, uint8_t *keep);

	void (*add_digit)(const CodeDigit *digit, uint32_t rows, uint32_t *codes);

	/* groups[i] = map[codes[i]] - 1.  False if any of those entries is 0. */
	bool (*map_codes)(const uint32_t *map, uint32_t size, const uint32_t *codes, uint32_t rows,
					  uint32_t *groups);

	/* Marks the rows for which that entry was 0. */
	void (*mark_unmapped)(const uint32_t *groups, uint32_t rows, uint8_t *marks);

	/* How many runs of equal values there are, in at least one row. */
	uint32_t (*count_runs)(const uint32_t *values, uint32_t rows);

	/* Of keys of so many words: which rows start a run of equal ones, and each row's run from 0. */
	void (*number_runs)(const uint64_t *keys, uint32_t words, uint32_t rows, uint8_t *is_start,
						uint32_t *runs);

	/* Totals for each group below bound, in an array of FEW_GROUPS.  Sums must fit. */
	void (*count_groups)(const uint32_t *groups, uint32_t bound, uint32_t rows, uint32_t *counts);
	void (*sum_groups)(const void *values, Layout layout, const uint32_t *groups, uint32_t bound,
					   uint32_t rows, int64_t *sums);

	/* Of the rows from each start to the next.  sums has room for as many as the rows. */
	void (*sum_runs)(const void *values, Layout layout, const uint32_t *starts, uint32_t runs,
					 int64_t *sums);

	/* Booleans, integers of up to 64 bits and floats as ordinals; see ordinal.h. */
	void (*to_ordinals)(const void *values, Layout layout, uint32_t rows, int64_t *ordinals);
} AggregateKernels;

KERNELS_DECLARE(AggregateKernels, aggregate_kernels)

#endif

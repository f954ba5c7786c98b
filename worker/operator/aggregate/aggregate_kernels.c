/*
 * aggregate_kernels.c
 *		Compiled once per instruction set; see base/cpu.h.
 *
 * Adding each row to its group's total in memory makes rows of one group wait
 * for each other.  So a handful of groups are totalled in registers, each
 * under a mask, and more of them in several copies that rows take in turn.
 */
#include "operator/aggregate/aggregate_kernels.h"

#include "base/error.h"
#include "operator/aggregate/ordinal.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define REGISTER_BYTES 64
#define MOST_MASKED_GROUPS 8
#elif defined(__AVX2__)
#define REGISTER_BYTES 32
#define MOST_MASKED_GROUPS 5
#else
#define REGISTER_BYTES 16
#define MOST_MASKED_GROUPS 1
#endif

#define NARROW_LANES (REGISTER_BYTES / 4)

/* These may lie at any address. */
typedef uint32_t NarrowLanes __attribute__((vector_size(REGISTER_BYTES), aligned(1)));
typedef int64_t WideLanes __attribute__((vector_size(REGISTER_BYTES), aligned(1)));

#define COPIES 4

static ALWAYS_INLINE int64_t
integer_at(const void *values, Layout layout, uint32_t row)
{
	if (layout == LAYOUT_BOOL)
		return ((const uint8_t *) values)[row];
	if (layout == LAYOUT_INT32)
		return ((const int32_t *) values)[row];
	return ((const int64_t *) values)[row];
}

#define RETURN_RANGE_OF(type)                                                                      \
	do                                                                                             \
	{                                                                                              \
		const type *typed = values;                                                                \
		type least = typed[0];                                                                     \
		type greatest = typed[0];                                                                  \
                                                                                                   \
		for (uint32_t i = 0; i < rows; i++)                                                        \
		{                                                                                          \
			least = MIN(least, typed[i]);                                                          \
			greatest = MAX(greatest, typed[i]);                                                    \
		}                                                                                          \
		return (IntegerRange){least, greatest};                                                    \
	} while (0)

static IntegerRange
range(const void *values, Layout layout, uint32_t rows)
{
	if (layout == LAYOUT_BOOL)
		RETURN_RANGE_OF(uint8_t);
	if (layout == LAYOUT_INT32)
		RETURN_RANGE_OF(int32_t);
	RETURN_RANGE_OF(int64_t);
}

static void
keep_equal(const uint8_t *flags, uint8_t wanted, uint32_t rows, uint8_t *restrict keep)
{
	for (uint32_t i = 0; i < rows; i++)
		keep[i] &= flags[i] == wanted;
}

static ALWAYS_INLINE void
add_digit_of(CodeDigit digit, Layout layout, uint32_t rows, uint32_t *restrict codes)
{
	uint32_t least = (uint32_t) digit.least;
	uint32_t base = digit.null_digit + 1;

	for (uint32_t i = 0; i < rows; i++)
	{
		uint32_t value = (uint32_t) integer_at(digit.values, layout, i) - least;

		if (digit.nulls)
			value = digit.nulls[i] ? digit.null_digit : value;
		codes[i] = digit.first ? value : codes[i] * base + value;
	}
}

static void
add_digit(const CodeDigit *digit, uint32_t rows, uint32_t *codes)
{
	if (digit->layout == LAYOUT_BOOL)
		add_digit_of(*digit, LAYOUT_BOOL, rows, codes);
	else if (digit->layout == LAYOUT_INT32)
		add_digit_of(*digit, LAYOUT_INT32, rows, codes);
	else
		add_digit_of(*digit, LAYOUT_INT64, rows, codes);
}

static bool
map_codes(const uint32_t *map, uint32_t size, const uint32_t *codes, uint32_t rows,
		  uint32_t *restrict groups)
{
	uint32_t all_bits = 0;
	uint32_t i = 0;

#if defined(__AVX2__) && !defined(__clang__)
	/* A map this small fits two registers, and a permutation is far faster than a gather. */
	if (size <= 2 * NARROW_LANES)
	{
		NarrowLanes halves[2] = {0};
		NarrowLanes bits = {0};

		memcpy(halves, map, size * sizeof *map);
		for (; i + NARROW_LANES <= rows; i += NARROW_LANES)
		{
			NarrowLanes indexes = *(const NarrowLanes *) (codes + i);
			NarrowLanes found = __builtin_shuffle(halves[0], halves[1], indexes) - 1;

			*(NarrowLanes *) (groups + i) = found;
			bits |= found;
		}
		for (int lane = 0; lane < NARROW_LANES; lane++)
			all_bits |= bits[lane];
	}
#endif
	for (; i < rows; i++)
	{
		groups[i] = map[codes[i]] - 1;
		all_bits |= groups[i];
	}
	return all_bits != UINT32_MAX;
}

static void
mark_unmapped(const uint32_t *groups, uint32_t rows, uint8_t *restrict marks)
{
	for (uint32_t i = 0; i < rows; i++)
		marks[i] = groups[i] == UINT32_MAX;
}

static uint32_t
count_runs(const uint32_t *values, uint32_t rows)
{
	uint32_t runs = 1;

	for (size_t i = 1; i < rows; i++)
		runs += values[i] != values[i - 1];
	return runs;
}

static ALWAYS_INLINE void
mark_starts(const uint64_t *keys, size_t words, uint32_t rows, uint8_t *restrict is_start)
{
	is_start[0] = 1;
	for (size_t i = 1; i < rows; i++)
	{
		uint64_t difference = 0;

		for (size_t word = 0; word < words; word++)
			difference |= keys[i * words + word] ^ keys[(i - 1) * words + word];
		is_start[i] = difference != 0;
	}
}

static void
number_runs(const uint64_t *keys, uint32_t words, uint32_t rows, uint8_t *restrict is_start,
			uint32_t *restrict runs)
{
	uint32_t run = UINT32_MAX;
	size_t i = 0;

	if (words == 1)
		mark_starts(keys, 1, rows, is_start);
	else if (words == 2)
		mark_starts(keys, 2, rows, is_start);
	else
		mark_starts(keys, words, rows, is_start);

	/* One multiplication gives the running sums of eight bytes. */
	for (; i + 8 <= rows; i += 8)
	{
		uint64_t sums;

		memcpy(&sums, is_start + i, sizeof sums);
		sums *= UINT64_C(0x0101010101010101);
#ifdef __AVX2__
		_mm256_storeu_si256(
			(__m256i *) (runs + i),
			_mm256_add_epi32(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t) sums)),
							 _mm256_set1_epi32((int) run)));
#else
		for (int byte = 0; byte < 8; byte++)
			runs[i + byte] = run + (uint8_t) (sums >> (8 * byte));
#endif
		run += sums >> 56;
	}
	for (; i < rows; i++)
		runs[i] = run += is_start[i];
}

/* Group 0 gets what the others leave, which spares its comparison. */
static ALWAYS_INLINE void
count_masked(const uint32_t *groups, uint32_t bound, uint32_t rows, uint32_t *counts)
{
	uint32_t totals[8] = {0};

	for (uint32_t i = 0; i < rows; i++)
#pragma GCC unroll 8
		for (uint32_t group = 1; group < bound; group++)
			totals[group] += groups[i] == group;
	counts[0] = rows;
#pragma GCC unroll 8
	for (uint32_t group = 1; group < bound; group++)
	{
		counts[group] = totals[group];
		counts[0] -= totals[group];
	}
}

static void
count_groups(const uint32_t *groups, uint32_t bound, uint32_t rows, uint32_t *counts)
{
	uint32_t copies[FEW_GROUPS][COPIES];

	if (bound == 1)
		count_masked(groups, 1, rows, counts);
	else if (bound <= 5)
		count_masked(groups, 5, rows, counts);
	else if (bound <= 8)
		count_masked(groups, 8, rows, counts);
	else
	{
		memset(copies, 0, bound * sizeof copies[0]);
#pragma GCC unroll 4
		for (uint32_t i = 0; i < rows; i++)
			copies[groups[i]][i % COPIES]++;
		for (uint32_t group = 0; group < bound; group++)
			counts[group] =
				copies[group][0] + copies[group][1] + copies[group][2] + copies[group][3];
	}
}

static ALWAYS_INLINE int64_t
sum_all(const void *values, Layout layout, uint32_t rows)
{
	int64_t sum = 0;

	for (uint32_t i = 0; i < rows; i++)
		sum += integer_at(values, layout, i);
	return sum;
}

/* The compiler makes several instructions of a conversion of vectors. */
static ALWAYS_INLINE WideLanes
widen(const void *narrow)
{
#if defined(__AVX512F__)
	return (WideLanes) _mm512_cvtepi32_epi64(_mm256_loadu_si256(narrow));
#elif defined(__AVX2__)
	return (WideLanes) _mm256_cvtepi32_epi64(_mm_loadu_si128(narrow));
#else
	return (WideLanes){((const int32_t *) narrow)[0], ((const int32_t *) narrow)[1]};
#endif
}

static ALWAYS_INLINE void
sum_masked(const void *values, Layout layout, const uint32_t *groups, uint32_t bound, uint32_t rows,
		   int64_t *sums)
{
	const uint32_t lanes = NARROW_LANES / 2;
	WideLanes totals[8] = {0};
	uint32_t i = 0;

	for (; i + lanes <= rows; i += lanes)
	{
		WideLanes its_groups = widen(groups + i);
		WideLanes addends = layout == LAYOUT_INT32
								? widen((const int32_t *) values + i)
								: *(const WideLanes *) ((const int64_t *) values + i);

		totals[0] += addends;
#pragma GCC unroll 8
		for (uint32_t group = 1; group < bound; group++)
			totals[group] += addends & (its_groups == group);
	}
#pragma GCC unroll 8
	for (uint32_t group = 1; group < bound; group++)
		totals[0] -= totals[group];
#pragma GCC unroll 8
	for (uint32_t group = 0; group < bound; group++)
	{
		sums[group] = 0;
		for (uint32_t lane = 0; lane < lanes; lane++)
			sums[group] += totals[group][lane];
	}
	for (; i < rows; i++)
		sums[groups[i]] += integer_at(values, layout, i);
}

static ALWAYS_INLINE void
sum_in_copies(const void *values, Layout layout, const uint32_t *groups, uint32_t bound,
			  uint32_t rows, int64_t *sums)
{
	int64_t copies[COPIES][FEW_GROUPS];
	uint32_t i = 0;

	for (int copy = 0; copy < COPIES; copy++)
		memset(copies[copy], 0, bound * sizeof(int64_t));
	for (; i + COPIES <= rows; i += COPIES)
		for (int copy = 0; copy < COPIES; copy++)
			copies[copy][groups[i + copy]] += integer_at(values, layout, i + copy);
	for (; i < rows; i++)
		copies[0][groups[i]] += integer_at(values, layout, i);
	for (uint32_t group = 0; group < bound; group++)
		sums[group] = copies[0][group] + copies[1][group] + copies[2][group] + copies[3][group];
}

static ALWAYS_INLINE void
sum_groups_of(const void *values, Layout layout, const uint32_t *groups, uint32_t bound,
			  uint32_t rows, int64_t *sums)
{
	if (bound > MOST_MASKED_GROUPS)
		sum_in_copies(values, layout, groups, bound, rows, sums);
	else if (bound == 1)
		sums[0] = sum_all(values, layout, rows);
	else if (bound <= 5)
		sum_masked(values, layout, groups, 5, rows, sums);
	else
		sum_masked(values, layout, groups, 8, rows, sums);
}

static void
sum_groups(const void *values, Layout layout, const uint32_t *groups, uint32_t bound, uint32_t rows,
		   int64_t *sums)
{
	if (layout == LAYOUT_INT32)
		sum_groups_of(values, LAYOUT_INT32, groups, bound, rows, sums);
	else
		sum_groups_of(values, LAYOUT_INT64, groups, bound, rows, sums);
}

/* Differences of running sums need no branch at the end of a run. */
static void
sum_runs(const void *values, Layout layout, const uint32_t *starts, uint32_t runs,
		 int64_t *restrict sums)
{
	int64_t before = 0;
	int64_t running = 0;

#pragma GCC unroll 4
	for (uint32_t i = 0, rows = starts[runs]; i < rows; i++)
		sums[i] = running += layout == LAYOUT_INT32 ? integer_at(values, LAYOUT_INT32, i)
													: integer_at(values, LAYOUT_INT64, i);
	for (uint32_t run = 0; run < runs; run++)
	{
		running = sums[starts[run + 1] - 1];
		sums[run] = running - before;
		before = running;
	}
}

static void
to_ordinals(const void *values, Layout layout, uint32_t rows, int64_t *restrict ordinals)
{
	if (layout == LAYOUT_FLOAT32)
		for (uint32_t i = 0; i < rows; i++)
			ordinals[i] = ordinal_from_float(((const float *) values)[i]);
	else if (layout == LAYOUT_FLOAT64)
		for (uint32_t i = 0; i < rows; i++)
			ordinals[i] = ordinal_from_float(((const double *) values)[i]);
	else
		for (uint32_t i = 0; i < rows; i++)
			ordinals[i] = integer_at(values, layout, i);
}

const AggregateKernels KERNELS_DEFINE(aggregate_kernels) = {
	.range = range,
	.keep_equal = keep_equal,
	.add_digit = add_digit,
	.map_codes = map_codes,
	.mark_unmapped = mark_unmapped,
	.count_runs = count_runs,
	.number_runs = number_runs,
	.count_groups = count_groups,
	.sum_groups = sum_groups,
	.sum_runs = sum_runs,
	.to_ordinals = to_ordinals,
};

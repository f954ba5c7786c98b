/*
 * decode_kernels.h
 *		The loops that turn a page's bytes into values.
 *
 * Stored values may be at any alignment.  Picks ascend.
 */
#ifndef DRILL_PARQUET_DECODE_KERNELS_H
#define DRILL_PARQUET_DECODE_KERNELS_H

#include "base/cpu.h"
#include "format/parquet/hybrid.h"
#include "proto/value.h"

/* How many entries past the last the unpacking kernels may write. */
#define UNPACK_SLACK 32

/* What cut_strings leaves where a length was. */
#define LENGTH_FILLER 0x20202020

typedef struct DecodeKernels
{
	/* The next count numbers.  False if there are fewer. */
	bool (*unpack)(Hybrid *runs, uint32_t count, uint32_t *out);

	/* Only the picked ones of the next numbers; it stops after the last of them. */
	bool (*unpack_picks)(Hybrid *runs, const uint32_t *picks, uint32_t count, uint32_t *out);

	uint32_t (*greatest)(const uint32_t *numbers, uint32_t count);

	/* out[i] = numbers[i], cut to a byte. */
	void (*narrow)(const uint32_t *numbers, uint32_t count, uint8_t *out);

	uint32_t (*count_equal)(const uint8_t *levels, uint32_t count, uint8_t level);

	/* nulls[i] = levels[i] < defined.  Returns how many are NULL. */
	uint32_t (*mark_nulls)(const uint32_t *levels, uint32_t count, uint32_t defined,
						   uint8_t *nulls);

	/* ranks[i] is how many rows before i are not NULL, but no more than most. */
	void (*rank)(const uint8_t *nulls, uint32_t count, uint32_t most, uint32_t *ranks);

	/* Adds shift to each, and returns whether all were from least to greatest before. */
	bool (*shift_int32)(const int32_t *values, uint32_t count, int32_t least, int32_t greatest,
						int32_t shift, int32_t *out);
	bool (*shift_int64)(const int64_t *values, uint32_t count, int64_t least, int64_t greatest,
						int64_t shift, int64_t *out);

	void (*widen)(const int32_t *values, uint32_t count, bool is_signed, int64_t *out);

	/* Big-endian integers of up to 16 bytes.  False if one needs more than 64 bits. */
	bool (*swap_integers)(const uint8_t *values, uint32_t width, const uint32_t *picks,
						  uint32_t count, int64_t *out);

	/*
	 * Takes count strings that each follow their length.  Lengths are
	 * overwritten with spaces, so that the whole range can be checked as text
	 * in one go.  False if the input ends first.
	 */
	bool (*cut_strings)(Bytes *input, uint32_t count, StringView *out);

	/* The same up to the last pick, with views of the picks alone. */
	bool (*cut_picked_strings)(Bytes *input, const uint32_t *picks, uint32_t count,
							   uint32_t *scratch, StringView *out);

	bool (*skip_strings)(Bytes *input, uint32_t count);

	/* Whether every byte is from 1 to 127. */
	bool (*is_ascii)(const uint8_t *bytes, size_t size);
	bool (*are_ascii)(const StringView *strings, uint32_t count);
} DecodeKernels;

KERNELS_DECLARE(DecodeKernels, decode_kernels)

#endif

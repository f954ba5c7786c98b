/*
 * hybrid.h
 *		A place in runs of repeated or bit-packed numbers: levels, codes or booleans.
 *
 * The loops that decode them are in decode_kernels.c.
 */
#ifndef DRILL_PARQUET_HYBRID_H
#define DRILL_PARQUET_HYBRID_H

#include "format/parquet/bytes.h"

#define HYBRID_MOST_WIDTH 32

typedef struct Hybrid
{
	Bytes input;
	uint32_t width;

	/* The current run. */
	uint32_t position;
	uint32_t length;
	const uint8_t *packed; /* null if it repeats value */
	uint32_t value;
} Hybrid;

static inline Hybrid
hybrid_open(Bytes input, uint32_t width)
{
	/* Numbers of no bits are all zero, whether or not the writer stored runs of them. */
	return (Hybrid){.input = input, .width = width, .length = width == 0 ? UINT32_MAX : 0};
}

/* One bit-packed run with no header. */
static inline Hybrid
hybrid_open_packed(Bytes input, uint32_t width)
{
	return (Hybrid){.width = width,
					.length = (uint32_t) MIN(bytes_size(input) * 8 / width, UINT32_MAX),
					.packed = input.next};
}

/* Makes sure that the current run has a number left.  False at the end of the input. */
MUST_CHECK static ALWAYS_INLINE bool
hybrid_fill(Hybrid *runs)
{
	while (runs->position == runs->length)
	{
		uint64_t header;
		Bytes body;

		TRY(bytes_take_varint(&runs->input, &header) && header <= UINT32_MAX);
		runs->position = 0;
		if (header & 1)
		{
			uint64_t size = (header >> 1) * runs->width;
			uint64_t length = (header >> 1) * 8;

			/* Some writers leave out the padding of the last run. */
			if (UNLIKELY(size > bytes_size(runs->input)))
			{
				size = bytes_size(runs->input);
				length = size * 8 / runs->width;
			}
			runs->length = (uint32_t) MIN(length, UINT32_MAX);
			runs->packed = runs->input.next;
			runs->input.next += size;
		}
		else
		{
			TRY(bytes_take(&runs->input, (runs->width + 7) / 8, &body));
			runs->length = (uint32_t) (header >> 1);
			runs->packed = NULL;
			runs->value = load_uint32(body.next) & ((UINT64_C(1) << 8 * bytes_size(body)) - 1);
			TRY((uint64_t) runs->value >> runs->width == 0);
		}
	}
	return true;
}

MUST_CHECK static ALWAYS_INLINE bool
hybrid_skip(Hybrid *runs, uint32_t count)
{
	while (count > 0)
	{
		uint32_t step;

		TRY(hybrid_fill(runs));
		step = MIN(count, runs->length - runs->position);
		runs->position += step;
		count -= step;
	}
	return true;
}

/* If the next count numbers are one run of this value, skips them and returns true. */
static inline bool
hybrid_skip_run_of(Hybrid *runs, uint32_t value, uint32_t count)
{
	Hybrid ahead = *runs;

	TRY(hybrid_fill(&ahead) && !ahead.packed && ahead.value == value &&
		ahead.length - ahead.position >= count);
	ahead.position += count;
	*runs = ahead;
	return true;
}

#endif

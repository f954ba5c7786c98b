/*
 * ordinal.h
 *		Values of up to 64 bits as integers in the same order, so one loop serves them all.
 *
 * An integer or boolean is its own ordinal.  All NaNs have one, the greatest.
 * -0 comes just before 0, which is one of the orders that PostgreSQL may give.
 */
#ifndef DRILL_ORDINAL_H
#define DRILL_ORDINAL_H

#include "base/arena.h"
#include "operator/aggregate/aggregate_kernels.h"

static inline bool
layout_has_ordinals(Layout layout)
{
	return layout_width(layout) <= sizeof(int64_t);
}

/* Its own inverse. */
static inline int64_t
ordinal_flip_negative(int64_t bits)
{
	return bits ^ (int64_t) ((uint64_t) (bits >> 63) >> 1);
}

static inline int64_t
ordinal_from_float(double value)
{
	const int64_t not_a_number = INT64_C(0x7ff8000000000000);
	const int64_t infinity = INT64_C(0x7ff0000000000000);
	int64_t bits;

	memcpy(&bits, &value, sizeof bits);
	return (bits & INT64_MAX) > infinity ? not_a_number : ordinal_flip_negative(bits);
}

/* Equal only for equal values, and in their order as an unsigned number. */
static inline uint64_t
ordinal_sort_word(int64_t ordinal, Layout layout)
{
	bool is_minus_zero = ordinal == -1 && (layout == LAYOUT_FLOAT32 || layout == LAYOUT_FLOAT64);

	return (uint64_t) (ordinal + is_minus_zero) ^ UINT64_C(1) << 63;
}

/* Of a flat vector, whose own values they may be. */
static inline const int64_t *
ordinals_of(const Vector *flat, uint32_t rows, Arena *arena)
{
	int64_t *ordinals;

	if (flat->layout == LAYOUT_INT64)
		return flat->values;
	ordinals = ARENA_NEW(arena, int64_t, rows);
	aggregate_kernels()->to_ordinals(flat->values, flat->layout, rows, ordinals);
	return ordinals;
}

static inline Cell
ordinal_to_cell(int64_t ordinal, Layout layout)
{
	Cell as_float = {.int64 = ordinal_flip_negative(ordinal)};

	switch (layout)
	{
		case LAYOUT_BOOL:
			return (Cell){.boolean = ordinal & 1};
		case LAYOUT_INT32:
			return (Cell){.int32 = (int32_t) ordinal};
		case LAYOUT_FLOAT32:
			return (Cell){.float32 = (float) as_float.float64};
		case LAYOUT_FLOAT64:
			return as_float;
		default:
			return (Cell){.int64 = ordinal};
	}
}

#endif

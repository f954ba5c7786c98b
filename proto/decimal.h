/*
 * decimal.h
 *		Moves a numeric between its scaled-integer layouts and its text layout.
 */
#ifndef DRILL_DECIMAL_H
#define DRILL_DECIMAL_H

#include "proto/value.h"

/* Room for a sign, 39 digits, a point and a leading zero. */
#define DECIMAL_TEXT_SIZE (INT128_DIGITS + 4)

extern const Int128 decimal_powers[INT128_DIGITS + 1];

/* 0 for 0. */
static inline int
decimal_digit_count(UInt128 magnitude)
{
	uint64_t high = magnitude >> 64;
	int bits = high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t) magnitude | 1);
	int count = bits * 1233 >> 12; /* times log10(2) */

	return count + (magnitude >= (UInt128) decimal_powers[count]);
}

/* Spells value / 10^scale as numeric_out does, unterminated.  scale is at most INT128_DIGITS. */
uint32_t decimal_format(Int128 value, int scale, char out[DECIMAL_TEXT_SIZE]);

/* Reads numeric_out's spelling.  False for NaN, infinities and over INT128_DIGITS digits. */
bool decimal_parse(const StringView *text, Int128 *value, int *scale);

/* Orders two values in the text layout; NaN is greatest. */
int decimal_text_compare(const StringView *a, const StringView *b);

#endif

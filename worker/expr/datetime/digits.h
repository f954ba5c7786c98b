/*
 * digits.h
 *		Writes the numbers in a date or time.
 */
#ifndef DRILL_DATETIME_DIGITS_H
#define DRILL_DATETIME_DIGITS_H

#include <stdint.h>

/* At least width digits, with zeros in front.  Returns the end of what it wrote. */
static inline char *
digits_write(char *out, uint64_t value, int width)
{
	int count = 1;

	for (uint64_t rest = value; rest >= 10; rest /= 10)
		count++;
	if (count < width)
		count = width;
	for (int i = count - 1; i >= 0; i--, value /= 10)
		out[i] = (char) ('0' + value % 10);
	return out + count;
}

#endif

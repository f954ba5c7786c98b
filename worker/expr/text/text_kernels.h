/*
 * text_kernels.h
 *		Loops over the bytes of strings.
 */
#ifndef DRILL_TEXT_KERNELS_H
#define DRILL_TEXT_KERNELS_H

#include "base/cpu.h"
#include "expr/text/utf8.h"

typedef struct TextKernels
{
	/* The first place in [start, end) that holds the needle, which is not empty; or null. */
	const char *(*find)(const char *start, const char *end, Span needle);

	/* out[i] is 1 if strings[i] holds the needle, which is not empty, and otherwise 0. */
	void (*contain)(const StringView *strings, uint32_t count, Span needle, uint8_t *out);

	void (*count_characters)(const StringView *strings, uint32_t count, int32_t *out);

	/* Copies text, changing the case of the 26 letters from first on.  True if all is ASCII. */
	bool (*flip_case)(Span text, char first, char *out);
} TextKernels;

KERNELS_DECLARE(TextKernels, text_kernels)

#endif

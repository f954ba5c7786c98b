/*
 * split_kernels.h
 *		Finds the delimiters and line ends that are outside quotes.
 */
#ifndef DRILL_CSV_SPLIT_KERNELS_H
#define DRILL_CSV_SPLIT_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cpu.h"

/* Entries that split may write past those that it counts. */
#define SPLIT_SLACK 64

typedef struct CsvSyntax
{
	char delimiter;
	char newline; /* "\n", which a "\r" may precede, or else "\r" */
	char quote;	  /* NUL if nothing is quoted */
	char escape;  /* the same as quote, where quotes are doubled */
} CsvSyntax;

typedef struct SplitState
{
	uint32_t *edges; /* offsets of delimiters and line ends */
	uint32_t edge_count;
	uint32_t *ends; /* for each line end, its position in edges */
	uint32_t end_count;

	bool is_quoted;	 /* at the next byte */
	bool is_escaped; /* likewise */
	bool may_open;	 /* a quote at the next byte would start a field, or double another */
	bool has_quote;
	bool has_stray_quote; /* one that opens anywhere else */
} SplitState;

typedef struct SplitKernels
{
	/*
	 * Goes on through text[from] to text[to - 1].
	 * Both arrays need room for an entry per byte, and SPLIT_SLACK.
	 */
	void (*split)(const char *text, uint32_t from, uint32_t to, CsvSyntax syntax,
				  SplitState *state);

	bool (*count_is_odd)(const char *text, size_t size, char byte);
} SplitKernels;

KERNELS_DECLARE(SplitKernels, split_kernels)

#endif

/*
 * value.h
 *		Single values, in the layouts of type.h.
 */
#ifndef DRILL_VALUE_H
#define DRILL_VALUE_H

#include <string.h>

#include "proto/type.h"

/* Rows and frames pack these at any multiple of 8. */
typedef __int128 Int128 __attribute__((aligned(8)));
typedef unsigned __int128 UInt128 __attribute__((aligned(8)));

typedef struct IntervalValue
{
	int64_t microseconds;
	int32_t days;
	int32_t months;
} IntervalValue;

/* What comparisons see of an interval: microseconds, with 30 days to a month. */
static inline Int128
interval_span(const IntervalValue *interval)
{
	int64_t days = (int64_t) interval->months * 30 + interval->days;

	return (Int128) days * INT64_C(86400000000) + interval->microseconds;
}

#define STRING_INLINE 12

/* PostgreSQL's bound on one value. */
#define STRING_MOST_BYTES 0x3ffffffb

/*
 * A string of up to STRING_INLINE bytes lives in the view, padded with zeros.
 * A longer one keeps its first four bytes there, and borrows the rest.
 */
typedef union StringView
{
	struct
	{
		uint32_t length;
		char prefix[4];
		const char *pointer;
	};
	struct
	{
		uint32_t inline_length;
		char inline_bytes[STRING_INLINE];
	};
	uint64_t words[2];
} StringView;

/* One value of any layout.  A pointer to it is also a pointer to the member in use. */
typedef union Cell
{
	uint8_t boolean;
	int32_t int32;
	int64_t int64;
	Int128 int128;
	float float32;
	double float64;
	IntervalValue interval;
	StringView string;
} Cell;

/* As a little-endian number.  With a constant count, it is one load. */
static inline uint64_t
bytes_load(const char *bytes, size_t count)
{
	uint64_t word = 0;

	memcpy(&word, bytes, count);
	return word;
}

/* Overlapping loads build it in registers, where copying length bytes would be a call and a stall. */
static inline StringView
string_view(const char *bytes, uint32_t length)
{
	StringView view = {.words = {0, 0}};
	uint64_t prefix = 0;

	if (length >= 4)
		prefix = bytes_load(bytes, 4);
	else if (length > 0)
		prefix = bytes_load(bytes, 1) | bytes_load(bytes + length / 2, 1) << length / 2 * 8 |
				 bytes_load(bytes + length - 1, 1) << (length - 1) * 8;
	view.words[0] = length | prefix << 32;

	if (length > STRING_INLINE)
		view.pointer = bytes;
	else if (length >= 8)
		view.words[1] = bytes_load(bytes + length - 8, 8) >> (STRING_INLINE - length) * 8;
	else if (length > 4)
		view.words[1] = bytes_load(bytes + length - 4, 4) >> (8 - length) * 8;
	return view;
}

/* The result may point into *view, and has no terminator. */
static inline const char *
string_bytes(const StringView *view)
{
	return view->length <= STRING_INLINE ? view->inline_bytes : view->pointer;
}

static inline bool
string_equal(const StringView *a, const StringView *b)
{
	if (a->words[0] != b->words[0])
		return false;
	return a->words[1] == b->words[1] ||
		   (a->length > STRING_INLINE && memcmp(a->pointer, b->pointer, a->length) == 0);
}

/* Byte order, as in the C collation. */
static inline int
string_compare(const StringView *a, const StringView *b)
{
	uint32_t a_prefix = __builtin_bswap32((uint32_t) (a->words[0] >> 32));
	uint32_t b_prefix = __builtin_bswap32((uint32_t) (b->words[0] >> 32));
	int order;

	if (a_prefix != b_prefix)
		return a_prefix < b_prefix ? -1 : 1;
	order = memcmp(string_bytes(a), string_bytes(b), a->length < b->length ? a->length : b->length);
	return order != 0 ? order : (a->length > b->length) - (a->length < b->length);
}

/* A char(n) value as comparisons see it. */
static inline StringView
string_without_padding(const StringView *view)
{
	const char *bytes = string_bytes(view);
	uint32_t length = view->length;

	while (length > 0 && bytes[length - 1] == ' ')
		length--;
	return string_view(bytes, length);
}

/*
 * A cell's bytes, as constants and array elements store them: a string's own
 * bytes, or else the cell's.  The result points into *cell or its string.
 */
static inline ProtobufCBinaryData
cell_bytes(const Cell *cell, Layout layout)
{
	if (layout == LAYOUT_STRING)
		return (ProtobufCBinaryData){cell->string.length, (uint8_t *) string_bytes(&cell->string)};
	return (ProtobufCBinaryData){layout_width(layout), (uint8_t *) cell};
}

/* The reverse; a long string borrows the bytes.  False if their length is wrong. */
static inline bool
cell_from_bytes(ProtobufCBinaryData bytes, Layout layout, Cell *out)
{
	if (layout == LAYOUT_STRING)
	{
		out->string = string_view((const char *) bytes.data, (uint32_t) bytes.len);
		return bytes.len <= STRING_MOST_BYTES;
	}
	if (bytes.len != layout_width(layout))
		return false;
	memcpy(out, bytes.data, bytes.len);
	return true;
}

#endif

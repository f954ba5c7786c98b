/*
 * utf8.h
 *		Counts and steps over the characters of text.
 *
 * Scans check that text is UTF-8.  Even where it is not, nothing here reads
 * outside the bytes that it is given.
 */
#ifndef DRILL_UTF8_H
#define DRILL_UTF8_H

#include "proto/value.h"

#define UTF8_MOST_BYTES 4
#define UTF8_HIGH_BITS UINT64_C(0x8080808080808080)

/* A run of bytes that something else owns. */
typedef struct Span
{
	const char *bytes;
	uint32_t length;
} Span;

static inline Span
span_of(const StringView *view)
{
	return (Span){string_bytes(view), view->length};
}

static inline Span
span_from(Span span, uint32_t offset)
{
	return (Span){span.bytes + offset, span.length - offset};
}

static inline bool
span_equal(Span a, Span b)
{
	return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

static inline bool
span_is(Span span, const char *text)
{
	return span_equal(span, (Span){text, (uint32_t) strlen(text)});
}

static inline bool
utf8_is_continuation(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static inline bool
utf8_is_ascii(Span text)
{
	uint64_t seen = 0;
	uint64_t word;

	if (text.length < sizeof word)
	{
		for (uint32_t i = 0; i < text.length; i++)
			seen |= (uint8_t) text.bytes[i];
		return seen < 0x80;
	}
	for (uint32_t i = 0; i + sizeof word < text.length; i += sizeof word)
	{
		memcpy(&word, text.bytes + i, sizeof word);
		seen |= word;
	}
	memcpy(&word, text.bytes + text.length - sizeof word, sizeof word);
	return ((seen | word) & UTF8_HIGH_BITS) == 0;
}

static inline uint32_t
utf8_count(Span text)
{
	uint32_t count = text.length;
	uint32_t done = 0;

	for (uint64_t word; done + sizeof word <= text.length; done += sizeof word)
	{
		/* The product adds up a bit from each continuation byte, in its top byte. */
		memcpy(&word, text.bytes + done, sizeof word);
		count -= ((word & ~(word << 1) & UTF8_HIGH_BITS) >> 7) * (UTF8_HIGH_BITS >> 7) >> 56;
	}
	for (; done < text.length; done++)
		count -= utf8_is_continuation(text.bytes[done]);
	return count;
}

/* Where the character after the one at offset starts. */
static inline uint32_t
utf8_next(Span text, uint32_t offset)
{
	do
		offset++;
	while (offset < text.length && utf8_is_continuation(text.bytes[offset]));
	return offset;
}

/* Where the character that ends at offset starts. */
static inline uint32_t
utf8_previous(Span text, uint32_t offset)
{
	do
		offset--;
	while (offset > 0 && utf8_is_continuation(text.bytes[offset]));
	return offset;
}

/* How many bytes the first count characters take, or all of them if there are fewer. */
static inline uint32_t
utf8_skip(Span text, int64_t count)
{
	uint32_t offset = 0;

	if (count <= 0)
		return 0;
	if (count >= text.length)
		return text.length;
	if (utf8_is_ascii((Span){text.bytes, (uint32_t) count}))
		return (uint32_t) count;
	for (; count > 0 && offset < text.length; count--)
		offset = utf8_next(text, offset);
	return offset;
}

/* The character at *offset, which moves past it. */
static inline uint32_t
utf8_decode(Span text, uint32_t *offset)
{
	uint32_t start = *offset;
	uint32_t code = (uint8_t) text.bytes[start];

	*offset = utf8_next(text, start);
	if (code < 0x80)
		return code;
	code &= code >= 0xf0 ? 0x07 : code >= 0xe0 ? 0x0f : 0x1f;
	for (uint32_t i = start + 1; i < *offset; i++)
		code = code << 6 | (text.bytes[i] & 0x3f);
	return code;
}

/* Returns the end of what it wrote. */
static inline char *
utf8_encode(uint32_t code, char *out)
{
	static const uint8_t leads[UTF8_MOST_BYTES] = {0, 0xc0, 0xe0, 0xf0};
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*out++ = (char) (leads[more] | code >> (6 * more));
	while (more-- > 0)
		*out++ = (char) (0x80 | ((code >> (6 * more)) & 0x3f));
	return out;
}

#endif

/*
 * encoding.h
 *		The spellings of bytes that encode and decode know: hex, base64 and escape.
 */
#ifndef DRILL_TEXT_ENCODING_H
#define DRILL_TEXT_ENCODING_H

#include "base/error.h"
#include "expr/text/utf8.h"

/* -1 for any other byte. */
static inline int
hex_digit_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	digit |= 0x20;
	return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

/* Each returns the end of what it wrote.  Decoding writes no more than it reads. */
char *hex_encode(Span bytes, char *out);
char *base64_encode(Span bytes, char *out);
char *escape_encode(Span bytes, char *out);
MUST_CHECK char *base64_decode(Span text, char *out, Error *err);
MUST_CHECK char *hex_decode(Span text, char *out, Error *err);
MUST_CHECK char *escape_decode(Span text, char *out, Error *err);

#endif

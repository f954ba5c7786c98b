/*
 * encoding.c
 *		Spellings of bytes, with PostgreSQL's errors.
 */
#include "expr/text/encoding.h"

#include <sodium.h>

/* These fill a line of 76 characters. */
#define BASE64_LINE_BYTES 57

static bool
is_blank(char byte)
{
	return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

char *
hex_encode(Span bytes, char *out)
{
	static const char digits[] = "0123456789abcdef";

	for (uint32_t i = 0; i < bytes.length; i++)
	{
		*out++ = digits[(uint8_t) bytes.bytes[i] >> 4];
		*out++ = digits[bytes.bytes[i] & 0xf];
	}
	return out;
}

static bool
read_hex_digit(Span text, uint32_t offset, int *value, Error *err)
{
	if (offset >= text.length)
		return error_set(err, ERROR_INVALID_PARAMETER,
						 "invalid hexadecimal data: odd number of digits");
	*value = hex_digit_value(text.bytes[offset]);
	if (*value < 0)
		return error_set(err, ERROR_INVALID_PARAMETER, "invalid hexadecimal digit: \"%.*s\"",
						 (int) (utf8_next(text, offset) - offset), text.bytes + offset);
	return true;
}

char *
hex_decode(Span text, char *out, Error *err)
{
	for (uint32_t i = 0; i < text.length; i++)
	{
		int high;
		int low;

		if (is_blank(text.bytes[i]))
			continue;
		TRY(read_hex_digit(text, i, &high, err));
		TRY(read_hex_digit(text, ++i, &low, err));
		*out++ = (char) (high << 4 | low);
	}
	return out;
}

static bool
is_octal_byte(const char *digits)
{
	return (digits[0] & ~3) == '0' && (digits[1] & ~7) == '0' && (digits[2] & ~7) == '0';
}

char *
escape_decode(Span text, char *out, Error *err)
{
	for (uint32_t i = 0; i < text.length; i++)
	{
		const char *rest = text.bytes + i + 1;

		if (text.bytes[i] != '\\')
			*out++ = text.bytes[i];
		else if (i + 1 < text.length && rest[0] == '\\')
			*out++ = text.bytes[++i];
		else if (i + 3 < text.length && is_octal_byte(rest))
		{
			*out++ = (char) ((rest[0] & 7) << 6 | (rest[1] & 7) << 3 | (rest[2] & 7));
			i += 3;
		}
		else
		{
			error_write(err, ERROR_INVALID_TEXT, "invalid input syntax for type bytea");
			return NULL;
		}
	}
	return out;
}

char *
escape_encode(Span bytes, char *out)
{
	for (uint32_t i = 0; i < bytes.length; i++)
	{
		uint8_t byte = (uint8_t) bytes.bytes[i];
		bool is_octal = byte == 0 || byte >= 0x80;

		if (is_octal || byte == '\\')
			*out++ = '\\';
		if (!is_octal)
			*out++ = (char) byte;
		for (int shift = 6; is_octal && shift >= 0; shift -= 3)
			*out++ = (char) ('0' + ((byte >> shift) & 7));
	}
	return out;
}

/* Needs room for a terminator too. */
char *
base64_encode(Span bytes, char *out)
{
	for (uint32_t done = 0; done < bytes.length; done += BASE64_LINE_BYTES)
	{
		uint32_t count = MIN(bytes.length - done, BASE64_LINE_BYTES);
		size_t size = sodium_base64_encoded_len(count, sodium_base64_VARIANT_ORIGINAL);

		sodium_bin2base64(out, size, (const uint8_t *) bytes.bytes + done, count,
						  sodium_base64_VARIANT_ORIGINAL);
		out += size - 1;
		if (count == BASE64_LINE_BYTES)
			*out++ = '\n';
	}
	return out;
}

/*
 * *group_bytes is how many bytes four symbols give.  The first padding lowers
 * it for good: PostgreSQL goes on reading after padding, unlike libraries.
 */
static bool
read_base64_symbol(Span text, uint32_t at, int place, int *group_bytes, uint32_t *bits, Error *err)
{
	static const char symbols[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	const char *symbol = memchr(symbols, text.bytes[at], sizeof symbols - 1);

	*bits = *bits << 6 | (symbol ? (uint32_t) (symbol - symbols) : 0);
	if (!symbol && text.bytes[at] != '=')
		return error_set(err, ERROR_INVALID_PARAMETER,
						 "invalid symbol \"%.*s\" found while decoding base64 sequence",
						 (int) (utf8_next(text, at) - at), text.bytes + at);
	if (symbol || *group_bytes < 3)
		return true;
	*group_bytes = place - 1;
	return place >= 2 || error_set(err, ERROR_INVALID_PARAMETER,
								   "unexpected \"=\" while decoding base64 sequence");
}

char *
base64_decode(Span text, char *out, Error *err)
{
	int group_bytes = 3;
	uint32_t bits = 0;
	int place = 0;

	for (uint32_t at = 0; at < text.length; at++)
	{
		if (is_blank(text.bytes[at]))
			continue;
		TRY(read_base64_symbol(text, at, place, &group_bytes, &bits, err));
		place = (place + 1) % 4;
		for (int i = 0; place == 0 && i < group_bytes; i++)
			*out++ = (char) (bits >> (16 - 8 * i));
	}
	if (place == 0)
		return out;
	error_write(err, ERROR_INVALID_PARAMETER, "invalid base64 end sequence");
	error_hint(err, "Input data is missing padding, is truncated, or is otherwise corrupted.");
	return NULL;
}

/*
 * encoding.c
 *		Hexadecimal and escaped spellings of bytes, with PostgreSQL's errors.
 */
#include "expr/text/encoding.h"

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
		char byte = text.bytes[i];
		int high;
		int low;

		if (byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r')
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

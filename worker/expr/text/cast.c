/*
 * cast.c
 *		Input, output and casts of text, char(n), bytea and uuid.
 */
#include "expr/text/cast.h"

#include "expr/text/encoding.h"
#include "expr/text/result.h"

#define UUID_BYTES 16
#define UUID_TEXT_BYTES 36

/* Cuts text to the type's length, and pads char(n) to it. */
static bool
fit_length(Span text, DataType type, Arena *arena, StringView *out, Error *err)
{
	uint32_t missing = 0;
	char *padded;

	if (type.precision > 0)
		text.length = utf8_skip(text, type.precision);
	if (type.precision > 0 && type.id == TYPE_BPCHAR)
		missing = type.precision - MIN(utf8_count(text), (uint32_t) type.precision);
	if (missing == 0)
	{
		*out = string_view(text.bytes, text.length);
		return true;
	}
	TRY(padded = text_allocate(arena, (uint64_t) text.length + missing, err));
	memset(mempcpy(padded, text.bytes, text.length), ' ', missing);
	*out = string_view_padded(padded, text.length + missing);
	return true;
}

bool
text_cast(Call *call, Vector *result, Error *err)
{
	StringView *out = text_results(call, result);
	bool strips = call->arg_types[0].id == TYPE_BPCHAR && call->type.id != TYPE_BPCHAR;

	for_each_live_row (row, call, result)
	{
		StringView value = CALL_ARG(StringView, call, 0, row);

		if (strips)
			value = string_without_padding(&value);
		TRY(fit_length(span_of(&value), call->type, call->arena, &out[row], err));
	}
	return true;
}

/* Only spaces may be cut off. */
static bool
parse_string(Span text, DataType type, Arena *arena, StringView *out, Error *err)
{
	if (type.precision > 0)
		for (uint32_t i = utf8_skip(text, type.precision); i < text.length; i++)
			if (text.bytes[i] != ' ')
				return error_set(err, ERROR_STRING_TOO_LONG, "value too long for type %s(%d)",
								 type.id == TYPE_BPCHAR ? "character" : "character varying",
								 type.precision);
	return fit_length(text, type, arena, out, err);
}

static bool
parse_bytea(Span text, Arena *arena, StringView *out, Error *err)
{
	char *start;
	char *end;

	TRY(start = text_allocate(arena, text.length, err));
	if (text.length >= 2 && text.bytes[0] == '\\' && text.bytes[1] == 'x')
		TRY(end = hex_decode(span_from(text, 2), start, err));
	else
		TRY(end = escape_decode(text, start, err));
	*out = text_written(start, end);
	return true;
}

/* Braces may enclose it, and a hyphen may follow any group of four digits but the last. */
static bool
read_uuid(Span text, char *out)
{
	uint32_t at = 0;

	if (text.length >= 2 && text.bytes[0] == '{' && text.bytes[text.length - 1] == '}')
		text = (Span){text.bytes + 1, text.length - 2};
	for (int i = 0; i < UUID_BYTES; i++, at += 2)
	{
		int high;
		int low;

		if (i > 0 && i % 2 == 0 && at < text.length && text.bytes[at] == '-')
			at++;
		if (at + 2 > text.length)
			return false;
		high = hex_digit_value(text.bytes[at]);
		low = hex_digit_value(text.bytes[at + 1]);
		if (high < 0 || low < 0)
			return false;
		out[i] = (char) (high << 4 | low);
	}
	return at == text.length;
}

static bool
parse_uuid(Span text, Arena *arena, StringView *out, Error *err)
{
	char *bytes;

	TRY(bytes = text_allocate(arena, UUID_BYTES, err));
	if (!read_uuid(text, bytes))
		return error_set(err, ERROR_INVALID_TEXT, "invalid input syntax for type uuid: \"%.*s\"",
						 (int) text.length, text.bytes);
	*out = string_view(bytes, UUID_BYTES);
	return true;
}

bool
text_parse(const char *text, uint32_t length, DataType type, Arena *arena, Cell *out, Error *err)
{
	Span span = {text, length};

	if (type.id == TYPE_BYTEA)
		return parse_bytea(span, arena, &out->string, err);
	if (type.id == TYPE_UUID)
		return parse_uuid(span, arena, &out->string, err);
	return parse_string(span, type, arena, &out->string, err);
}

static bool
format_uuid(Span value, Arena *arena, StringView *out, Error *err)
{
	static const uint8_t groups[] = {4, 2, 2, 2, 6};
	char *start;
	char *end;

	if (value.length != UUID_BYTES)
		return error_set(err, ERROR_CORRUPT, "a uuid has %u bytes", value.length);
	TRY(end = start = text_allocate(arena, UUID_TEXT_BYTES, err));
	for (size_t i = 0; i < LENGTH_OF(groups); i++)
	{
		if (i > 0)
			*end++ = '-';
		end = hex_encode((Span){value.bytes, groups[i]}, end);
		value = span_from(value, groups[i]);
	}
	*out = text_written(start, end);
	return true;
}

bool
text_format(const Cell *value, TypeId type, const Environment *environment, Arena *arena,
			StringView *out, Error *err)
{
	Span bytes = span_of(&value->string);
	char *start;

	if (type == TYPE_UUID)
		return format_uuid(bytes, arena, out, err);
	if (type != TYPE_BYTEA)
	{
		*out = value->string;
		return true;
	}
	TRY(start = text_allocate(arena, 2 + 2 * (uint64_t) bytes.length, err));
	*out = text_written(start, hex_encode(bytes, mempcpy(start, "\\x", 2)));
	return true;
}

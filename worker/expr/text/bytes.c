/*
 * bytes.c
 *		Functions between text, bytes and numbers: codes, encodings and digests.
 */
#include <md5.h>
#include <sodium.h>
#include <stdio.h>

#include "expr/text/encoding.h"
#include "expr/text/result.h"

#define ERROR_SUBSCRIPT "2202E"
#define LAST_CODE_POINT 0x10ffff

bool
function_ascii(Call *call, Vector *result, Error *err)
{
	int32_t *out = result->values;

	for (uint32_t row = 0; row < call->rows; row++)
	{
		Span text = text_argument(call, 0, row);
		uint32_t at = 0;

		out[row] = text.length > 0 ? (int32_t) utf8_decode(text, &at) : 0;
	}
	return true;
}

static bool
chr_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	int32_t code = CALL_ARG(int32_t, call, 0, row);
	char bytes[STRING_INLINE] = {0};

	if (code < 0)
		return error_set(err, ERROR_INVALID_PARAMETER, "character number must be positive");
	if (code == 0)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "null character not permitted");
	if (code > LAST_CODE_POINT || (code >= 0xd800 && code <= 0xdfff))
		return error_set(err, ERROR_LIMIT_EXCEEDED, "requested character %s for encoding: %d",
						 code > LAST_CODE_POINT ? "too large" : "not valid", code);
	*out = string_view(bytes, (uint32_t) (utf8_encode(code, bytes) - bytes));
	return true;
}

bool
function_chr(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, chr_row, err);
}

static bool
to_hex_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	uint64_t value = call->arg_types[0].id == TYPE_INT8 ? CALL_ARG(uint64_t, call, 0, row)
														: CALL_ARG(uint32_t, call, 0, row);
	char digits[2 * sizeof value + 1];

	*out = string_view(digits, snprintf(digits, sizeof digits, "%" PRIx64, value));
	return string_keep(out, call->arena, err);
}

bool
function_to_hex(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, to_hex_row, err);
}

bool
function_get_byte(Call *call, Vector *result, Error *err)
{
	int32_t *out = result->values;

	for_each_live_row (row, call, result)
	{
		Span bytes = text_argument(call, 0, row);
		int32_t index = CALL_ARG(int32_t, call, 1, row);

		if ((uint32_t) index >= bytes.length)
			return error_set(err, ERROR_SUBSCRIPT, "index %d out of valid range, 0..%d", index,
							 (int32_t) bytes.length - 1);
		out[row] = (uint8_t) bytes.bytes[index];
	}
	return true;
}

static bool
encode_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	Span bytes = text_argument(call, 0, row);
	Span format = text_argument(call, 1, row);
	bool is_escape = span_is(format, "escape");
	char *start;
	char *end;

	TRY(start =
			arena_alloc_bytes(call->arena, (size_t) bytes.length * (is_escape ? 4 : 2) + 4, err));
	end = is_escape				   ? escape_encode(bytes, start)
		  : span_is(format, "hex") ? hex_encode(bytes, start)
								   : base64_encode(bytes, start);

	if (end - start > STRING_MOST_BYTES)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "result of encoding conversion is too large");
	*out = text_written(start, end);
	return true;
}

bool
function_encode(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, encode_row, err);
}

static bool
decode_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	Span text = text_argument(call, 0, row);
	Span format = text_argument(call, 1, row);
	char *start;
	char *end;

	TRY(start = text_allocate(call->arena, text.length, err));
	TRY(end = span_is(format, "escape") ? escape_decode(text, start, err)
			  : span_is(format, "hex")	? hex_decode(text, start, err)
										: base64_decode(text, start, err));
	*out = text_written(start, end);
	return true;
}

bool
function_decode(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, decode_row, err);
}

static bool
md5_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	Span bytes = text_argument(call, 0, row);
	uint8_t digest[MD5_DIGEST_LENGTH];
	MD5_CTX context;
	char *start;

	MD5Init(&context);
	MD5Update(&context, (const uint8_t *) bytes.bytes, bytes.length);
	MD5Final(digest, &context);
	TRY(start = text_allocate(call->arena, 2 * sizeof digest, err));
	*out = text_written(start, hex_encode((Span){(const char *) digest, sizeof digest}, start));
	return true;
}

bool
function_md5(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, md5_row, err);
}

static bool
sha256_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	Span bytes = text_argument(call, 0, row);
	char *digest;

	TRY(digest = text_allocate(call->arena, crypto_hash_sha256_BYTES, err));
	crypto_hash_sha256((uint8_t *) digest, (const uint8_t *) bytes.bytes, bytes.length);
	*out = string_view(digest, crypto_hash_sha256_BYTES);
	return true;
}

bool
function_sha256(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, sha256_row, err);
}

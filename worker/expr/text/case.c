/*
 * case.c
 *		lower, upper and initcap.
 *
 * libc maps each character by itself.  ICU maps whole strings, which may grow.
 */
#include <unicode/ustring.h>
#include <wctype.h>

#include "expr/text/collation.h"
#include "expr/text/result.h"
#include "expr/text/text_kernels.h"

/* No character's mapping is longer than three UTF-16 units, nor a unit than three bytes. */
#define ICU_MOST_GROWTH 3
#define UNIT_MOST_BYTES 3

typedef enum Case
{
	CASE_LOWER,
	CASE_UPPER,
	CASE_TITLE
} Case;

/* Room for work on one value, kept in the call's state. */
static void *
scratch(Call *call, size_t size, Error *err)
{
	Buffer *buffer = call->state;

	if (!buffer)
	{
		call->state = buffer = MEMORY_NEW(call->memory, Buffer, 1);
		buffer->memory = call->memory;
	}
	TRY(buffer_reserve(buffer, size + 1, err));
	return buffer->data;
}

static bool
keep_result(Call *call, const char *bytes, size_t length, StringView *out, Error *err)
{
	char *start;

	TRY(start = text_allocate(call->arena, length, err));
	*out = text_written(start, mempcpy(start, bytes, length));
	return true;
}

static bool
map_with_libc(Call *call, locale_t locale, Case wanted, Span text, StringView *out, Error *err)
{
	bool in_word = false;
	char *start;
	char *end;

	TRY(end = start = scratch(call, (size_t) text.length * UTF8_MOST_BYTES, err));
	for (uint32_t at = 0; at < text.length;)
	{
		wint_t code = utf8_decode(text, &at);

		code =
			wanted == CASE_LOWER || in_word ? towlower_l(code, locale) : towupper_l(code, locale);
		in_word = wanted == CASE_TITLE && iswalnum_l(code, locale);
		end = utf8_encode(code, end);
	}
	return keep_result(call, start, end - start, out, err);
}

static bool
map_with_icu(Call *call, const char *locale, Case wanted, Span text, StringView *out, Error *err)
{
	UErrorCode status = U_ZERO_ERROR;
	size_t room = (size_t) text.length * ICU_MOST_GROWTH + 1;
	int32_t units = (int32_t) MIN(room, INT32_MAX / UNIT_MOST_BYTES);
	int32_t length = 0;
	UChar *source;
	UChar *mapped;
	char *bytes;

	TRY(source = scratch(call, units * (2 * sizeof(UChar) + UNIT_MOST_BYTES), err));
	mapped = source + units;
	bytes = (char *) (mapped + units);

	/* Each step does nothing once one has failed. */
	u_strFromUTF8(source, units, &length, text.bytes, (int32_t) text.length, &status);
	if (wanted == CASE_TITLE)
		length = u_strToTitle(mapped, units, source, length, NULL, locale, &status);
	else if (wanted == CASE_UPPER)
		length = u_strToUpper(mapped, units, source, length, locale, &status);
	else
		length = u_strToLower(mapped, units, source, length, locale, &status);
	u_strToUTF8(bytes, units * UNIT_MOST_BYTES, &length, mapped, length, &status);
	if (U_FAILURE(status))
		return error_set(err, ERROR_INTERNAL, "case conversion failed: %s", u_errorName(status));
	return keep_result(call, bytes, length, out, err);
}

/* Takes text in lower case. */
static void
capitalize_ascii(char *text, uint32_t length)
{
	bool in_word = false;

	for (uint32_t i = 0; i < length; i++)
	{
		bool is_letter = text[i] >= 'a' && text[i] <= 'z';
		bool is_digit = text[i] >= '0' && text[i] <= '9';

		if (is_letter && !in_word)
			text[i] ^= 0x20;
		in_word = is_letter || is_digit;
	}
}

static bool
map_case(Call *call, Case wanted, Vector *result, Error *err)
{
	const TextKernels *kernels = text_kernels();
	const Locale *locale = collation_letters(call->collation);
	StringView *out = text_results(call, result);

	/* ICU has its own idea of where words start, even in ASCII. */
	bool ascii_is_plain =
		!locale || (locale->ascii_case_is_plain && !(locale->icu && wanted == CASE_TITLE));

	for_each_live_row (row, call, result)
	{
		Span text = text_argument(call, 0, row);
		char *start;

		TRY(start = text_allocate(call->arena, text.length, err));
		if ((kernels->flip_case(text, wanted == CASE_UPPER ? 'a' : 'A', start) && ascii_is_plain) ||
			!locale)
		{
			if (wanted == CASE_TITLE)
				capitalize_ascii(start, text.length);
			out[row] = text_written(start, start + text.length);
		}
		else if (locale->icu)
			TRY(map_with_icu(call, locale->ctype, wanted, text, &out[row], err));
		else
			TRY(map_with_libc(call, locale->libc, wanted, text, &out[row], err));
	}
	return true;
}

bool
function_lower(Call *call, Vector *result, Error *err)
{
	return map_case(call, CASE_LOWER, result, err);
}

bool
function_upper(Call *call, Vector *result, Error *err)
{
	return map_case(call, CASE_UPPER, result, err);
}

bool
function_initcap(Call *call, Vector *result, Error *err)
{
	return map_case(call, CASE_TITLE, result, err);
}

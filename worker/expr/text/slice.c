/*
 * slice.c
 *		Lengths and parts of strings.  Parts borrow their bytes.
 */
#include "expr/text/result.h"
#include "expr/text/text_kernels.h"

bool
function_length(Call *call, Vector *result, Error *err)
{
	Vector flat = vector_flatten(&call->args[0], call->rows, call->arena);

	text_kernels()->count_characters(flat.values, call->rows, result->values);
	return true;
}

bool
function_octet_length(Call *call, Vector *result, Error *err)
{
	int32_t *out = result->values;

	for (uint32_t row = 0; row < call->rows; row++)
		out[row] = (int32_t) CALL_ARG(StringView, call, 0, row).length;
	return true;
}

static ALWAYS_INLINE bool
substring_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	Span text = text_argument(call, 0, row);
	int64_t skipped = (int64_t) CALL_ARG(int32_t, call, 1, row) - 1;
	uint32_t start = text_skip(call, text, skipped);
	uint32_t end = text.length;

	if (call->arg_count > 2)
	{
		int64_t length = CALL_ARG(int32_t, call, 2, row);

		if (length < 0)
			return error_negative_length(err);
		end = start + text_skip(call, span_from(text, start), length + MIN(skipped, 0));
	}
	*out = text_slice(text, start, end);
	return true;
}

bool
function_substring(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, substring_row, err);
}

static bool
left_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	Span text = text_argument(call, 0, row);
	int64_t count = CALL_ARG(int32_t, call, 1, row);

	*out = text_slice(text, 0, utf8_skip(text, count < 0 ? utf8_count(text) + count : count));
	return true;
}

bool
function_left(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, left_row, err);
}

static bool
right_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	Span text = text_argument(call, 0, row);
	int64_t count = CALL_ARG(int32_t, call, 1, row);
	int64_t skipped = count < 0 ? -count : utf8_count(text) - count;

	if (count == INT32_MIN && environment_has(call->environment, DRILL__BEHAVIOR__RIGHT_WRAPS))
		skipped = 0;
	*out = text_slice(text, utf8_skip(text, skipped), text.length);
	return true;
}

bool
function_right(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, right_row, err);
}

static inline bool
set_holds(Span set, Span text, uint32_t start, uint32_t end)
{
	if (set.length == 1)
		return text.bytes[start] == set.bytes[0];
	return memmem(set.bytes, set.length, text.bytes + start, end - start) != NULL;
}

static ALWAYS_INLINE bool
trim(Call *call, Vector *result, bool left, bool right, Error *err)
{
	StringView *out = text_results(call, result);
	bool is_binary = text_is_binary(call);

	for_each_live_row (row, call, result)
	{
		Span text = text_argument(call, 0, row);
		Span set = call->arg_count > 1 ? text_argument(call, 1, row) : (Span){" ", 1};
		uint32_t start = 0;
		uint32_t end = text.length;

		TRY(cancel_check(err));
		while (left && start < end)
		{
			uint32_t next = is_binary ? start + 1 : utf8_next(text, start);

			if (!set_holds(set, text, start, next))
				break;
			start = next;
		}
		while (right && start < end)
		{
			uint32_t previous = is_binary ? end - 1 : utf8_previous(text, end);

			if (!set_holds(set, text, previous, end))
				break;
			end = MAX(previous, start);
		}
		out[row] = text_slice(text, start, end);
	}
	return true;
}

bool
function_btrim(Call *call, Vector *result, Error *err)
{
	return trim(call, result, true, true, err);
}

bool
function_ltrim(Call *call, Vector *result, Error *err)
{
	return trim(call, result, true, false, err);
}

bool
function_rtrim(Call *call, Vector *result, Error *err)
{
	return trim(call, result, false, true, err);
}

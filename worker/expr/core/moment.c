/*
 * moment.c
 *		Converts a date or timestamp so that it can be compared with a later type.
 *
 * Unlike the cast, comparison accepts a value beyond that type's range, and
 * puts it between all finite values and infinity.
 */
#include "expr/datetime/cast.h"

static bool
convert_row(const Call *call, uint32_t row, int64_t *out)
{
	Vector input = vector_slice(&call->args[0], row);
	Vector output = {.layout = LAYOUT_INT64, .values = out};
	Call single = *call;
	Error ignored;

	input.nulls = NULL;
	single.rows = 1;
	single.args = &input;
	TRY(datetime_cast(&single, &output, &ignored));
	*out = *(const int64_t *) output.values;
	return true;
}

bool
function_comparable_moment(Call *call, Vector *result, Error *err)
{
	int64_t *out = result->values;

	if (datetime_cast(call, result, err))
		return true;
	for_each_live_row (row, call, result)
	{
		Cell value = vector_cell(&call->args[0], row);
		bool is_late = call->arg_types[0].id == TYPE_DATE ? value.int32 > 0 : value.int64 > 0;

		if (!convert_row(call, row, &out[row]))
			out[row] = is_late ? INT64_MAX - 1 : INT64_MIN + 1;
	}
	return true;
}

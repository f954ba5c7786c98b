/*
 * numeric_layout.c
 *		Moves single numerics to and from text, cells and vectors.
 */
#include <limits.h>
#include <strings.h>

#include "base/cancel.h"
#include "expr/number/numeric_big.h"
#include "expr/number/spelling.h"
#include "expr/number/values.h"
#include "proto/decimal.h"
#include "vector/vector.h"

/* PostgreSQL refuses an exponent from this size on, even that of 0. */
#define EXPONENT_LIMIT (INT_MAX / 2)

static bool
is_word(const char *start, const char *end, const char *word)
{
	return (size_t) (end - start) == strlen(word) && strncasecmp(start, word, end - start) == 0;
}

/* The parts of "12.50e3". */
typedef struct Literal
{
	const char *start; /* the first digit that is not 0 */
	const char *end;
	int64_t digit_count; /* from start on */
	int64_t scale;		 /* negative for zeros that must be appended */
} Literal;

static bool
scan_mantissa(const char **next, const char *end, Literal *literal)
{
	bool after_point = false;
	bool has_digit = false;

	for (; *next < end && (spelling_is_digit(**next) || (**next == '.' && !after_point)); ++*next)
	{
		after_point |= **next == '.';
		if (**next == '.')
			continue;
		has_digit = true;
		literal->scale += after_point;
		if (!literal->start && **next != '0')
			literal->start = *next;
		literal->digit_count += literal->start != NULL;
	}
	literal->end = *next;
	return has_digit;
}

static bool
scan_exponent(const char **next, const char *end, int64_t *exponent)
{
	const char *digits;
	bool negative;

	if (*next == end || (**next != 'e' && **next != 'E'))
		return true;
	++*next;
	negative = spelling_skip_sign(next, end);
	for (digits = *next; *next < end && spelling_is_digit(**next); ++*next)
		*exponent = MIN(*exponent * 10 + (**next - '0'), EXPONENT_LIMIT);
	*exponent = negative ? -*exponent : *exponent;
	return *next > digits;
}

static bool
literal_value(const Literal *literal, Arena *arena, Numeric *out, Error *err)
{
	int scale = (int) MAX(literal->scale, 0);
	int64_t zeros = literal->start ? scale - literal->scale : 0;
	char *text;
	char *next;

	if (literal->digit_count + zeros <= INT128_DIGITS)
	{
		*out = numeric_small(0, scale);
		for (const char *digit = literal->start; digit && digit < literal->end; digit++)
			if (*digit != '.')
				out->small = out->small * 10 + (*digit - '0');
		out->small *= decimal_powers[zeros];
		return true;
	}

	BIG_INTEGER(digits);

	TRY(cancel_check(err));
	TRY(next = text = arena_alloc_bytes(arena, literal->digit_count + zeros + 1, err));
	for (const char *digit = literal->start; digit && digit < literal->end; digit++)
		if (*digit != '.')
			*next++ = *digit;
	memset(next, '0', zeros);
	next[zeros] = '\0';
	mpz_set_str(digits, text, 10);
	return big_to_numeric(digits, scale, arena, out, err);
}

bool
numeric_parse(const char *text, uint32_t length, Arena *arena, Numeric *out, Error *err)
{
	const char *next = text;
	const char *end = text + length;
	Literal literal = {0};
	int64_t exponent = 0;
	bool negative;

	spelling_trim(&next, &end);
	*out = (Numeric){.kind = NUMERIC_NAN};
	if (is_word(next, end, "nan"))
		return true;
	negative = spelling_skip_sign(&next, end);
	out->kind = negative ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY;
	if (is_word(next, end, "inf") || is_word(next, end, "infinity"))
		return true;

	if (!scan_mantissa(&next, end, &literal) || !scan_exponent(&next, end, &exponent))
		return error_input_syntax(err, TYPE_NUMERIC, text, length);
	if (exponent == EXPONENT_LIMIT || exponent == -EXPONENT_LIMIT)
		return numeric_overflow(err);
	if (next < end)
		return error_input_syntax(err, TYPE_NUMERIC, text, length);
	literal.scale -= exponent;
	if (literal.scale > NUMERIC_MOST_SCALE ||
		(literal.start && literal.digit_count - literal.scale > NUMERIC_MOST_WHOLE_DIGITS))
		return numeric_overflow(err);
	TRY(literal_value(&literal, arena, out, err));
	if (negative)
		*out = numeric_negate(out);
	return true;
}

bool
numeric_from_text(const StringView *text, Arena *arena, Numeric *out, Error *err)
{
	out->kind = NUMERIC_SMALL;
	return decimal_parse(text, &out->small, &out->scale) ||
		   numeric_parse(string_bytes(text), text->length, arena, out, err);
}

static bool
spell_big(const Numeric *value, Arena *arena, StringView *out, Error *err)
{
	BIG_INTEGER(digits);
	size_t scale = value->scale;
	size_t count;
	size_t zeros;
	char *text;
	char *start;

	TRY(cancel_check(err));
	big_set(digits, value, 0);
	mpz_abs(digits, digits);
	TRY(text = arena_alloc_bytes(arena, MAX(mpz_sizeinbase(digits, 10), scale) + 4, err));
	text[0] = '-';
	start = text + (numeric_sign(value) < 0);
	count = strlen(mpz_get_str(start, 10, digits));
	zeros = count > scale ? 0 : scale + 1 - count;
	memmove(start + zeros, start, count);
	memset(start, '0', zeros);
	start += zeros + count - scale;
	memmove(start + 1, start, scale);
	*start = '.';
	*out = string_view(text, start - text + (scale > 0) + scale);
	return true;
}

bool
numeric_to_text(const Numeric *value, Arena *arena, StringView *out, Error *err)
{
	static const char *const words[] = {[NUMERIC_NAN] = "NaN",
										[NUMERIC_INFINITY] = "Infinity",
										[NUMERIC_MINUS_INFINITY] = "-Infinity"};
	char text[DECIMAL_TEXT_SIZE];

	if (!numeric_is_finite(value))
		*out = string_view(words[value->kind], strlen(words[value->kind]));
	else if (value->kind == NUMERIC_BIG || value->scale > INT128_DIGITS)
		return spell_big(value, arena, out, err);
	else
		*out = string_view_padded(text, decimal_format(value->small, value->scale, text));
	return string_keep(out, arena, err);
}

bool
numeric_read(const Vector *vector, uint32_t row, Arena *arena, Numeric *out, Error *err)
{
	if (vector->layout == LAYOUT_STRING)
		return numeric_from_text(&VECTOR_AT(StringView, vector, row), arena, out, err);
	*out = numeric_small(vector->layout == LAYOUT_INT128 ? VECTOR_AT(Int128, vector, row)
														 : integer_at(vector, row),
						 vector->scale);
	return true;
}

bool
numeric_to_type(const Numeric *value, DataType type, Arena *arena, Numeric *out, Error *err)
{
	if (type.scale == SCALE_VARIES)
	{
		*out = *value;
		return true;
	}
	if (type.precision == 0)
		return numeric_round(value, type.scale, ROUND_NEAREST, arena, out, err);
	if (value->kind == NUMERIC_NAN)
	{
		error_write(err, ERROR_UNSUPPORTED, "cannot read NaN as type numeric(%d,%d)",
					type.precision, type.scale);
		return error_hint(err, "Declare the column as numeric, with no precision.");
	}
	return numeric_fit(value, type.precision, type.scale, arena, out, err);
}

bool
numeric_to_cell(const Numeric *value, DataType type, Arena *arena, Cell *out, Error *err)
{
	Numeric fitted;

	TRY(numeric_to_type(value, type, arena, &fitted, err));
	if (type_layout(type) == LAYOUT_STRING)
		return numeric_to_text(&fitted, arena, &out->string, err);
	if (type_layout(type) == LAYOUT_INT64)
		out->int64 = (int64_t) fitted.small;
	else
		out->int128 = fitted.small;
	return true;
}

/* A vector with no values yet. */
static Vector
narrowest_shape(const Numeric *values, const uint8_t *nulls, uint32_t rows)
{
	const Vector text = {.layout = LAYOUT_STRING};
	UInt128 bits = 1;
	int scale = -1;
	int count;

	for (uint32_t row = 0; row < rows; row++)
	{
		const Numeric *value = &values[row];
		Int128 magnitude;

		if (nulls && nulls[row])
			continue;
		if (value->kind != NUMERIC_SMALL || (scale >= 0 && value->scale != scale))
			return text;
		magnitude = value->small < 0 ? -value->small : value->small;
		if (magnitude >= decimal_powers[INT128_DIGITS] || value->scale > INT128_DIGITS)
			return text;
		scale = value->scale;
		bits |= magnitude;
	}
	count = bits >> 64 ? 128 - __builtin_clzll(bits >> 64) : 64 - __builtin_clzll(bits);
	return (Vector){.layout = count < 64 ? LAYOUT_INT64 : LAYOUT_INT128,
					.scale = MAX(scale, 0),
					.magnitude_bits = count};
}

bool
numeric_to_vector(const Numeric *values, uint8_t *nulls, uint32_t rows, Arena *arena, Vector *out,
				  Error *err)
{
	Vector vector = narrowest_shape(values, nulls, rows);
	size_t size = layout_width(vector.layout) * rows;

	vector.values = arena_take(arena, size);
	vector.nulls = nulls;
	if (nulls)
		memset(vector.values, 0, size);
	for (uint32_t row = 0; row < rows; row++)
		if (nulls && nulls[row])
			continue;
		else if (vector.layout == LAYOUT_INT64)
			((int64_t *) vector.values)[row] = (int64_t) values[row].small;
		else if (vector.layout == LAYOUT_INT128)
			((Int128 *) vector.values)[row] = values[row].small;
		else
			TRY(numeric_to_text(&values[row], arena, (StringView *) vector.values + row, err));
	*out = vector;
	return true;
}

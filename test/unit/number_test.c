/*
 * number_test.c
 *		Kernels against their baseline variant, and vectors of numerics against single ones.
 */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "expr/cast.h"
#include "expr/core/compare_kernels.h"
#include "expr/evaluate/lookup_kernels.h"
#include "expr/number/numeric.h"
#include "expr/number/scaled.h"
#include "proto/decimal.h"

#define ROWS 77

static Arena arena;
static Error err;

static int
set_up(void **state)
{
	arena = (Arena){.memory = memory_create(NULL, "test", MEMORY_UNLIMITED)};
	cpu_isa = cpu_best_isa();
	srandom(1);
	return 0;
}

static int
tear_down(void **state)
{
	memory_destroy(arena.memory);
	return 0;
}

static Int128
random_integer(int bits)
{
	UInt128 value = 0;

	for (int i = 0; i < 5; i++)
		value = value << 31 ^ random();
	return (Int128) value >> (127 - bits);
}

static Vector
random_vector(Layout layout, int bits, bool constant)
{
	static const double floats[] = {0, -0.0, 1, -2.5, 1e-30, 3e38, NAN, INFINITY};
	Vector out = {constant ? VECTOR_CONSTANT : VECTOR_FLAT, layout,
				  .values = ARENA_NEW(&arena, Cell, ROWS)};

	for (int row = 0; row < ROWS; row++)
	{
		Cell cell = {.int128 = random_integer(bits)};

		if (layout == LAYOUT_FLOAT32)
			cell.float32 = (float) floats[random() % LENGTH_OF(floats)];
		else if (layout == LAYOUT_FLOAT64)
			cell.float64 = floats[random() % LENGTH_OF(floats)];
		memcpy((char *) out.values + row * layout_width(layout), &cell, layout_width(layout));
	}
	return out;
}

static void
check_arithmetic_variant(Isa isa, Operation operation, const Vector *a, const Vector *b)
{
	Cell out[2][ROWS] = {0};
	uint8_t differs[ROWS];
	bool doubt[2];

	for (int i = 0; i < 2; i++)
	{
		cpu_isa = i ? isa : ISA_BASELINE;
		doubt[i] = arithmetic_kernels()->checked[a->layout][operation](a, b, ROWS, out[i]);
	}
	assert_int_equal(doubt[0], doubt[1]);
	compare_kernels()->compare[a->layout]((Test){RELATION_EQUAL, true}, out[0], out[1], false, ROWS,
										  differs);
	assert_null(memchr(differs, 1, ROWS));
}

static void
check_compare_variant(Isa isa, Test test, const Vector *a, const Vector *b)
{
	uint8_t out[2][ROWS];

	for (int i = 0; i < 2; i++)
	{
		cpu_isa = i ? isa : ISA_BASELINE;
		compare_kernels()->compare[a->layout](test, a->values, b->values,
											  b->form == VECTOR_CONSTANT, ROWS, out[i]);
	}
	assert_memory_equal(out[0], out[1], ROWS);
}

static void
variants_agree(void **state)
{
	static const Layout layouts[] = {LAYOUT_INT32, LAYOUT_INT64, LAYOUT_FLOAT32, LAYOUT_FLOAT64};

	for (int round = 0; round < 4000; round++)
	{
		Layout layout = layouts[round % LENGTH_OF(layouts)];
		Isa isa = random() % (cpu_best_isa() + 1);
		Vector a = random_vector(layout, (int) (random() % 64), random() % 4 == 0);
		Vector b = random_vector(layout, (int) (random() % 64), random() % 4 == 0);
		Operation operation = random() % OPERATION_COUNT;

		if (arithmetic_kernels()->checked[layout][operation])
			check_arithmetic_variant(isa, operation, &a, &b);
		check_compare_variant(isa, (Test){random() % 3, random() % 2}, &a, &b);
		arena_reset(&arena);
	}
}

static void
small_dictionaries_are_looked_up(void **state)
{
	for (int round = 0; round < 1000; round++)
	{
		bool booleans = round % 2;
		Vector vector = random_vector(LAYOUT_INT64, round % 40, false);
		uint32_t codes[ROWS];
		int64_t out[ROWS];
		uint32_t done;

		vector.form = VECTOR_DICTIONARY;
		vector.layout = booleans ? LAYOUT_BOOL : LAYOUT_INT64;
		vector.dictionary_size = 1 + random() % (booleans ? 300 : 20);
		vector.codes = codes;
		for (uint32_t i = 0; booleans && i < vector.dictionary_size; i++)
			((uint8_t *) vector.values)[i] = random() % 2;
		for (int row = 0; row < ROWS; row++)
			codes[row] = random() % vector.dictionary_size;
		cpu_isa = random() % (cpu_best_isa() + 1);
		done = lookup_kernels()->look_up(&vector, ROWS, out);
		if (done > 0)
			assert_memory_equal(out, vector_flatten(&vector, done, &arena).values,
								done * layout_width(vector.layout));
	}
}

static Vector
random_numerics(bool constant)
{
	int bits = (int) (random() % (random() % 2 ? 40 : 126));
	Vector out =
		random_vector(bits < 64 && random() % 4 ? LAYOUT_INT64 : LAYOUT_INT128, bits, constant);

	out.scale = random() % 2 ? 2 : random() % 25;
	return out;
}

static void
check_scaled_row(Operation operation, const Vector *a, const Vector *b, const Vector *out,
				 uint32_t row)
{
	Numeric x = {0};
	Numeric y = {0};
	Numeric found = {0};

	assert_true(numeric_read(a, row, &arena, &x, &err) && numeric_read(b, row, &arena, &y, &err) &&
				numeric_read(out, row, &arena, &found, &err));
	if (operation == OPERATION_MULTIPLY)
		assert_true(numeric_multiply(&x, &y, &arena, &x, &err));
	else
		assert_true((operation == OPERATION_ADD ? numeric_add : numeric_subtract)(&x, &y, &arena,
																				  &x, &err));
	assert_int_equal(numeric_compare(&found, &x), 0);
	assert_int_equal(found.scale, x.scale);
	assert_true((found.small < 0 ? -found.small : found.small) <= (Int128) 1
																	  << out->magnitude_bits);
}

static void
scaled_vectors_are_exact(void **state)
{
	int vectorized = 0;

	for (int round = 0; round < 3000; round++)
	{
		Operation operation = round % (OPERATION_MULTIPLY + 1);
		Vector a = random_numerics(round % 5 == 0);
		Vector b = random_numerics(round % 5 == 1);
		Vector out = vector_create(type_plain(TYPE_NUMERIC), ROWS, &arena);

		cpu_isa = random() % (cpu_best_isa() + 1);
		if (scaled_arithmetic(operation, a, b, type_plain(TYPE_NUMERIC), ROWS, &arena, &out))
		{
			vectorized++;
			for (uint32_t row = 0; row < ROWS; row++)
				check_scaled_row(operation, &a, &b, &out, row);
		}
		arena_reset(&arena);
	}
	assert_in_range(vectorized, 2000, 2999);
}

static Numeric
parsed(const char *text)
{
	Numeric value;

	assert_true(numeric_parse(text, strlen(text), &arena, &value, &err));
	return value;
}

static void
assert_text(StringView found, const char *expected)
{
	assert_int_equal(found.length, strlen(expected));
	assert_memory_equal(string_bytes(&found), expected, found.length);
}

static void
assert_numeric(const Numeric *value, const char *expected)
{
	StringView text;

	assert_true(numeric_to_text(value, &arena, &text, &err));
	assert_text(text, expected);
}

static void
decimals_survive_their_text(void **state)
{
	for (int round = 0; round < 20000; round++)
	{
		Int128 value = random_integer(round % 126);
		int scale = (int) (random() % (INT128_DIGITS + 1));
		char text[DECIMAL_TEXT_SIZE];
		StringView view = string_view(text, decimal_format(value, scale, text));
		Numeric slow;
		Numeric fast;

		assert_true(decimal_parse(&view, &fast.small, &fast.scale));
		assert_true(numeric_parse(text, view.length, &arena, &slow, &err));
		assert_true(fast.small == value && slow.small == value);
		assert_true(fast.scale == scale && slow.scale == scale);
	}
}

static void
division_picks_postgres_scale(void **state)
{
	static const char *const cases[][3] = {
		{"1.00", "3.00", "0.33333333333333333333"},
		{"10", "4", "2.5000000000000000"},
		{"-2", "3", "-0.66666666666666666667"},
		{"0", "7", "0.00000000000000000000"},
		{"1e50", "3", "33333333333333333333333333333333333333333333333333"},
		{"1", "1e30", "0.000000000000000000000000000001000000000000000000"},
		{"5", "-inf", "0"},
		{"NaN", "0", "NaN"},
	};

	for (size_t i = 0; i < LENGTH_OF(cases); i++)
	{
		Numeric a = parsed(cases[i][0]);
		Numeric b = parsed(cases[i][1]);

		assert_true(numeric_divide(&a, &b, &arena, &a, &err));
		assert_numeric(&a, cases[i][2]);
	}
}

static void
sums_pass_128_bits_and_return(void **state)
{
	Numeric addend = parsed("9e37");
	NumericSum sum = {0};

	for (int i = 0; i < 100; i++)
		assert_true(numeric_sum_add(&sum, &addend, &arena, &err));
	assert_numeric(&sum.total, "9000000000000000000000000000000000000000");
	addend = parsed("-8999999999999999999999999999999999999999.5");
	assert_true(numeric_sum_add(&sum, &addend, &arena, &err));
	assert_numeric(&sum.total, "0.5");
}

static void
products_have_a_bound(void **state)
{
	Numeric value = parsed("1e70000");

	assert_false(numeric_multiply(&value, &value, &arena, &value, &err));
	assert_string_equal(err.message, "value overflows numeric format");
}

static void
floats_are_spelled_shortest(void **state)
{
	static const struct
	{
		double value;
		const char *text;
	} cases[] = {{0.1, "0.1"},
				 {-0.0, "-0"},
				 {1e15, "1e+15"},
				 {1e-4, "0.0001"},
				 {5e-324, "5e-324"},
				 {0x1p-44, "5.684341886080802e-14"},
				 {123456789012345.6, "123456789012345.6"},
				 {1e23, "9.999999999999999e+22"}};

	for (size_t i = 0; i < LENGTH_OF(cases); i++)
	{
		StringView text;

		assert_true(cast_format(&(Cell){.float64 = cases[i].value}, type_plain(TYPE_FLOAT8), NULL,
								&arena, &text, &err));
		assert_text(text, cases[i].text);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(variants_agree, set_up, tear_down),
		cmocka_unit_test_setup_teardown(small_dictionaries_are_looked_up, set_up, tear_down),
		cmocka_unit_test_setup_teardown(scaled_vectors_are_exact, set_up, tear_down),
		cmocka_unit_test_setup_teardown(decimals_survive_their_text, set_up, tear_down),
		cmocka_unit_test_setup_teardown(division_picks_postgres_scale, set_up, tear_down),
		cmocka_unit_test_setup_teardown(sums_pass_128_bits_and_return, set_up, tear_down),
		cmocka_unit_test_setup_teardown(products_have_a_bound, set_up, tear_down),
		cmocka_unit_test_setup_teardown(floats_are_spelled_shortest, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

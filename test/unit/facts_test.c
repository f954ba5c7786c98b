/*
 * facts_test.c
 *		Distinct counts over many parts, and types united over many files.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "format/facts.h"
#include "format/widen.h"

#define PARTS 100
#define PART_ROWS 10000

/* Part i has its range from i * shift on, or none if its span is negative. */
static uint64_t
distinct_of(TypeId type, double part_distinct, double span, double shift)
{
	FactsSum sum = {0};
	FieldFacts total = {.type = type_plain(type)};

	for (int i = 0; i < PARTS; i++)
		facts_add(&sum,
				  &(FieldFacts){.distinct = part_distinct,
								.has_range = span >= 0,
								.least = i * shift,
								.greatest = i * shift + span},
				  PART_ROWS, 1);
	facts_total(&sum, &total);
	return (uint64_t) total.distinct;
}

static void
distinct_counts_follow_the_ranges(void **state)
{
	/* A status, a unique text, and a foreign key to 50,000 names. */
	assert_int_equal(distinct_of(TYPE_TEXT, 7, -1, 0), 7);
	assert_int_equal(distinct_of(TYPE_TEXT, PART_ROWS, -1, 0), PARTS * PART_ROWS);
	assert_in_range(distinct_of(TYPE_TEXT, 9063, -1, 0), 48000, 52000);

	/* A day per part, a clustered key with four rows each, and a key known by its range alone. */
	assert_int_equal(distinct_of(TYPE_DATE, 1, 0, 1), PARTS);
	assert_in_range(distinct_of(TYPE_INT8, 2500, 9999, 10000), 249000, 251000);
	assert_int_equal(distinct_of(TYPE_INT8, -1, 29999, 0), 30000);
}

static void
check_union(DataType a, DataType b, DataType c, bool is_schemaless, DataType expected)
{
	const DataType types[] = {a, b, c};

	for (int order = 0; order < 6; order++)
	{
		TypeSet set = {0};
		const char *name;

		widen_add(&set, &(FieldFacts){.untyped = true}, is_schemaless);
		for (int i = 0; i < 3; i++)
			widen_add(&set, &(FieldFacts){.type = types[(order + i * (1 + order / 3)) % 3]},
					  is_schemaless);
		assert_true(type_equal(widen_result(&set, &name), expected));
	}
}

static void
types_unite_in_any_order(void **state)
{
	DataType int2 = type_plain(TYPE_INT2);
	DataType int4 = type_plain(TYPE_INT4);
	DataType int8 = type_plain(TYPE_INT8);
	DataType text = type_plain(TYPE_TEXT);
	DataType date = type_plain(TYPE_DATE);
	DataType jsonb = type_plain(TYPE_JSONB);

	check_union(int2, int8, int4, false, int8);
	check_union(int4, type_numeric(5, 4), type_numeric(12, 1), false, type_numeric(15, 4));
	check_union(int8, type_plain(TYPE_NUMERIC), int2, true, type_plain(TYPE_NUMERIC));
	check_union(int2, int4, type_plain(TYPE_FLOAT4), false, type_plain(TYPE_FLOAT8));
	check_union(date, type_plain(TYPE_TIMESTAMP), text, true, text);
	check_union(date, int4, text, false, text);
	check_union(date, int4, text, true, jsonb);
	check_union(type_array_of(int2), type_array_of(int8), type_array_of(int4), false,
				type_array_of(int8));
	check_union(type_array_of(int4), int4, int4, false, jsonb);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(distinct_counts_follow_the_ranges),
		cmocka_unit_test(types_unite_in_any_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

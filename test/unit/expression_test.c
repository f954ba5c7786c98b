/*
 * expression_test.c
 *		The evaluator against a row-by-row one, over random trees and every form of vector.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/cpu.h"
#include "expr/program.h"
#include "proto/function.h"

#define COLUMNS 3
#define LARGE_DICTIONARY 5000

typedef struct Fixture
{
	Memory *memory;
	Arena arena;
	DataType types[COLUMNS];
	ProgramScope scope;
	Error err;
} Fixture;

static int
set_up(void **state)
{
	Memory *memory = memory_create(NULL, "test", MEMORY_UNLIMITED);
	Fixture *f = *state = MEMORY_NEW(memory, Fixture, 1);

	f->memory = f->arena.memory = memory;
	for (int i = 0; i < COLUMNS; i++)
		f->types[i] = type_plain(TYPE_INT4);
	f->scope = (ProgramScope){f->types, COLUMNS, 1, NULL, memory};
	srandom(1);
	return !environment_create(NULL, memory, &f->scope.environment, &f->err);
}

static int
tear_down(void **state)
{
	memory_destroy(((Fixture *) *state)->memory);
	return 0;
}

#define NODE(f, kind, index, type, ...)                                                            \
	node(f, DRILL__EXPR_KIND__##kind, index, type, (Drill__Expr *[]){__VA_ARGS__, NULL})

static Drill__Expr *
node(Fixture *f, Drill__ExprKind kind, uint32_t index, TypeId type, Drill__Expr **args)
{
	Drill__Expr *out = ARENA_NEW(&f->arena, Drill__Expr, 1);

	drill__expr__init(out);
	out->kind = kind;
	out->index = index;
	out->type = ARENA_NEW(&f->arena, Drill__Type, 1);
	type_encode(type_plain(type), out->type);
	while (args[out->n_args])
		out->n_args++;
	out->args = ARENA_NEW(&f->arena, Drill__Expr *, out->n_args + 1);
	memcpy(out->args, args, out->n_args * sizeof(Drill__Expr *));
	return out;
}

static Drill__Expr *
constant(Fixture *f, int32_t value, bool is_null)
{
	Drill__Expr *out = NODE(f, CONSTANT, 0, TYPE_INT4, NULL);

	out->has_value = !is_null;
	out->value = (ProtobufCBinaryData){
		sizeof value, memcpy(arena_take(&f->arena, sizeof value), &value, sizeof value)};
	return out;
}

static Drill__Expr *random_test(Fixture *f, int depth, int columns);

static Drill__Expr *
random_number(Fixture *f, int depth, int columns)
{
	switch (random() % (depth > 0 ? 7 : 3))
	{
		case 0:
			return constant(f, (int32_t) (random() % 7 - 2), random() % 10 == 0);
		case 1:
		case 2:
			return NODE(f, COLUMN, random() % columns, TYPE_INT4, NULL);
		case 3:
		case 4:
			return NODE(f, CALL, random() % 2 ? FN_DIVIDE : FN_SAFE_SUBTRACT, TYPE_INT4,
						random_number(f, depth - 1, columns), random_number(f, depth - 1, columns));
		case 5:
			return NODE(f, COALESCE, 0, TYPE_INT4, random_number(f, depth - 1, columns),
						random_number(f, depth - 1, columns));
		default:
			return NODE(f, CASE, 0, TYPE_INT4, random_test(f, depth - 1, columns),
						random_number(f, depth - 1, columns), random_test(f, depth - 1, columns),
						random_number(f, depth - 1, columns), random_number(f, depth - 1, columns));
	}
}

static Drill__Expr *
random_test(Fixture *f, int depth, int columns)
{
	switch (random() % (depth > 0 ? 6 : 3))
	{
		case 0:
			return NODE(f, CALL, FN_IS_NULL, TYPE_BOOL, random_number(f, depth - 1, columns));
		case 1:
		case 2:
			return NODE(f, CALL, random() % 2 ? FN_LESS : FN_EQUAL, TYPE_BOOL,
						random_number(f, depth - 1, columns), random_number(f, depth - 1, columns));
		case 3:
			return NODE(f, CALL, FN_NOT, TYPE_BOOL, random_test(f, depth - 1, columns));
		case 4:
			return NODE(f, AND, 0, TYPE_BOOL, random_test(f, depth - 1, columns),
						random_test(f, depth - 1, columns), random_test(f, depth - 1, columns));
		default:
			return NODE(f, OR, 0, TYPE_BOOL, random_test(f, depth - 1, columns),
						random_test(f, depth - 1, columns), random_test(f, depth - 1, columns));
	}
}

/* Outcomes of the row-by-row evaluator that are not numbers. */
#define IS_NULL INT64_MIN
#define FAILS INT64_MAX

static int64_t
apply(FunctionId function, int64_t a, int64_t b)
{
	if (a == FAILS || b == FAILS)
		return FAILS;
	if (function == FN_IS_NULL)
		return a == IS_NULL;
	if (a == IS_NULL || b == IS_NULL)
		return IS_NULL;
	if (function == FN_DIVIDE)
		return b == 0 ? FAILS : a / b;
	if (function == FN_SAFE_SUBTRACT || function == FN_NOT)
		return function == FN_NOT ? !a : a - b;
	return function == FN_LESS ? a < b : a == b;
}

static int64_t
value_at(const Vector *vector, uint32_t row)
{
	if (vector_is_null(vector, row))
		return IS_NULL;
	return vector->layout == LAYOUT_BOOL ? VECTOR_AT(uint8_t, vector, row)
										 : VECTOR_AT(int32_t, vector, row);
}

static int64_t
interpret(const Drill__Expr *e, const Vector *columns, uint32_t row)
{
	int64_t decisive = e->kind == DRILL__EXPR_KIND__OR;
	int64_t undecided = !decisive;
	int64_t value = 0;

	switch (e->kind)
	{
		case DRILL__EXPR_KIND__COLUMN:
			return value_at(&columns[e->index], row);
		case DRILL__EXPR_KIND__CONSTANT:
			return e->has_value ? *(const int32_t *) e->value.data : IS_NULL;
		case DRILL__EXPR_KIND__CALL:
			return apply(e->index, interpret(e->args[0], columns, row),
						 e->n_args > 1 ? interpret(e->args[1], columns, row) : 0);
		case DRILL__EXPR_KIND__COALESCE:
			value = interpret(e->args[0], columns, row);
			return value == IS_NULL ? interpret(e->args[1], columns, row) : value;
		case DRILL__EXPR_KIND__CASE:
			for (size_t i = 0; i + 1 < e->n_args; i += 2)
				if ((value = interpret(e->args[i], columns, row)) > 0)
					return value == FAILS ? FAILS : interpret(e->args[i + 1], columns, row);
			return interpret(e->args[e->n_args - 1], columns, row);
		default:
			for (size_t i = 0; i < e->n_args; i++)
				if ((value = interpret(e->args[i], columns, row)) == decisive || value == FAILS)
					return value;
				else if (value == IS_NULL)
					undecided = IS_NULL;
			return undecided;
	}
}

/* Entry 0 is a zero that no row has, and each dictionary's size serves as its id. */
static Vector
random_column(Fixture *f, uint32_t rows)
{
	Vector column = vector_create(f->types[0], LARGE_DICTIONARY, &f->arena);
	int32_t *values = column.values;
	int32_t least = random() % 3 == 0 ? 0 : 1;

	column.form = random() % 2 ? VECTOR_DICTIONARY : (random() % 4 ? VECTOR_FLAT : VECTOR_CONSTANT);
	column.dictionary_size = random() % 4 ? 8 : LARGE_DICTIONARY;
	column.dictionary_id = random() % 4 ? column.dictionary_size : 0;
	for (uint32_t i = 0; i < LARGE_DICTIONARY; i++)
		values[i] = column.form == VECTOR_DICTIONARY ? (int32_t) (i + 19) % 20 + (i ? 1 : -19)
													 : least + (int32_t) (random() % 12);
	column.codes = ARENA_NEW(&f->arena, uint32_t, rows);
	column.nulls = random() % 2 ? arena_take(&f->arena, rows) : NULL;
	for (uint32_t row = 0; row < rows; row++)
	{
		column.codes[row] = 1 + random() % (column.dictionary_size - 1);
		if (column.nulls)
			column.nulls[row] = random() % 5 == 0;
	}
	return column;
}

static void
check_run(Fixture *f, Program *program, const Drill__Expr *e, const Batch *batch)
{
	Vector result;
	bool succeeded = program_run(program, 0, batch, &result, &f->err);
	bool fails = false;

	for (uint32_t row = 0; row < batch->rows && !fails; row++)
	{
		int64_t expected = interpret(e, batch->columns, row);

		fails = expected == FAILS;
		if (succeeded && !fails)
			assert_int_equal(value_at(&result, row), expected);
	}
	assert_int_equal(succeeded, !fails);
}

static void
check_select(Fixture *f, Program *program, Drill__Expr *const *tests, const Batch *batch)
{
	const uint32_t *rows;
	uint32_t count;
	uint32_t found = 0;
	bool succeeded = program_select(program, 0, batch, &rows, &count, &f->err);

	for (uint32_t row = 0; row < batch->rows; row++)
	{
		int64_t passed = 1;

		for (int i = 0; i < 3 && passed == 1; i++)
			passed = interpret(tests[i], batch->columns, row);

		/* A condition's own ANDs may stop at a NULL, before they would fail. */
		if (passed == FAILS && !succeeded)
			return;
		if (succeeded && passed == 1)
			assert_true(found < count && rows[found++] == row);
	}
	assert_true(succeeded);
	assert_int_equal(found, count);
}

static void
agrees_with_row_by_row_evaluation(void **state)
{
	Fixture *f = *state;

	for (int round = 0; round < 400; round++)
	{
		int width = 1 + round % COLUMNS;
		Drill__Expr *value = round % 2 ? random_number(f, 3, width) : random_test(f, 3, width);
		Drill__Expr *tests[] = {random_test(f, 1, width), random_test(f, 2, width),
								random_test(f, 1, width)};
		Program *run;
		Program *select;

		cpu_isa = random() % (cpu_best_isa() + 1);
		f->scope.memory = memory_create(f->memory, "round", MEMORY_UNLIMITED);
		assert_true(program_compile(&value, 1, &f->scope, &run, &f->err));
		assert_true(program_compile(tests, LENGTH_OF(tests), &f->scope, &select, &f->err));
		for (int i = 0; i < 5; i++)
		{
			Vector columns[COLUMNS];
			Batch batch = {round % 8 == 0 ? BATCH_ROWS : random() % 100, columns};

			for (int column = 0; column < width; column++)
				columns[column] = random_column(f, batch.rows + 1);
			check_run(f, run, value, &batch);
			check_select(f, select, tests, &batch);
		}
		memory_destroy(f->scope.memory);
		arena_reset(&f->arena);
	}
}

static void
keeps_results_per_dictionary(void **state)
{
	Fixture *f = *state;
	int32_t entries[] = {3, 9};
	uint32_t codes[] = {0, 1, 1, 0};
	Vector column = {VECTOR_DICTIONARY, LAYOUT_INT32,		  .values = entries,
					 .codes = codes,	.dictionary_size = 2, .dictionary_id = 7};
	Drill__Expr *e = NODE(f, CALL, FN_ADD, TYPE_INT4, NODE(f, COLUMN, 0, TYPE_INT4, NULL),
						  constant(f, 1, false));
	Program *program;
	Vector results[3];

	assert_true(program_compile(&e, 1, &f->scope, &program, &f->err));
	for (int i = 0; i < 3; i++)
	{
		column.dictionary_id += i == 2;
		assert_true(program_run(program, 0, &(Batch){4, &column}, &results[i], &f->err));
		assert_int_equal(results[i].form, VECTOR_DICTIONARY);
		assert_int_equal(value_at(&results[i], 1), 10);
	}
	assert_int_equal(results[0].dictionary_id, results[1].dictionary_id);
	assert_int_not_equal(results[1].dictionary_id, results[2].dictionary_id);
}

static void
leaves_its_input_alone(void **state)
{
	Fixture *f = *state;
	int32_t entries[] = {3, 9};
	uint32_t codes[] = {0, 1, 1, 0};
	Vector column = {VECTOR_DICTIONARY, LAYOUT_INT32, .values = entries, .codes = codes,
					 .dictionary_size = 2};
	Drill__Expr *e =
		NODE(f, COALESCE, 0, TYPE_INT4, NODE(f, COLUMN, 0, TYPE_INT4, NULL), constant(f, 1, false));
	Program *program;
	Vector result;

	assert_true(program_compile(&e, 1, &f->scope, &program, &f->err));
	assert_true(program_run(program, 0, &(Batch){4, &column}, &result, &f->err));
	assert_int_equal(value_at(&result, 0), 3);
	assert_int_equal(entries[0], 3);
}

static void
refuses_bad_messages(void **state)
{
	Fixture *f = *state;
	Drill__Expr *one = constant(f, 1, false);
	Drill__Expr *too_short = constant(f, 1, false);
	Drill__Expr *bad[] = {NODE(f, COLUMN, COLUMNS, TYPE_INT4, NULL),
						  NODE(f, COLUMN, 0, TYPE_TEXT, NULL),
						  NODE(f, CALL, FUNCTION_COUNT, TYPE_INT4, one),
						  NODE(f, CALL, FN_ADD, TYPE_INT4, one),
						  NODE(f, CALL, FN_EQUAL, TYPE_INT4, one, one),
						  NODE(f, CALL, FN_CAST, TYPE_DATE, one),
						  NODE(f, AND, 0, TYPE_BOOL, one),
						  NODE(f, CASE, 0, TYPE_INT4, one, one),
						  too_short};
	Program *program;

	too_short->value.len--;
	for (size_t i = 0; i < LENGTH_OF(bad); i++)
	{
		assert_false(program_compile(&bad[i], 1, &f->scope, &program, &f->err));
		assert_string_equal(f->err.sqlstate, ERROR_PROTOCOL);
	}
}

static void
limits_depth(void **state)
{
	Fixture *f = *state;
	Drill__Expr *e = NODE(f, COLUMN, 0, TYPE_INT4, NULL);
	Vector column = vector_constant(f->types[0], &(Cell){.int32 = 1}, &f->arena);
	Program *program;
	Vector result;

	for (int depth = 1; depth < EXPRESSION_MOST_DEPTH; depth++)
		e = NODE(f, CALL, FN_ADD, TYPE_INT4, e, constant(f, 1, false));
	assert_true(program_compile(&e, 1, &f->scope, &program, &f->err));
	assert_true(program_run(program, 0, &(Batch){1, &column}, &result, &f->err));
	assert_int_equal(value_at(&result, 0), EXPRESSION_MOST_DEPTH);

	e = NODE(f, CALL, FN_NEGATE, TYPE_INT4, e);
	assert_false(program_compile(&e, 1, &f->scope, &program, &f->err));
	assert_string_equal(f->err.sqlstate, "54001");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(agrees_with_row_by_row_evaluation, set_up, tear_down),
		cmocka_unit_test_setup_teardown(keeps_results_per_dictionary, set_up, tear_down),
		cmocka_unit_test_setup_teardown(leaves_its_input_alone, set_up, tear_down),
		cmocka_unit_test_setup_teardown(refuses_bad_messages, set_up, tear_down),
		cmocka_unit_test_setup_teardown(limits_depth, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/*
 * program.c
 *		Evaluates expressions over batches.
 */
#include "expr/program.h"

#include "expr/evaluate/branch.h"
#include "vector/vector_kernels.h"

/* What one run should build at most, and the rows of the run that finds out how much it does. */
#define RUN_BYTES ((size_t) 4 << 20)
#define TRIAL_ROWS 32

struct Program
{
	Graph graph;
	ProgramScope scope;
	bool builds_strings;
	Lane **lanes; /* each made by its own thread, when it is first used */
};

static bool
any_builds_strings(Drill__Expr *const *expressions, size_t count)
{
	DataType type;

	for (size_t i = 0; i < count; i++)
	{
		const Drill__Expr *expr = expressions[i];

		if ((expr->kind == DRILL__EXPR_KIND__CALL && type_decode(expr->type, &type) &&
			 type_layout(type) == LAYOUT_STRING) ||
			any_builds_strings(expr->args, expr->n_args))
			return true;
	}
	return false;
}

bool
program_compile(Drill__Expr *const *expressions, size_t count, const ProgramScope *scope,
				Program **out, Error *err)
{
	Program *program = MEMORY_NEW(scope->memory, Program, 1);

	program->scope = *scope;
	program->lanes = MEMORY_NEW(scope->memory, Lane *, scope->lanes);
	TRY(graph_build(expressions, count, scope, &program->graph, err));
	program->builds_strings = any_builds_strings(expressions, count);
	*out = program;
	return true;
}

bool
program_uses_column(const Program *program, uint32_t column)
{
	return column < program->scope.width && program->graph.uses_column[column];
}

static Lane *
lane_of(Program *program, int number)
{
	Memory *memory = program->scope.memory;
	Lane *lane = program->lanes[number];

	if (!lane)
	{
		lane = program->lanes[number] = MEMORY_NEW(memory, Lane, 1);
		*lane = (Lane){.environment = program->scope.environment,
					   .memory = memory,
					   .nodes = MEMORY_NEW(memory, NodeState, program->graph.node_count),
					   .batch = {.memory = memory},
					   .entries = {.memory = memory},
					   .kept = {.memory = memory}};
	}
	return lane;
}

static Frame
open_batch(Program *program, int number, const Batch *input)
{
	Lane *lane = lane_of(program, number);

	lane->calls++;
	arena_reset(&lane->batch);
	return (Frame){
		.lane = lane, .arena = &lane->batch, .rows = input->rows, .columns = input->columns};
}

static void
measure_run(const Program *program, Lane *lane, uint32_t rows)
{
	if (program->builds_strings && rows > 0)
		lane->row_bytes = arena_used(&lane->batch) / rows + 1;
}

bool
program_run(Program *program, int lane, const Batch *input, Vector *results, Error *err)
{
	SCOPED(frame_close) Frame frame = open_batch(program, lane, input);

	for (size_t i = 0; i < program->graph.root_count; i++)
	{
		const Node *root = program->graph.roots[i];

		if (input->rows == 0)
			results[i] = vector_constant(root->type, NULL, frame.arena);
		else
			TRY(frame_evaluate(&frame, root, &results[i], err));
	}
	measure_run(program, frame.lane, input->rows);
	return true;
}

uint32_t
program_most_rows(const Program *program, int lane)
{
	const Lane *state = program->lanes[lane];

	if (!program->builds_strings)
		return BATCH_ROWS;
	if (!state || state->row_bytes == 0)
		return TRIAL_ROWS;
	return (uint32_t) MIN(RUN_BYTES / state->row_bytes + 1, BATCH_ROWS);
}

static bool
select_at_once(Program *program, int lane, const Batch *input, const uint32_t **rows,
			   uint32_t *count, Error *err)
{
	SCOPED(frame_close) Frame frame = open_batch(program, lane, input);

	TRY(branch_select(&frame, program->graph.condition, rows, count, err));
	measure_run(program, frame.lane, input->rows);
	return true;
}

static bool
select_in_parts(Program *program, int number, const Batch *input, const uint32_t **rows,
				uint32_t *count, Error *err)
{
	Lane *lane = lane_of(program, number);

	if (!lane->selected)
	{
		lane->selected = MEMORY_NEW(lane->memory, uint32_t, BATCH_ROWS + SELECT_SLACK);
		lane->slices = MEMORY_NEW(lane->memory, Vector, program->scope.width);
	}
	*rows = lane->selected;
	*count = 0;
	for (uint32_t first = 0; first < input->rows;)
	{
		Batch part = {MIN(input->rows - first, program_most_rows(program, number)), lane->slices};
		const uint32_t *passed;
		uint32_t passed_count;

		for (uint32_t i = 0; i < program->scope.width; i++)
			if (program->graph.uses_column[i])
				part.columns[i] = vector_slice(&input->columns[i], first);
		TRY(select_at_once(program, number, &part, &passed, &passed_count, err));
		for (uint32_t i = 0; i < passed_count; i++)
			lane->selected[(*count)++] = first + passed[i];
		first += part.rows;
	}
	return true;
}

bool
program_select(Program *program, int lane, const Batch *input, const uint32_t **rows,
			   uint32_t *count, Error *err)
{
	if (!program->graph.condition)
		return error_bad_plan(err, "a condition is not boolean");
	if (input->rows > program_most_rows(program, lane))
		return select_in_parts(program, lane, input, rows, count, err);
	return select_at_once(program, lane, input, rows, count, err);
}

static bool
uses_columns(const Drill__Expr *expr)
{
	for (size_t i = 0; i < expr->n_args; i++)
		if (uses_columns(expr->args[i]))
			return true;
	return expr->kind == DRILL__EXPR_KIND__COLUMN;
}

bool
program_evaluate_constant(const Drill__Expr *expr, DataType type, const Environment *environment,
						  Arena *arena, Cell *out)
{
	ProgramScope scope = {NULL, 0, 1, environment, arena->memory};
	Drill__Expr **list;
	Program *program;
	Vector result;
	Error ignored;

	if (expr->kind == DRILL__EXPR_KIND__CONSTANT)
		return expr->has_value && cell_from_bytes(expr->value, type_layout(type), out);
	TRY(!uses_columns(expr));
	list = ARENA_NEW(arena, Drill__Expr *, 1);
	*list = (Drill__Expr *) expr;
	TRY(program_compile(list, 1, &scope, &program, &ignored));
	TRY(program_run(program, 0, &(Batch){1, NULL}, &result, &ignored));
	result = vector_canonical(&result, type, 1, arena);
	*out = vector_cell(&result, 0);
	return !vector_is_null(&result, 0);
}

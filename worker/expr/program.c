/*
 * program.c
 *		Evaluates expressions over batches.
 */
#include "expr/program.h"

#include "expr/evaluate/branch.h"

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

bool
program_can_fail(const Program *program)
{
	for (size_t i = 0; i < program->graph.root_count; i++)
		if (program->graph.roots[i]->can_fail)
			return true;
	return false;
}

static Frame
open_batch(Program *program, int number, const Batch *input)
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
	lane->calls++;
	arena_reset(&lane->batch);
	return (Frame){
		.lane = lane, .arena = &lane->batch, .rows = input->rows, .columns = input->columns};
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
	if (program->builds_strings && input->rows > 0)
		frame.lane->row_bytes = arena_used(frame.arena) / input->rows + 1;
	return true;
}

uint32_t
program_most_rows(const Program *program, int number)
{
	const Lane *lane = program->lanes[number];

	if (!program->builds_strings)
		return BATCH_ROWS;
	if (!lane || lane->row_bytes == 0)
		return TRIAL_ROWS;
	return (uint32_t) MIN(RUN_BYTES / lane->row_bytes + 1, BATCH_ROWS);
}

bool
program_select(Program *program, int lane, const Batch *input, const uint32_t **rows,
			   uint32_t *count, Error *err)
{
	SCOPED(frame_close) Frame frame = open_batch(program, lane, input);

	if (!program->graph.condition)
		return error_bad_plan(err, "a condition is not boolean");
	return branch_select(&frame, program->graph.condition, rows, count, err);
}

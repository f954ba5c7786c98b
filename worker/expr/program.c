/*
 * program.c
 *		Evaluates expressions over batches.
 */
#include "expr/program.h"

#include "expr/evaluate/branch.h"

struct Program
{
	Graph graph;
	ProgramScope scope;
	Lane **lanes; /* each made by its own thread, when it is first used */
};

bool
program_compile(Drill__Expr *const *expressions, size_t count, const ProgramScope *scope,
				Program **out, Error *err)
{
	Program *program = MEMORY_NEW(scope->memory, Program, 1);

	program->scope = *scope;
	program->lanes = MEMORY_NEW(scope->memory, Lane *, scope->lanes);
	TRY(graph_build(expressions, count, scope, &program->graph, err));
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
	return true;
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

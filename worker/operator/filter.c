/*
 * filter.c
 *		Keeps the rows that pass some conditions.
 */
#include "operator/operator.h"

typedef struct LANE_ALIGNED FilterLane
{
	Arena arena;
} FilterLane;

typedef struct Filter
{
	Program *conditions;
	FilterLane *lanes;
} Filter;

static Progress
filter_next(Operator *self, int lane, Batch *out, Error *err)
{
	Filter *filter = self->state;
	Arena *arena = &filter->lanes[lane].arena;
	const uint32_t *rows = NULL;
	Batch input;
	Progress progress = operator_next(self->inputs[0], lane, &input, err);

	if (progress != PROGRESS_MORE)
		return progress;
	out->rows = 0;
	if (input.rows > 0)
		TRY(program_select(filter->conditions, lane, &input, &rows, &out->rows, err));

	arena_reset(arena);
	out->columns = ARENA_NEW(arena, Vector, self->width);
	for (uint32_t i = 0; i < self->width && out->rows > 0; i++)
	{
		const Vector *column = &input.columns[self->plan->filter->output[i]];

		out->columns[i] =
			out->rows == input.rows ? *column : vector_gather(column, rows, out->rows, arena);
	}
	return PROGRESS_MORE;
}

bool
filter_create(Operator *self, Error *err)
{
	const Drill__Filter *plan = self->plan->filter;
	Filter *filter = self->state = MEMORY_NEW(self->memory, Filter, 1);
	ProgramScope scope;

	TRY(operator_build_input(self, 0, err));
	TRY(operator_check_output(self, self->inputs[0], plan->output, plan->n_output, err));
	scope = operator_scope(self, self->inputs[0]);
	TRY(program_compile(plan->conditions, plan->n_conditions, &scope, &filter->conditions, err));

	filter->lanes = MEMORY_NEW(self->memory, FilterLane, self->lanes);
	for (int lane = 0; lane < self->lanes; lane++)
		filter->lanes[lane].arena.memory = self->memory;
	self->next = filter_next;
	return true;
}

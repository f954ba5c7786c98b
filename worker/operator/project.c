/*
 * project.c
 *		Computes expressions over each batch: one list of them, or several in turn.
 */
#include "operator/operator.h"

typedef struct LANE_ALIGNED ProjectLane
{
	Batch input;
	uint32_t taken; /* of its rows */
	Batch part;
	Vector *slices;
	size_t next_list; /* 0 when the part is used up */
	Vector *results;
} ProjectLane;

typedef struct Project
{
	Program **lists;
	size_t list_count;
	ProjectLane *lanes;
} Project;

/* Takes the input's next rows: fewer than all where the expressions build long values. */
static void
take_part(Operator *self, int lane)
{
	const Project *project = self->state;
	ProjectLane *state = &project->lanes[lane];
	uint32_t rows = state->input.rows - state->taken;

	for (size_t i = 0; i < project->list_count; i++)
		rows = MIN(rows, program_most_rows(project->lists[i], lane));
	state->part = (Batch){rows, state->taken == 0 ? state->input.columns : state->slices};
	for (uint32_t i = 0; state->taken > 0 && i < self->inputs[0]->width; i++)
		state->slices[i] = vector_slice(&state->input.columns[i], state->taken);
	state->taken += rows;
}

static Progress
project_next(Operator *self, int lane, Batch *out, Error *err)
{
	Project *project = self->state;
	ProjectLane *state = &project->lanes[lane];

	if (state->next_list == 0 && state->taken == state->input.rows)
	{
		Batch input;
		Progress progress = operator_next(self->inputs[0], lane, &input, err);

		if (progress != PROGRESS_MORE)
			return progress;
		state->input = input;
		state->taken = 0;
	}
	if (state->next_list == 0)
		take_part(self, lane);
	*out = (Batch){state->part.rows, state->results};
	if (out->rows > 0)
	{
		TRY(program_run(project->lists[state->next_list], lane, &state->part, out->columns, err));
		state->next_list = (state->next_list + 1) % project->list_count;
	}
	return PROGRESS_MORE;
}

static bool
check_types(const Operator *self, size_t list_count, Error *err)
{
	const Drill__Project *plan = self->plan->project;
	DataType type;

	if (list_count == 0 || plan->n_expressions != list_count * self->width)
		return error_bad_plan(err, "wrong number of expressions");
	for (size_t i = 0; i < plan->n_expressions; i++)
		if (!type_decode(plan->expressions[i]->type, &type) ||
			!type_equal(type, self->types[i % self->width]))
			return error_bad_plan(err, "an expression of the wrong type");
	return true;
}

bool
project_create(Operator *self, Error *err)
{
	const Drill__Project *plan = self->plan->project;
	Project *project = self->state = MEMORY_NEW(self->memory, Project, 1);
	ProgramScope scope;

	project->list_count = self->width > 0 ? plan->n_expressions / self->width : 1;
	TRY(check_types(self, project->list_count, err));
	TRY(operator_build_input(self, 0, err));

	scope = operator_scope(self, self->inputs[0]);
	project->lists = MEMORY_NEW(self->memory, Program *, project->list_count);
	for (size_t i = 0; i < project->list_count; i++)
		TRY(program_compile(i == 0 ? plan->expressions : plan->expressions + i * self->width,
							self->width, &scope, &project->lists[i], err));

	project->lanes = MEMORY_NEW(self->memory, ProjectLane, self->lanes);
	for (int lane = 0; lane < self->lanes; lane++)
	{
		project->lanes[lane].slices = MEMORY_NEW(self->memory, Vector, self->inputs[0]->width);
		project->lanes[lane].results = MEMORY_NEW(self->memory, Vector, self->width);
	}
	self->next = project_next;
	return true;
}

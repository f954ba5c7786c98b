/*
 * union.c
 *		Passes on the rows of each input in turn.
 */
#include "operator/operator.h"

static Progress
union_next(Operator *self, int lane, Batch *out, Error *err)
{
	size_t *current = (size_t *) self->state + lane;

	for (; *current < self->plan->n_inputs; ++*current)
	{
		Progress progress = operator_next(self->inputs[*current], lane, out, err);

		if (progress != PROGRESS_DONE)
			return progress;
	}
	return PROGRESS_DONE;
}

bool
union_create(Operator *self, Error *err)
{
	for (size_t i = 0; i < self->plan->n_inputs; i++)
	{
		TRY(operator_build_input(self, i, err));
		TRY(operator_check_output(self, self->inputs[i], NULL, self->inputs[i]->width, err));
	}
	self->state = MEMORY_NEW(self->memory, size_t, self->lanes);
	self->next = union_next;
	return true;
}

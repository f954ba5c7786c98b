/*
 * union.c
 *		Passes on the rows of each input in turn.
 */
#include "operator/exchange/receiver.h"

typedef struct Union
{
	size_t *current;		 /* the input that each lane is at */
	atomic_int *lanes_ended; /* for each input */
} Union;

static Progress
union_next(Operator *self, int lane, Batch *out, Error *err)
{
	Union *state = self->state;

	for (size_t *at = &state->current[lane]; *at < self->plan->n_inputs; ++*at)
	{
		Progress progress = operator_next(self->inputs[*at], lane, out, err);

		if (progress != PROGRESS_DONE)
			return progress;

		/* It may have ended early, as a join does that has nothing to match. */
		if (++state->lanes_ended[*at] == self->lanes)
			receivers_close(self->inputs[*at]);
	}
	return PROGRESS_DONE;
}

bool
union_create(Operator *self, Error *err)
{
	Union *state = self->state = MEMORY_NEW(self->memory, Union, 1);

	for (size_t i = 0; i < self->plan->n_inputs; i++)
	{
		TRY(operator_build_input(self, i, err));
		TRY(operator_check_output(self, self->inputs[i], NULL, self->inputs[i]->width, err));
	}
	state->current = MEMORY_NEW(self->memory, size_t, self->lanes);
	state->lanes_ended = MEMORY_NEW(self->memory, atomic_int, self->plan->n_inputs);
	self->next = union_next;
	return true;
}

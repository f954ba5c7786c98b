/*
 * limit.c
 *		Skips some rows, passes some on, and then asks its input for no more.
 */
#include <stdatomic.h>

#include "operator/fragment.h"

typedef struct Limit
{
	uint64_t first; /* the rows to keep, as numbered in the order that lanes report them */
	uint64_t end;
	atomic_uint_fast64_t seen;
	Vector *columns; /* width of them for each lane */
} Limit;

static Progress
limit_next(Operator *self, int lane, Batch *out, Error *err)
{
	Limit *limit = self->state;
	Batch input;
	Progress progress;
	uint64_t start;
	uint64_t first;
	uint64_t end;

	if (limit->seen >= limit->end)
		return PROGRESS_DONE;
	progress = operator_next(self->inputs[0], lane, &input, err);
	if (progress != PROGRESS_MORE)
		return progress;

	start = atomic_fetch_add(&limit->seen, input.rows);
	first = MAX(start, limit->first);
	end = MIN(start + input.rows, limit->end);
	*out = (Batch){first < end ? end - first : 0, limit->columns + (size_t) lane * self->width};
	for (uint32_t i = 0; i < self->width && out->rows > 0; i++)
		out->columns[i] = vector_slice(&input.columns[i], first - start);

	/* Other lanes may be waiting for rows that are no longer wanted. */
	if (end == limit->end)
		fragment_wake(self->fragment);
	return PROGRESS_MORE;
}

bool
limit_create(Operator *self, Error *err)
{
	const Drill__Limit *plan = self->plan->limit;
	Limit *limit = self->state = MEMORY_NEW(self->memory, Limit, 1);

	TRY(operator_build_input(self, 0, err));
	TRY(operator_check_output(self, self->inputs[0], NULL, self->inputs[0]->width, err));
	limit->first = plan->offset;
	if (!plan->has_count || __builtin_add_overflow(plan->offset, plan->count, &limit->end))
		limit->end = UINT64_MAX;
	limit->columns = MEMORY_NEW(self->memory, Vector, (size_t) self->lanes * self->width);
	self->next = limit_next;
	return true;
}

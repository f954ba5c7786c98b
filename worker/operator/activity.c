/*
 * activity.c
 *		When a fragment had threads, for the timeline of its profile.
 */
#include "operator/activity.h"
#include "base/error.h"

#define FIRST_STEP 50000

void
activity_init(Activity *activity, uint64_t start)
{
	*activity = (Activity){.start = start, .step = FIRST_STEP};
}

static void
double_steps(Activity *activity)
{
	for (size_t i = 0; i < ACTIVITY_STEPS; i++)
		activity->busy[i] =
			2 * i < ACTIVITY_STEPS ? activity->busy[2 * i] + activity->busy[2 * i + 1] : 0;
	activity->step *= 2;
	activity->step_count = (activity->step_count + 1) / 2;
}

void
activity_add(Activity *activity, uint64_t from, uint64_t to)
{
	from -= activity->start;
	to -= activity->start;
	while (to > activity->step * ACTIVITY_STEPS)
		double_steps(activity);

	while (from < to)
	{
		uint32_t position = (uint32_t) (from / activity->step);
		uint64_t end = MIN(to, (position + 1) * activity->step);

		activity->busy[position] += end - from;
		activity->step_count = MAX(activity->step_count, position + 1);
		from = end;
	}
}

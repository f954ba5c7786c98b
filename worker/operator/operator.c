/*
 * operator.c
 *		What all operators share: checks of their plans, and their profiles.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "operator/build.h"

/* The time that operators below the one now running on this thread have taken. */
static _Thread_local uint64_t nested_nanoseconds;

static pthread_mutex_t metrics_lock = PTHREAD_MUTEX_INITIALIZER;

/* With one writer, this needs no locked instruction. */
static void
figure_add(_Atomic uint64_t *figure, uint64_t amount)
{
	atomic_store_explicit(figure, atomic_load_explicit(figure, memory_order_relaxed) + amount,
						  memory_order_relaxed);
}

Stopwatch
operator_start_timing(void)
{
	Stopwatch watch = {clock_nanoseconds(), nested_nanoseconds};

	nested_nanoseconds = 0;
	return watch;
}

void
operator_stop_timing(Operator *self, int lane, Stopwatch watch)
{
	uint64_t elapsed = clock_nanoseconds() - watch.start;

	figure_add(&self->profile[lane].nanoseconds, elapsed - nested_nanoseconds);
	nested_nanoseconds = watch.outer_nested + elapsed;
}

Progress
operator_next(Operator *self, int lane, Batch *out, Error *err)
{
	Stopwatch watch = operator_start_timing();
	Progress progress = self->next(self, lane, out, err);

	if (progress == PROGRESS_MORE)
		figure_add(&self->profile[lane].rows, out->rows);
	operator_stop_timing(self, lane, watch);
	return progress;
}

ProgramScope
operator_scope(const Operator *self, const Operator *input)
{
	return (ProgramScope){input ? input->types : NULL, input ? input->width : 0, self->lanes,
						  fragment_setup(self->fragment)->environment, self->memory};
}

bool
operator_check_columns(const uint32_t *positions, size_t count, uint32_t width, Error *err)
{
	for (size_t i = 0; i < count; i++)
		if (positions[i] >= width)
			return error_bad_plan(err, "no such column");
	return true;
}

bool
operator_check_output(const Operator *self, const Operator *input, const uint32_t *positions,
					  size_t count, Error *err)
{
	if (count != self->width || (!positions && count > input->width))
		return error_bad_plan(err, "wrong number of columns");
	if (positions)
		TRY(operator_check_columns(positions, count, input->width, err));
	for (size_t i = 0; i < count; i++)
		if (!type_equal(self->types[i], input->types[positions ? positions[i] : i]))
			return error_bad_plan(err, "a column changes its type");
	return true;
}

void
operator_count(Operator *self, const char *name, uint64_t amount)
{
	pthread_mutex_lock(&metrics_lock);
	for (Metric *metric = self->metrics; metric < self->metrics + OPERATOR_METRICS; metric++)
		if (!metric->name || strcmp(metric->name, name) == 0)
		{
			*metric = (Metric){name, metric->value + amount};
			break;
		}
	pthread_mutex_unlock(&metrics_lock);
}

void
operator_advance(Operator *self, double share)
{
	pthread_mutex_lock(&metrics_lock);
	self->progress += share;
	pthread_mutex_unlock(&metrics_lock);
}

void
operator_report(const Operator *self, void (*report)(const OperatorProfile *, void *argument),
				void *argument)
{
	OperatorProfile profile = {.id = self->plan->id, .peak_memory = self->peak_memory};

	pthread_mutex_lock(&metrics_lock);
	profile.progress = self->progress;
	profile.remote_sql = self->remote_sql;
	memcpy(profile.metrics, self->metrics, sizeof profile.metrics);
	pthread_mutex_unlock(&metrics_lock);
	for (int lane = 0; lane < self->lanes; lane++)
	{
		profile.rows += self->profile[lane].rows;
		profile.nanoseconds += self->profile[lane].nanoseconds;
	}
	report(&profile, argument);
	for (size_t i = 0; i < self->plan->n_inputs; i++)
		if (self->inputs[i])
			operator_report(self->inputs[i], report, argument);
}

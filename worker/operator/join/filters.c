/*
 * filters.c
 *		Makes the runtime filters of a join whose right input is on disk.
 *
 * They matter more than in memory: a left row that they stop is not written.  Their
 * form depends on the number and range of the keys, so they are filled afterwards.
 */
#include "base/budget.h"
#include "operator/join/spill.h"
#include "operator/runtime_filter.h"
#include "operator/store/pieces.h"

#define BATCHES_PER_STEP 32

typedef struct FilterLane
{
	KeySurvey *surveys; /* by key */
	SpillReader reader; /* with no file between parts */
} LANE_ALIGNED FilterLane;

struct JoinFilters
{
	Operator *self;
	const Join *join;
	const Deal *deal;
	FilterLane *lanes;
	RuntimeFilter **filters; /* by key, where it has one; a null pointer until the first step */
	atomic_uint next_part;
	atomic_uint parts_read;
};

JoinFilters *
join_filters_create(Operator *self, const Deal *deal)
{
	JoinFilters *filters = MEMORY_NEW(self->memory, JoinFilters, 1);

	filters->self = self;
	filters->join = self->state;
	filters->deal = deal;
	filters->lanes = MEMORY_NEW(self->memory, FilterLane, self->lanes);
	for (int i = 0; i < self->lanes; i++)
		filters->lanes[i].surveys =
			MEMORY_NEW(self->memory, KeySurvey, filters->join->plan->n_keys);
	return filters;
}

void
join_filters_survey(JoinFilters *filters, int lane, const Batch *batch)
{
	for (size_t key = 0; key < filters->join->plan->n_keys; key++)
		key_survey_add(&filters->lanes[lane].surveys[key], &batch->columns[key], batch->rows);
}

static KeySurvey
whole_survey(const JoinFilters *filters, uint32_t key)
{
	KeySurvey survey = {0};

	for (int i = 0; i < filters->self->lanes; i++)
		key_survey_merge(&survey, &filters->lanes[i].surveys[key]);
	return survey;
}

bool
join_filters_saw_null(const JoinFilters *filters, uint32_t key)
{
	return whole_survey(filters, key).has_null;
}

static bool
begin_filters(JoinFilters *filters, Error *err)
{
	const Drill__Join *plan = filters->join->plan;
	size_t room = budget_room(filters->self->memory) / 4;
	bool any_wants_keys = false;

	filters->filters = MEMORY_NEW(filters->self->memory, RuntimeFilter *, plan->n_keys);
	for (uint32_t key = 0; key < plan->n_keys; key++)
	{
		KeySurvey survey = whole_survey(filters, key);

		if (!plan->keys[key]->has_runtime_filter)
			continue;
		TRY(runtime_filter_begin(filters->self, filters->join->table_types[key], &survey,
								 plan->keys[key]->nulls_match, room / plan->n_keys,
								 &filters->filters[key], err));
		any_wants_keys |= runtime_filter_wants_keys(filters->filters[key]);
	}
	if (!any_wants_keys)
		filters->parts_read = filters->deal->count;
	return true;
}

static bool
open_next_part(JoinFilters *filters, SpillReader *reader)
{
	const Join *join = filters->join;
	uint32_t part = filters->next_part++;

	if (part >= filters->deal->count)
		return false;
	*reader = spill_reader(filters->deal->parts[JOIN_RIGHT][part]->file, join->table_types,
						   join->table_width, filters->self->memory);
	return true;
}

static bool
fill_some(void *argument, size_t lane, Error *err)
{
	JoinFilters *filters = argument;
	SpillReader *reader = &filters->lanes[lane].reader;

	for (int i = 0; i < BATCHES_PER_STEP && (reader->file || open_next_part(filters, reader)); i++)
	{
		Batch batch;

		TRY(spill_reader_next(reader, &batch, err));
		for (size_t key = 0; key < filters->join->plan->n_keys && batch.rows > 0; key++)
			if (filters->filters[key])
				runtime_filter_add(filters->filters[key], &batch.columns[key], batch.rows);
		if (batch.rows == 0)
		{
			spill_reader_free(reader);
			reader->file = NULL;
			filters->parts_read++;
		}
	}
	return true;
}

Progress
join_filters_step(JoinFilters *filters, Error *err)
{
	const Drill__Join *plan = filters->join->plan;

	if (!filters->filters)
		TRY(begin_filters(filters, err));
	if (filters->parts_read < filters->deal->count)
	{
		TRY(pieces_run(filters->self, filters->self->lanes, fill_some, filters, err));
		return PROGRESS_MORE;
	}
	for (size_t key = 0; key < plan->n_keys; key++)
		if (filters->filters[key])
		{
			runtime_filter_end(filters->filters[key]);
			TRY(runtime_filter_publish(filters->filters[key], filters->self,
									   plan->keys[key]->runtime_filter, err));
		}
	return PROGRESS_DONE;
}

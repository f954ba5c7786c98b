/*
 * aggregate.c
 *		The Aggregate operator: GROUP BY, DISTINCT and plain aggregates.
 *
 * Each lane first takes in its share of the input; see intake.h.  If that
 * leaves few groups, they are merged into one table.  Otherwise all go to
 * partitions, and each lane merges one partition at a time and outputs it
 * while it is still in cache.  Sorted keys need neither; see ascent.h.
 * If any lane has run short of memory, all groups go to disk, and each lane
 * merges one file at a time; see spill_merge.h.
 *
 * A partial aggregate is as thorough as any other, since a row costs more to
 * send than to merge.
 */
#include <stdatomic.h>

#include "operator/aggregate/intake.h"
#include "operator/aggregate/spill_merge.h"
#include "operator/store/batch_cutter.h"
#include "operator/store/lane_budget.h"

/* Merging more groups than this on one lane, and than its share, would keep the others waiting. */
#define MOST_GROUPS_FOR_ONE_LANE 16384

/* Small partitions are merged together until they fill a fair batch. */
#define LEAST_GROUPS_PER_TURN (BATCH_ROWS / 2)

/* With costly results, such as percentiles, each lane gets about so many turns at the output. */
#define TURNS_PER_LANE 8

typedef struct Lane
{
	Intake intake; /* made at the lane's first use */
	bool started;
	LaneNeed need;

	/* What the lane had when the input ended; others read these while it changes its intake. */
	uint32_t groups_held;
	bool overflowed;

	/* The partitions being output, which are merged in the intake's table. */
	uint8_t partitions[PARTITION_COUNT];
	uint32_t partition_count;
	uint32_t next_group;
	SpillMerge *merge; /* in place of those, after a spill */
	Vector *columns;
} LANE_ALIGNED Lane;

typedef struct Aggregate
{
	GroupLayout layout;
	Lane *lanes;
	atomic_size_t need;
	GroupSpill spill;
	BatchCutter cutter;

	GroupTable apart; /* its group 0 merges those of the lanes */
	Lane *home;		  /* whose table has all other groups; null if they are in partitions */
	uint32_t groups_per_turn;

	atomic_bool apart_is_due;
	atomic_uint next_turn; /* a partition, a file, or a stretch of the home lane's table */
} Aggregate;

static bool
start_lane(Operator *self, Lane *lane, Error *err)
{
	Aggregate *aggregate = self->state;

	if (lane->started)
		return true;
	lane->started = true;
	lane->need.total = &aggregate->need;
	lane->columns = MEMORY_NEW(self->memory, Vector, self->width);
	return intake_create(&lane->intake, self, &aggregate->layout, err);
}

static bool
take_in(Operator *self, int lane_number, const Batch *batch, Error *err)
{
	Aggregate *aggregate = self->state;
	Lane *lane = &aggregate->lanes[lane_number];
	size_t held;

	TRY(start_lane(self, lane, err));
	TRY(intake_add(&lane->intake, batch, err));
	held = intake_held(&lane->intake);
	if (held > 0 && lane_should_spill(&lane->need, self, held, intake_extra(&lane->intake)))
		TRY(intake_spill(&lane->intake, &aggregate->spill, err));
	lane->groups_held = lane->intake.table.count;
	lane->overflowed = lane->intake.partitions.each != NULL;
	return true;
}

static bool
consume(Operator *self, int lane, const Batch *batch, Error *err)
{
	return batch_cutter_feed(&((Aggregate *) self->state)->cutter, self, lane, batch, take_in, err);
}

/* The lane with most groups, or null if the groups must be partitioned. */
static Lane *
choose_home(const Operator *self)
{
	Lane *lanes = ((Aggregate *) self->state)->lanes;
	Lane *home = &lanes[0];
	uint64_t groups = 0;

	for (int i = 0; i < self->lanes; i++)
	{
		if (lanes[i].overflowed)
			return NULL;
		groups += lanes[i].groups_held;
		if (lanes[i].groups_held > home->groups_held)
			home = &lanes[i];
	}
	if (groups - home->groups_held > MAX(MOST_GROUPS_FOR_ONE_LANE, groups / self->lanes))
		return NULL;
	return home;
}

static uint32_t
choose_groups_per_turn(const Operator *self, uint32_t groups)
{
	const Drill__Aggregate *plan = self->plan->aggregate;

	for (size_t i = 0; i < plan->n_calls; i++)
		if (plan->calls[i]->distinct || plan->calls[i]->n_order > 0)
			return MIN(1 + groups / (self->lanes * TURNS_PER_LANE), BATCH_ROWS);
	return BATCH_ROWS;
}

/* Runs on lane 0, and touches no table's groups but those held apart. */
static bool
merge_apart_groups(Operator *self, Error *err)
{
	Aggregate *aggregate = self->state;
	bool is_due = aggregate->layout.column_count == 0;

	for (int i = 0; i < self->lanes; i++)
		is_due |= aggregate->lanes[i].groups_held > 0 && aggregate->lanes[i].intake.has_apart;
	atomic_store(&aggregate->apart_is_due, is_due);
	if (!is_due)
		return true;

	TRY(group_table_create(&aggregate->apart, &aggregate->layout, self->memory, err));
	for (int i = 0; i < self->lanes; i++)
		if (aggregate->lanes[i].groups_held > 0)
			TRY(group_table_merge_apart(
				&aggregate->apart,
				group_rows_slice(group_table_rows(&aggregate->lanes[i].intake.table, 0), 0, 1),
				intake_arenas(&aggregate->lanes[0].intake), err));
	return true;
}

static bool
merge_into_home(Operator *self, Lane *home, Error *err)
{
	Aggregate *aggregate = self->state;

	for (Lane *lane = aggregate->lanes; lane < aggregate->lanes + self->lanes; lane++)
		if (lane != home && lane->groups_held > 0)
			TRY(group_table_merge(&home->intake.table, group_table_rows(&lane->intake.table, 1),
								  intake_arenas(&home->intake), err));
	aggregate->home = home;
	aggregate->groups_per_turn = choose_groups_per_turn(self, home->intake.table.count);
	return true;
}

static bool
partition_lane(Operator *self, Lane *lane, Error *err)
{
	const Lane *lanes = ((Aggregate *) self->state)->lanes;
	const Ascent **ascents = ARENA_NEW(&lane->intake.scratch, const Ascent *, self->lanes);
	int count = 0;

	for (int i = 0; i < self->lanes; i++)
		if (lanes[i].groups_held > 0)
			ascents[count++] = &lanes[i].intake.ascent;
	TRY(intake_finish(&lane->intake, ascents, count, err));
	operator_count(self, "Groups Partitioned", lane->intake.set_aside);
	return true;
}

/* Every lane comes to the same choice, since none changes what it depends on. */
static Progress
settle(Operator *self, int lane_number, Error *err)
{
	Aggregate *aggregate = self->state;
	Lane *lane = &aggregate->lanes[lane_number];
	Lane *home = choose_home(self);

	if (aggregate->spill.has_begun)
	{
		memory_promise(self->memory, 0);
		if (lane->groups_held > 0)
			TRY(intake_finish_spill(&lane->intake, &aggregate->spill, err));
		return PROGRESS_DONE;
	}
	if (lane->need.own > 0)
		lane_need_set(&lane->need, self, intake_extra_for_states(&lane->intake));
	if (lane_number == 0)
	{
		TRY(start_lane(self, lane, err));
		TRY(merge_apart_groups(self, err));
		if (home)
			TRY(merge_into_home(self, home, err));
	}
	if (!home && lane->groups_held > 0)
		TRY(partition_lane(self, lane, err));
	return PROGRESS_DONE;
}

static bool
finish_call(const Aggregate *aggregate, uint32_t call, MergedGroups merged, Arena *scratch,
			Vector *out, Error *err)
{
	const GroupLayout *layout = &aggregate->layout;
	States resumed = merged.cargo ? cargo_states(merged.cargo, call) : (States){0};

	if (resumed.base)
		return accumulator_finish(&aggregate->spill.collections[call]->resumed, resumed,
								  merged.groups.count, scratch, out, err);
	return accumulator_finish(&layout->accumulators[call],
							  group_layout_states(layout, call, merged.groups), merged.groups.count,
							  scratch, out, err);
}

static Progress
output_groups(Operator *self, Lane *lane, MergedGroups merged, Batch *out, Error *err)
{
	const GroupLayout *layout = &((Aggregate *) self->state)->layout;
	Arena *scratch = &lane->intake.scratch;
	Vector *results = lane->columns + layout->column_count;

	arena_reset(scratch);
	for (uint32_t i = 0; i < layout->column_count; i++)
		lane->columns[i] = merged.is_apart ? vector_constant(self->types[i], NULL, scratch)
										   : group_layout_unpack(layout, i, merged.groups, scratch);
	for (uint32_t i = 0; i < layout->accumulator_count; i++)
		TRY(finish_call(self->state, i, merged, scratch, &results[i], err));
	*out = (Batch){merged.groups.count, lane->columns};
	return PROGRESS_MORE;
}

static Progress
next_from_files(Operator *self, Lane *lane, Batch *out, Error *err)
{
	Aggregate *aggregate = self->state;
	MergedGroups merged;
	Progress progress;

	TRY(start_lane(self, lane, err));
	if (!lane->merge)
		TRY(lane->merge = spill_merge_create(&aggregate->spill, &aggregate->next_turn, err));
	progress = spill_merge_next(lane->merge, &merged, err);
	if (progress == PROGRESS_DONE)
		operator_count(self, "Spill Files Split", spill_merge_splits(lane->merge));
	if (progress == PROGRESS_MORE && merged.groups.count > 0)
		return output_groups(self, lane, merged, out, err);
	*out = (Batch){0};
	return progress;
}

static Progress
next_from_home(Operator *self, Lane *lane, Batch *out, Error *err)
{
	Aggregate *aggregate = self->state;
	GroupRows groups = group_table_rows(&aggregate->home->intake.table, 1);
	uint32_t first = atomic_fetch_add(&aggregate->next_turn, 1) * aggregate->groups_per_turn;

	if (first >= groups.count)
		return PROGRESS_DONE;
	TRY(start_lane(self, lane, err));
	groups = group_rows_slice(groups, first, aggregate->groups_per_turn);
	return output_groups(self, lane, (MergedGroups){.groups = groups}, out, err);
}

static void
free_partitions(const Operator *self, Lane *lane)
{
	const Lane *lanes = ((Aggregate *) self->state)->lanes;

	for (; lane->partition_count > 0; lane->partition_count--)
		for (int i = 0; i < self->lanes; i++)
			if (lanes[i].groups_held > 0)
				partition_free(
					&lanes[i].intake.partitions.each[lane->partitions[lane->partition_count - 1]]);
}

/* Leaves the table empty once all partitions are taken. */
static bool
merge_partitions(Operator *self, Lane *lane, Error *err)
{
	Aggregate *aggregate = self->state;
	GroupTable *table = &lane->intake.table;

	/* Partitions are much alike, so the last turn tells how large a table this one needs. */
	group_table_clear(table, lane->partition_count > 0 ? table->count : 0);
	free_partitions(self, lane);
	lane->next_group = 1;
	while (table->count < LEAST_GROUPS_PER_TURN)
	{
		uint32_t number = atomic_fetch_add(&aggregate->next_turn, 1);

		if (number >= PARTITION_COUNT)
			break;
		lane->partitions[lane->partition_count++] = number;
		for (int i = 0; i < self->lanes; i++)
			if (aggregate->lanes[i].groups_held > 0)
				TRY(partition_merge(&aggregate->lanes[i].intake.partitions.each[number], table,
									intake_arenas(&lane->intake), self->fragment, err));
	}
	return true;
}

static Progress
next_from_partitions(Operator *self, Lane *lane, Batch *out, Error *err)
{
	GroupTable *table = &lane->intake.table;
	GroupRows groups;

	TRY(start_lane(self, lane, err));
	groups = ascent_next(&lane->intake.ascent);
	if (groups.count > 0)
		return output_groups(self, lane, (MergedGroups){.groups = groups}, out, err);
	if (lane->partition_count == 0 || lane->next_group == table->count)
		TRY(merge_partitions(self, lane, err));
	groups = group_rows_slice(group_table_rows(table, 0), lane->next_group, BATCH_ROWS);
	if (groups.count == 0)
		return PROGRESS_DONE;
	lane->next_group += groups.count;
	return output_groups(self, lane, (MergedGroups){.groups = groups}, out, err);
}

static Progress
aggregate_next(Operator *self, int lane_number, Batch *out, Error *err)
{
	Aggregate *aggregate = self->state;
	Lane *lane = &aggregate->lanes[lane_number];

	if (aggregate->spill.has_begun)
		return next_from_files(self, lane, out, err);
	if (atomic_load(&aggregate->apart_is_due) && atomic_exchange(&aggregate->apart_is_due, false))
	{
		TRY(start_lane(self, lane, err));
		return output_groups(
			self, lane, (MergedGroups){group_table_rows(&aggregate->apart, 0), .is_apart = true},
			out, err);
	}
	if (aggregate->home)
		return next_from_home(self, lane, out, err);
	return next_from_partitions(self, lane, out, err);
}

/* For the columns of which some call may keep every value. */
static BatchCutter
create_cutter(const Operator *self, const GroupLayout *layout)
{
	BatchCutter cutter = batch_cutter_create(self, false);

	for (uint32_t i = 0; i < layout->accumulator_count; i++)
	{
		const Drill__AggregateCall *call = layout->accumulators[i].call;

		if (!accumulator_collects(&layout->accumulators[i]))
			continue;
		for (size_t arg = 0; arg < call->n_args; arg++)
			batch_cutter_add(&cutter, self, call->args[arg]);
		for (size_t key = 0; key < call->n_order; key++)
			batch_cutter_add(&cutter, self, call->order[key]->column);
	}
	return cutter;
}

bool
aggregate_create(Operator *self, Error *err)
{
	Aggregate *aggregate = MEMORY_NEW(self->memory, Aggregate, 1);

	TRY(operator_build_input(self, 0, err));
	TRY(group_layout_create(&aggregate->layout, self, self->inputs[0], err));
	aggregate->lanes = MEMORY_NEW(self->memory, Lane, self->lanes);
	aggregate->spill = (GroupSpill){self, &aggregate->layout, .lock = PTHREAD_MUTEX_INITIALIZER};
	aggregate->cutter = create_cutter(self, &aggregate->layout);
	self->state = aggregate;
	self->next = aggregate_next;
	fragment_add_drain(self, self->inputs[0], consume);
	fragment_add_phase(self, settle);
	return true;
}

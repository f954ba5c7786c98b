/*
 * intake.c
 *		Finds each row's group, and decides where groups are kept.
 */
#include "operator/aggregate/intake.h"

#include "operator/aggregate/aggregate_kernels.h"
#include "operator/store/lane_budget.h"
#include "vector/vector_kernels.h"

/* A table starts at this share of its greatest size, which fits a core's own cache. */
#define FIRST_TABLE_SHARE 12

/* Codes spare it the slots and the comparisons, so that it still pays when so much larger. */
#define CODED_TABLE_FACTOR 4

/* The table pays while it turns so many rows into two groups. */
#define ROWS_PER_TWO_GROUPS 3

/* Partitions are compacted when each group is in them so many times. */
#define REPEATS_TO_COMPACT 3

/* Runs are looked for in a batch if a third of so many first keys repeat the one before. */
#define RUN_SAMPLE 48

/* Shares of a lane's budget. */
#define CODE_MAP_SHARE 4
#define FIRST_CHUNKS_SHARE 4

#define FIRST_CHUNK_BYTES ((size_t) 8 << 10)
#define SMALLEST_CHUNK_BYTES ((size_t) 1 << 10)

/* Sets double and are united, and lists are sorted and joined. */
#define STATE_GROWTH 3

size_t intake_table_bytes = (size_t) 3 << 20;

static uint32_t
largest_table(const Intake *intake)
{
	size_t slot_bytes = 2 * sizeof(uint32_t);

	return 1 + intake_table_bytes / (intake->layout->words * sizeof(uint64_t) + slot_bytes +
									 intake->string_bytes_per_group);
}

bool
intake_create(Intake *intake, const Operator *self, const GroupLayout *layout, Error *err)
{
	*intake = (Intake){
		.self = self,
		.layout = layout,
		.keep.memory = memory_create(self->memory, "states", MEMORY_UNLIMITED),
		.scratch.memory = self->memory,
	};
	intake->most_groups = 1 + largest_table(intake) / FIRST_TABLE_SHARE;
	intake->next_bypass_rows = (uint64_t) largest_table(intake) * 2;
	intake->next_review = largest_table(intake);
	ascent_create(&intake->ascent, layout, self->memory);
	code_map_create(&intake->code_map, layout->column_count,
					lane_budget(self, self->lanes) / CODE_MAP_SHARE, self->memory);
	return group_table_create(&intake->table, layout, self->memory, err);
}

static Vector *
gather_columns(Intake *intake, const Vector *columns, const uint32_t *picks, uint32_t count)
{
	Vector *gathered = ARENA_NEW(&intake->scratch, Vector, intake->layout->column_count);

	for (uint32_t i = 0; i < intake->layout->column_count; i++)
		gathered[i] = vector_gather(&columns[i], picks, count, &intake->scratch);
	return gathered;
}

static bool
comes_in_runs(GroupRows keys)
{
	uint32_t repeats = 0;

	if (keys.count <= RUN_SAMPLE)
		return false;
	for (uint32_t i = 0; i < RUN_SAMPLE; i++)
		repeats +=
			group_words_equal(group_rows_at(keys, i), group_rows_at(keys, i + 1), keys.stride);
	return repeats * 3 >= RUN_SAMPLE;
}

/* Returns one key for each run of equal ones, and says where runs start and which each row is in. */
static GroupRows
collapse_runs(GroupRows keys, uint32_t *starts, uint32_t *runs, Arena *arena)
{
	uint8_t *is_start = ARENA_NEW(arena, uint8_t, keys.count);
	GroupRows heads = {.stride = keys.stride};

	aggregate_kernels()->number_runs(keys.words, keys.stride, keys.count, is_start, runs);
	heads.count = vector_kernels()->select(is_start, keys.count, starts);
	starts[heads.count] = keys.count;
	heads.words =
		arena_take(arena, (size_t) heads.count * keys.stride * sizeof(uint64_t) + GROUP_COPY_SLACK);
	for (uint32_t i = 0; i < heads.count; i++)
		group_words_copy(group_rows_at(heads, i), group_rows_at(keys, starts[i]), keys.stride);
	return heads;
}

/* Gives the groups from first on their originals, and strings that outlast the batch. */
static bool
complete_new_groups(Intake *intake, const Vector *columns, const uint32_t *groups, uint32_t rows,
					uint32_t first, Error *err)
{
	const GroupLayout *layout = intake->layout;
	GroupRows added = group_table_rows(&intake->table, first);

	if (layout->keeps_originals && added.count > 0)
	{
		uint32_t *picks = ARENA_NEW(&intake->scratch, uint32_t, added.count);

		for (uint32_t row = rows; row-- > 0;)
			if (groups[row] >= first)
				picks[groups[row] - first] = row;
		group_layout_set_originals(layout, columns, picks, added, &intake->scratch);
	}
	if (intake->bypass_rows > 0)
		return true;
	for (uint32_t i = 0; layout->first_state_string > 0 && i < added.count; i++)
		for (uint32_t string = 0; string < layout->first_state_string; string++)
		{
			StringView *view = group_layout_string(layout, group_rows_at(added, i), string);

			intake->string_bytes += view->length > STRING_INLINE ? view->length : 0;
			TRY(string_keep(view, &intake->table.strings, err));
		}
	return true;
}

static bool
find_keys(Intake *intake, GroupRows keys, uint32_t *groups, Error *err)
{
	group_layout_hash_strings(intake->layout, keys);
	if (intake->bypass_rows > 0)
		return group_table_append(&intake->table, keys, groups, err);
	intake->table_rows += keys.count;
	return group_table_find(&intake->table, keys, groups, err);
}

/* For rows none of which is in the group held apart. */
static bool
find_packed(Intake *intake, const Vector *columns, uint32_t rows, uint32_t *groups, Error *err)
{
	Arena *scratch = &intake->scratch;
	GroupRows keys = group_layout_pack(intake->layout, columns, rows, scratch);
	uint32_t first_new = intake->table.count;

	if (comes_in_runs(keys))
	{
		uint32_t *starts = ARENA_NEW(scratch, uint32_t, rows + SELECT_SLACK);
		uint32_t *runs = ARENA_NEW(scratch, uint32_t, rows);
		GroupRows heads = collapse_runs(keys, starts, runs, scratch);
		uint32_t *run_groups = ARENA_NEW(scratch, uint32_t, heads.count);

		TRY(find_keys(intake, heads, run_groups, err));
		vector_kernels()->gather(run_groups, sizeof *groups, runs, rows, groups);
		intake->runs = (GroupRuns){starts, run_groups, heads.count};
	}
	else
		TRY(find_keys(intake, keys, groups, err));
	return complete_new_groups(intake, columns, groups, rows, first_new, err);
}

static bool
find_by_hash(Intake *intake, const Vector *columns, uint32_t rows, uint32_t *groups, Error *err)
{
	uint32_t *picks;
	uint32_t *found;
	uint32_t count = 0;

	if (intake->layout->column_count > 1 || !columns->nulls)
		return find_packed(intake, columns, rows, groups, err);

	picks = ARENA_NEW(&intake->scratch, uint32_t, rows);
	found = ARENA_NEW(&intake->scratch, uint32_t, rows);
	for (uint32_t row = 0; row < rows; row++)
	{
		picks[count] = row;
		count += !vector_is_null(columns, row);
	}
	intake->has_apart |= count < rows;
	if (count > 0)
		TRY(find_packed(intake, gather_columns(intake, columns, picks, count), count, found, err));
	memset(groups, 0, rows * sizeof *groups);
	for (uint32_t i = 0; i < count; i++)
		groups[picks[i]] = found[i];
	return true;
}

static bool
find_by_code(Intake *intake, const Vector *columns, uint32_t rows, uint32_t *groups, Error *err)
{
	CodeMap *map = &intake->code_map;
	uint32_t strangers = code_map_find(map, rows, groups, &intake->scratch);
	uint32_t *found;

	if (strangers == 0)
	{
		intake->table_rows += rows;
		return true;
	}

	/* Runs are no merit of the table's, for rows that go past it are rid of them too. */
	intake->table_rows += aggregate_kernels()->count_runs(map->codes, rows) - strangers;
	found = ARENA_NEW(&intake->scratch, uint32_t, strangers);
	TRY(find_by_hash(intake, gather_columns(intake, columns, map->strangers, strangers), strangers,
					 found, err));
	code_map_learn(map, found, strangers, groups);
	return true;
}

static bool
find_groups(Intake *intake, const Batch *batch, uint32_t *groups, Error *err)
{
	const Drill__Aggregate *plan = intake->self->plan->aggregate;
	Vector *columns = ARENA_NEW(&intake->scratch, Vector, plan->n_keys);

	for (size_t i = 0; i < plan->n_keys; i++)
		columns[i] = batch->columns[plan->keys[i]];
	if (intake->bypass_rows == 0)
	{
		TRY(code_map_encode(&intake->code_map, columns, batch->rows, &intake->scratch, err));
		if (intake->code_map.codes)
			return find_by_code(intake, columns, batch->rows, groups, err);
	}
	return find_by_hash(intake, columns, batch->rows, groups, err);
}

static bool
create_partitions(Intake *intake, Error *err)
{
	const Operator *self = intake->self;
	size_t bytes = lane_budget(self, self->lanes) / FIRST_CHUNKS_SHARE / PARTITION_COUNT;

	bytes = MIN(MAX(bytes, SMALLEST_CHUNK_BYTES), FIRST_CHUNK_BYTES);
	intake->partitions =
		partition_set_create(intake->layout, PARTITION_BITS, bytes,
							 memory_create(self->memory, "partitions", MEMORY_UNLIMITED));
	return group_table_create(&intake->compactor, intake->layout, self->memory, err);
}

static bool
set_aside(void *argument, GroupRows groups, Error *err)
{
	Intake *intake = argument;

	if (intake->writer)
		return group_writer_add(intake->writer, groups, err);
	if (!intake->partitions.each)
		TRY(create_partitions(intake, err));
	intake->set_aside += groups.count;
	TRY(fragment_check(intake->self->fragment, err));
	return partition_scatter(&intake->partitions, groups, err);
}

/* With ends_only, the groups between the first and the last are kept elsewhere. */
static bool
empty_table(Intake *intake, bool ends_only, Error *err)
{
	GroupRows groups = group_table_rows(&intake->table, 1);

	if (ends_only)
	{
		TRY(set_aside(intake, group_rows_slice(groups, 0, 1), err));
		TRY(set_aside(intake, group_rows_slice(groups, groups.count - 1, 1), err));
	}
	else
		TRY(set_aside(intake, groups, err));
	intake->table_rows = intake->rows_at_growth = intake->groups_at_growth = 0;
	group_table_clear(&intake->table, groups.count);
	code_map_forget(&intake->code_map);
	intake->string_bytes = 0;
	return true;
}

/* If one row in n now finds its group, the table has about one n-th of all groups. */
static bool
all_groups_may_fit(const Intake *intake)
{
	double rows = (double) (intake->table_rows - intake->rows_at_growth);
	double found = rows - (intake->table.count - intake->groups_at_growth);
	double most = largest_table(intake) * (intake->code_map.lasts ? CODED_TABLE_FACTOR : 1);

	return (intake->table.count + intake->groups_at_growth) / 2.0 * rows < most * found &&
		   intake->table.count < most;
}

static bool
handle_full_table(Intake *intake, Error *err)
{
	intake->string_bytes_per_group = intake->string_bytes / intake->table.count;
	if (all_groups_may_fit(intake))
	{
		intake->most_groups = intake->table.count + intake->table.count / 2;
		intake->rows_at_growth = intake->table_rows;
		intake->groups_at_growth = intake->table.count;
		return true;
	}
	if (2 * intake->table_rows < (uint64_t) ROWS_PER_TWO_GROUPS * intake->table.count)
	{
		intake->bypass_rows = intake->next_bypass_rows;
		intake->next_bypass_rows *= 2;
	}
	return empty_table(intake, false, err);
}

/* Merges the repeats of each group in one partition. */
static bool
compact(Intake *intake, uint32_t number, Error *err)
{
	Partition old = intake->partitions.each[number];
	GroupTable *table = &intake->compactor;

	group_table_clear(table, table->count);
	TRY(partition_merge(&old, table, intake_arenas(intake), intake->self->fragment, err));
	intake->partitions.each[number] = (Partition){0};
	TRY(partition_scatter(&intake->partitions, group_table_rows(table, 1), err));
	intake->set_aside -= partition_groups(&old, intake->layout) - (table->count - 1);
	partition_free(&old);
	return true;
}

/*
 * Keeps memory in step with the groups and not the rows.  Partition 0 is a
 * fair sample of the keys, so compacting it tells how many there are in all.
 */
static bool
review_partitions(Intake *intake, Error *err)
{
	uint32_t large_table = largest_table(intake);
	uint64_t held = intake->set_aside;
	uint64_t distinct;

	TRY(compact(intake, 0, err));
	distinct = (uint64_t) intake->compactor.count * PARTITION_COUNT;
	if (distinct * 3 / 2 <= held && distinct * 3 / 2 <= large_table &&
		intake->most_groups < large_table)
	{
		intake->most_groups = large_table;
		intake->bypass_rows = 0;
	}
	if (distinct * REPEATS_TO_COMPACT <= held)
	{
		intake->to_compact = PARTITION_COUNT - 1;
		intake->next_review = distinct * 2 * REPEATS_TO_COMPACT;
	}
	else
		intake->next_review = held * 3 / 2;
	return true;
}

static bool
make_room(Intake *intake, uint32_t rows, uint32_t first_new, Error *err)
{
	bool ascends;

	TRY(ascent_note(&intake->ascent, group_table_rows(&intake->table, first_new),
					intake->bypass_rows > 0, &ascends, err));
	if (intake->bypass_rows > 0)
	{
		/* There is nothing for a table to gain while keys ascend. */
		intake->bypass_rows -= ascends ? 0 : MIN(rows, intake->bypass_rows);
		TRY(empty_table(intake, ascends, err));
	}
	else if (intake->table.count > intake->most_groups)
		TRY(handle_full_table(intake, err));

	if (intake->writer)
		return true;
	if (intake->to_compact > 0)
		return compact(intake, intake->to_compact--, err);
	return intake->set_aside < intake->next_review || review_partitions(intake, err);
}

/* Moves those that are new out of the table's arena, which group 0 outlasts. */
static bool
keep_apart_strings(Intake *intake, Error *err)
{
	const GroupLayout *layout = intake->layout;

	for (uint32_t i = layout->first_state_string; i < layout->strings; i++)
	{
		StateString *string = (StateString *) group_layout_string(
			layout, group_table_rows(&intake->table, 0).words, i);

		if (string->room)
			TRY(string_keep(&string->view, &intake->keep, err));
		string->room = NULL;
	}
	return true;
}

bool
intake_add(Intake *intake, const Batch *batch, Error *err)
{
	const GroupLayout *layout = intake->layout;
	uint32_t first_new = intake->table.count;
	Grouping grouping = {0};

	arena_reset(&intake->scratch);
	if (layout->column_count > 0)
	{
		uint32_t *groups = ARENA_NEW(&intake->scratch, uint32_t, batch->rows);

		intake->runs = (GroupRuns){0};
		TRY(find_groups(intake, batch, groups, err));
		grouping.groups = groups;
		if (intake->runs.count > 0 && intake->runs.starts[intake->runs.count] == batch->rows)
			grouping.runs = intake->runs;
	}
	grouping.bound = intake->table.count;
	for (uint32_t i = 0; i < layout->accumulator_count; i++)
		TRY(accumulator_update(&layout->accumulators[i],
							   group_layout_states(layout, i, group_table_rows(&intake->table, 0)),
							   batch, &grouping,
							   group_table_arenas(&intake->table, i, intake_arenas(intake)), err));
	if (intake->has_apart)
		TRY(keep_apart_strings(intake, err));
	return make_room(intake, batch->rows, first_new, err);
}

bool
intake_finish(Intake *intake, const Ascent *const *ascents, int count, Error *err)
{
	TRY(empty_table(intake, false, err));
	group_table_free(&intake->compactor);
	buffer_free(&intake->code_map.groups);
	return !ascent_has_groups(&intake->ascent) ||
		   ascent_prove(&intake->ascent, ascents, count, set_aside, intake, err);
}

static size_t
table_bytes(const Intake *intake)
{
	return (size_t) (intake->table.count - 1) * intake->layout->words * sizeof(uint64_t) +
		   (intake->layout->column_count > 0 ? arena_used(&intake->table.strings) : 0);
}

size_t
intake_held(const Intake *intake)
{
	return table_bytes(intake) + memory_used(intake->keep.memory) + intake->ascent.kept_bytes +
		   (intake->partitions.each ? memory_used(intake->partitions.memory) : 0);
}

size_t
intake_extra_for_states(const Intake *intake)
{
	return STATE_GROWTH * memory_used(intake->keep.memory);
}

/* The table may double, and the groups that were kept in order may have to be set aside. */
size_t
intake_extra(const Intake *intake)
{
	return 2 * table_bytes(intake) + intake->ascent.kept_bytes + intake_extra_for_states(intake);
}

/* The oldest groups go first, since string_agg follows the order of its input. */
static bool
begin_spilling(Intake *intake, GroupSpill *spill, Error *err)
{
	PartitionSet *partitions = &intake->partitions;

	intake->writer = group_writer_create(spill);
	group_table_free(&intake->compactor);
	for (uint32_t i = 0; i < partitions->count; i++)
		TRY(partition_drain(&partitions->each[i], intake->layout, set_aside, intake, err));
	memory_destroy(partitions->memory);
	*partitions = (PartitionSet){0};
	return ascent_abandon(&intake->ascent, set_aside, intake, err);
}

bool
intake_spill(Intake *intake, GroupSpill *spill, Error *err)
{
	const GroupLayout *layout = intake->layout;

	if (!intake->writer)
		TRY(begin_spilling(intake, spill, err));
	if (intake->has_apart || layout->column_count == 0)
		TRY(group_writer_add_apart(intake->writer, &intake->table, err));

	/* Even with no rows its states may point into the arenas, since calls update all below a bound. */
	memset(intake->table.groups.data, 0, layout->words * sizeof(uint64_t));
	intake->has_apart = false;
	TRY(empty_table(intake, false, err));
	arena_free(&intake->table.strings);
	arena_free(&intake->keep);
	return true;
}

bool
intake_finish_spill(Intake *intake, GroupSpill *spill, Error *err)
{
	TRY(intake_spill(intake, spill, err));
	group_table_free(&intake->table);
	buffer_free(&intake->code_map.groups);
	return group_writer_finish(intake->writer, err);
}

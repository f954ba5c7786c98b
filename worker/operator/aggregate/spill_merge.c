/*
 * spill_merge.c
 *		Merges a file's groups in a table, or deals them again if that grows too large.
 *
 * Cargo is left for a second reading, so only the number of groups decides
 * whether a file is split.  One group's repeats, however many, just merge.
 */
#include "operator/aggregate/spill_merge.h"

#include "operator/store/lane_budget.h"

/* A table that doubles has its old and its new groups at once. */
#define TABLE_SHARE 4
#define CARGO_SHARE 2
#define SLOT_BYTES_PER_GROUP (2 * sizeof(uint32_t))

/* Groups that are still together by then have one hash, and no split would part them. */
#define MOST_DEPTH 16

typedef struct Part
{
	SpillFile *file;
	int depth;
	bool is_apart;
} Part;

typedef Progress (*MergeStep)(SpillMerge *merge, MergedGroups *out, Error *err);

struct SpillMerge
{
	const GroupSpill *spill;
	atomic_uint *next_file;
	Buffer waiting; /* Parts that this lane's splits have made */
	uint64_t splits;
	MergeStep step;

	Part part;
	size_t budget;
	size_t next_block;
	Buffer block;
	Arena scratch;

	GroupTable table;
	Arena keep;
	bool has_cargo;
	Cargo *cargo;
	uint32_t next_group;
	uint32_t group_count; /* of those being completed */

	SpillFile *children[PARTITION_COUNT];
	PartitionSet split;
};

static Progress open_part(SpillMerge *merge, MergedGroups *out, Error *err);
static Progress start_groups(SpillMerge *merge, MergedGroups *out, Error *err);

static Progress
go_on_with(SpillMerge *merge, MergeStep step)
{
	merge->step = step;
	merge->next_block = 0;
	return PROGRESS_MORE;
}

static bool
has_next_block(const SpillMerge *merge)
{
	return merge->next_block < spill_block_count(merge->part.file);
}

static bool
read_block(SpillMerge *merge, GroupRows *out, Error *err)
{
	arena_reset(&merge->scratch);
	return partition_read(merge->part.file, merge->next_block++, &merge->spill->stored,
						  &merge->block, out, err);
}

static Progress
give_groups(SpillMerge *merge, MergedGroups *out, Error *err)
{
	Progress progress = merge->cargo ? cargo_deliver(merge->cargo, err) : PROGRESS_DONE;

	if (progress != PROGRESS_DONE)
		return progress;
	*out = (MergedGroups){
		group_rows_slice(group_table_rows(&merge->table, 0), merge->next_group, merge->group_count),
		merge->part.is_apart, merge->cargo};
	merge->next_group += merge->group_count;
	return go_on_with(merge, start_groups);
}

static Progress
start_groups(SpillMerge *merge, MergedGroups *out, Error *err)
{
	if (merge->next_group == merge->table.count)
		return go_on_with(merge, open_part);
	merge->group_count = merge->cargo ? cargo_start_groups(merge->cargo, merge->next_group)
									  : MIN(merge->table.count - merge->next_group, BATCH_ROWS);
	return go_on_with(merge, give_groups);
}

static Progress
load_cargo(SpillMerge *merge, MergedGroups *out, Error *err)
{
	GroupRows stored;
	uint32_t *numbers;

	if (!has_next_block(merge))
		return go_on_with(merge, start_groups);
	TRY(read_block(merge, &stored, err));
	spill_discard(merge->part.file, merge->next_block - 1);
	numbers = ARENA_NEW(&merge->scratch, uint32_t, stored.count);
	if (merge->part.is_apart)
		memset(numbers, 0, stored.count * sizeof *numbers);
	else
		TRY(group_table_find(&merge->table, stored, numbers, err));
	TRY(cargo_add(merge->cargo, stored, numbers, err));
	return PROGRESS_MORE;
}

static Progress
split_block(SpillMerge *merge, MergedGroups *out, Error *err)
{
	GroupRows stored;

	if (has_next_block(merge))
	{
		TRY(read_block(merge, &stored, err));
		spill_discard(merge->part.file, merge->next_block - 1);
		TRY(partition_scatter(&merge->split, stored, err));
		return PROGRESS_MORE;
	}
	for (uint32_t i = 0; i < merge->split.count; i++)
		TRY(buffer_append(&merge->waiting,
						  &(Part){.file = merge->children[i], .depth = merge->part.depth + 1},
						  sizeof(Part), err));
	TRY(partition_set_finish(&merge->split, err));
	return go_on_with(merge, open_part);
}

/* Aims at parts that fill half a table, going by how far this one got. */
static Progress
start_split(SpillMerge *merge)
{
	size_t tables = spill_block_count(merge->part.file) / merge->next_block + 1;
	int most_bits = group_spill_choose_bits(merge->spill);
	int bits = 1;

	while (bits < most_bits && (size_t) 1 << bits < 2 * tables)
		bits++;
	for (int i = 0; i < 1 << bits; i++)
		merge->children[i] = spill_file_create(merge->spill->self->memory);
	merge->split =
		group_spill_partitions(merge->spill, merge->children, bits, merge->part.depth + 1);
	merge->splits++;
	return go_on_with(merge, split_block);
}

/* The groups from first on have been copied from the block, and still point into it. */
static bool
keep_strings(GroupTable *table, uint32_t first, Error *err)
{
	GroupRows added = group_table_rows(table, first);

	for (uint32_t i = 0; table->layout->strings > 0 && i < added.count; i++)
		for (uint32_t string = 0; string < table->layout->strings; string++)
			TRY(string_keep(group_layout_string(table->layout, group_rows_at(added, i), string),
							&table->strings, err));
	return true;
}

static bool
table_is_too_large(const SpillMerge *merge)
{
	const GroupTable *table = &merge->table;
	size_t bytes = table->count * (table->layout->words * sizeof(uint64_t) + SLOT_BYTES_PER_GROUP) +
				   arena_used(&table->strings) + arena_used(&merge->keep);

	return bytes > merge->budget / TABLE_SHARE && table->count > 2 &&
		   merge->part.depth < MOST_DEPTH;
}

static Progress
end_merge(SpillMerge *merge, Error *err)
{
	merge->next_group = merge->part.is_apart ? 0 : 1;
	if (!merge->has_cargo)
		return go_on_with(merge, start_groups);
	TRY(merge->cargo = cargo_create(merge->spill, &merge->table, merge->budget / CARGO_SHARE, err));
	return go_on_with(merge, load_cargo);
}

static Progress
merge_block(SpillMerge *merge, MergedGroups *out, Error *err)
{
	StateArenas arenas = {&merge->keep, &merge->scratch};
	uint32_t first_new = merge->table.count;
	GroupRows stored;

	TRY(read_block(merge, &stored, err));
	for (uint32_t i = 0; merge->spill->layout->collects && i < stored.count; i++)
		merge->has_cargo |= group_spill_cargo(merge->spill, group_rows_at(stored, i))->length > 0;
	if (merge->part.is_apart)
		TRY(group_table_merge_apart(&merge->table, stored, arenas, err));
	else
		TRY(group_table_merge(&merge->table, stored, arenas, err));
	TRY(keep_strings(&merge->table, first_new, err));

	if (!has_next_block(merge))
		return end_merge(merge, err);
	return table_is_too_large(merge) ? start_split(merge) : PROGRESS_MORE;
}

/* The group held apart goes first, since it may well be the largest. */
static bool
take_part(SpillMerge *merge)
{
	uint32_t keyed = 1u << merge->spill->bits;
	uint32_t turn;

	if (merge->waiting.size > 0)
	{
		merge->waiting.size -= sizeof(Part);
		merge->part = *(Part *) (merge->waiting.data + merge->waiting.size);
		return true;
	}
	turn = atomic_fetch_add(merge->next_file, 1);
	if (turn <= keyed)
		merge->part = (Part){.file = merge->spill->files[keyed - turn], .is_apart = turn == 0};
	return turn <= keyed;
}

static Progress
open_part(SpillMerge *merge, MergedGroups *out, Error *err)
{
	const Operator *self = merge->spill->self;

	cargo_destroy(merge->cargo);
	merge->cargo = NULL;
	merge->has_cargo = false;
	spill_file_destroy(merge->part.file);
	merge->part = (Part){0};
	arena_reset(&merge->keep);
	if (!take_part(merge))
	{
		group_table_free(&merge->table);
		return PROGRESS_DONE;
	}
	if (spill_block_count(merge->part.file) == 0)
		return PROGRESS_MORE;
	group_table_clear(&merge->table, merge->table.count);
	merge->budget = lane_budget(self, merge->spill->layout->column_count > 0 ? self->lanes : 1);
	return go_on_with(merge, merge_block);
}

SpillMerge *
spill_merge_create(const GroupSpill *spill, atomic_uint *next_file, Error *err)
{
	Memory *memory = spill->self->memory;
	SpillMerge *merge = MEMORY_NEW(memory, SpillMerge, 1);

	*merge = (SpillMerge){.spill = spill,
						  .next_file = next_file,
						  .step = open_part,
						  .waiting.memory = memory,
						  .block.memory = memory,
						  .scratch.memory = memory,
						  .keep.memory = memory};
	TRY(group_table_create(&merge->table, spill->layout, memory, err));
	return merge;
}

Progress
spill_merge_next(SpillMerge *merge, MergedGroups *out, Error *err)
{
	*out = (MergedGroups){0};
	return merge->step(merge, out, err);
}

uint64_t
spill_merge_splits(const SpillMerge *merge)
{
	return merge->splits;
}

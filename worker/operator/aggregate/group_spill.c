/*
 * group_spill.c
 *		Unloads groups' states, and deals the groups to files.
 */
#include "operator/aggregate/group_spill.h"

#include "operator/aggregate/methods.h"
#include "operator/store/lane_budget.h"
#include "proto/array.h"

#define LEAST_BITS 3
#define LEAST_BLOCK_BYTES ((size_t) 16 << 10)
#define MOST_BLOCK_BYTES ((size_t) 64 << 10)

/* A writer's blocks take at most this share of its lane's budget. */
#define BLOCKS_SHARE 4

#define MOST_CARGO_BYTES ((size_t) 7 << 10)

static size_t
bytes_for_blocks(const GroupSpill *spill)
{
	return lane_budget(spill->self, spill->self->lanes) / BLOCKS_SHARE;
}

int
group_spill_choose_bits(const GroupSpill *spill)
{
	size_t bytes = bytes_for_blocks(spill);
	int bits = PARTITION_BITS;

	while (bits > LEAST_BITS && bytes >> bits < LEAST_BLOCK_BYTES)
		bits--;
	return bits;
}

PartitionSet
group_spill_partitions(const GroupSpill *spill, SpillFile *const *files, int bits, int depth)
{
	size_t block_bytes = MIN(bytes_for_blocks(spill) >> bits, MOST_BLOCK_BYTES);
	PartitionSet set = partition_set_create(
		&spill->stored, bits, MAX(block_bytes, LEAST_BLOCK_BYTES), spill->self->memory);

	set.files = files;
	if (depth > 0)
		set.multiplier = hash_word(depth) | 1;
	return set;
}

static void
add_cargo_string(GroupLayout *stored, Memory *memory)
{
	uint32_t *offsets = MEMORY_NEW(memory, uint32_t, stored->strings + 1);

	stored->string_offsets =
		memcpy(offsets, stored->string_offsets, stored->strings * sizeof *offsets);
	offsets[stored->strings++] = stored->words * sizeof(uint64_t);
	stored->words += sizeof(StateString) / sizeof(uint64_t);
}

static void
begin_spill(GroupSpill *spill)
{
	const GroupLayout *layout = spill->layout;
	Memory *memory = spill->self->memory;

	spill->stored = *layout;
	if (layout->collects)
		add_cargo_string(&spill->stored, memory);
	spill->collections = MEMORY_NEW(memory, const Collection *, layout->accumulator_count);
	for (uint32_t i = 0; i < layout->accumulator_count; i++)
		spill->collections[i] = accumulator_collection(&layout->accumulators[i], memory);

	spill->bits = layout->column_count > 0 ? group_spill_choose_bits(spill) : 0;
	spill->files = MEMORY_NEW(memory, SpillFile *, (1 << spill->bits) + 1);
	for (int i = 0; i <= 1 << spill->bits; i++)
		spill->files[i] = spill_file_create(memory);
	spill->has_begun = true;
}

/* Stores one group with the cargo so far. */
static bool
ship(GroupWriter *writer, uint64_t *group, Error *err)
{
	Buffer *cargo = &writer->cargo;

	*group_spill_cargo(writer->spill, group) =
		string_view(cargo->size > 0 ? cargo->data : "", cargo->size);
	cargo->size = 0;
	return partition_scatter(writer->target, (GroupRows){group, writer->spill->stored.words, 1},
							 err);
}

static bool
ship_ahead(GroupWriter *writer, Error *err)
{
	TRY(fragment_check(writer->spill->self->fragment, err));
	memcpy(writer->bare_key, writer->group, writer->spill->layout->state_offsets[0]);
	return ship(writer, writer->bare_key, err);
}

static bool
put_row(RowSink *sink, const Cell *fields, const uint8_t *nulls, Error *err)
{
	GroupWriter *writer = (GroupWriter *) sink;
	RowOrder shape = writer->spill->collections[writer->call]->fields;
	Buffer *cargo = &writer->cargo;
	size_t size;
	char *next;

	if (cargo->size == 0)
		TRY(buffer_append(cargo, &writer->number, sizeof writer->number, err));
	size = cargo->size + sizeof writer->call;
	for (uint32_t i = 0; i < shape.width; i++)
		size += array_element_size(nulls[i] ? NULL : &fields[i], type_layout(shape.types[i]));
	if (size > STRING_MOST_BYTES)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "one row of an aggregate's input exceeds 1 GB");
	if (size > cargo->capacity)
		TRY(buffer_reserve(cargo, size, err));

	next = (char *) memcpy(cargo->data + cargo->size, &writer->call, sizeof writer->call) +
		   sizeof writer->call;
	for (uint32_t i = 0; i < shape.width; i++)
		next = array_element_write(next, nulls[i] ? NULL : &fields[i], type_layout(shape.types[i]));
	cargo->size = size;
	return size < MOST_CARGO_BYTES || ship_ahead(writer, err);
}

GroupWriter *
group_writer_create(GroupSpill *spill)
{
	Memory *memory = spill->self->memory;
	GroupWriter *writer = MEMORY_NEW(memory, GroupWriter, 1);
	uint32_t number;

	pthread_mutex_lock(&spill->lock);
	if (!spill->has_begun)
		begin_spill(spill);
	number = spill->writers++;
	pthread_mutex_unlock(&spill->lock);

	*writer = (GroupWriter){
		.sink = {put_row, &writer->scratch},
		.spill = spill,
		.number = number,
		.keyed = group_spill_partitions(spill, spill->files, spill->bits, 0),
		.apart = group_spill_partitions(spill, spill->files + (1 << spill->bits), 0, 0),
		.group = MEMORY_NEW(memory, uint64_t, spill->stored.words),
		.bare_key = MEMORY_NEW(memory, uint64_t, spill->stored.words),
		.cargo.memory = memory,
		.scratch.memory = memory,
	};
	return writer;
}

static bool
unload_group(GroupWriter *writer, const uint64_t *group, Error *err)
{
	const GroupLayout *layout = writer->spill->layout;

	group_words_copy(writer->group, group, layout->words);
	for (uint32_t i = 0; i < layout->accumulator_count; i++)
	{
		const Collection *collection = writer->spill->collections[i];

		writer->call = i;
		if (collection)
			TRY(collection->unload(&layout->accumulators[i],
								   (char *) writer->group + layout->state_offsets[i], &writer->sink,
								   err));
	}
	arena_reset(&writer->scratch);
	return ship(writer, writer->group, err);
}

static bool
add_groups(GroupWriter *writer, PartitionSet *target, GroupRows groups, Error *err)
{
	if (!writer->spill->layout->collects)
		return partition_scatter(target, groups, err);
	writer->target = target;
	for (uint32_t i = 0; i < groups.count; i++)
		TRY(unload_group(writer, group_rows_at(groups, i), err));
	return true;
}

bool
group_writer_add(GroupWriter *writer, GroupRows groups, Error *err)
{
	for (uint32_t first = 0; first < groups.count; first += BATCH_ROWS)
	{
		TRY(fragment_check(writer->spill->self->fragment, err));
		TRY(add_groups(writer, &writer->keyed, group_rows_slice(groups, first, BATCH_ROWS), err));
	}
	return true;
}

bool
group_writer_add_apart(GroupWriter *writer, const GroupTable *table, Error *err)
{
	return add_groups(writer, &writer->apart, group_rows_slice(group_table_rows(table, 0), 0, 1),
					  err);
}

bool
group_writer_finish(GroupWriter *writer, Error *err)
{
	buffer_free(&writer->cargo);
	arena_free(&writer->scratch);
	return partition_set_finish(&writer->keyed, err) && partition_set_finish(&writer->apart, err);
}

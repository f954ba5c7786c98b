/*
 * partition.c
 *		Writes and reads partitions of groups.
 */
#include "operator/aggregate/partition.h"

/* A chunk is a share of what its partition already holds, so little is left unused. */
#define MOST_CHUNK_BYTES ((size_t) 256 << 10)
#define CHUNK_SHARE 4

/* Room for the allocator's header and slack within a power of two. */
#define BLOCK_OVERHEAD 256

/* There are too many partitions for the processor to notice that each is written in order. */
#define PREFETCH_BYTES 128

typedef struct PartitionChunk
{
	struct PartitionChunk *next;
	size_t size;
	uint32_t count;	   /* set once another chunk follows */
	uintptr_t old_end; /* on disk: the address that its strings ended at */
	uint64_t words[];
} PartitionChunk;

static GroupRows
chunk_groups(const Partition *partition, PartitionChunk *chunk, const GroupLayout *layout)
{
	uint32_t count = chunk->count;

	if (chunk == partition->last)
		count = ((uint64_t *) partition->next - chunk->words) / layout->words;
	return (GroupRows){chunk->words, layout->words, count};
}

PartitionSet
partition_set_create(const GroupLayout *layout, int bits, size_t least_chunk_bytes, Memory *memory)
{
	PartitionSet set = {.layout = layout,
						.memory = memory,
						.each = MEMORY_NEW(memory, Partition, 1 << bits),
						.count = 1 << bits,
						.least_chunk_bytes = (size_t) 1
											 << (63 - __builtin_clzll(least_chunk_bytes))};

	if (bits > 0)
	{
		set.multiplier = 1;
		set.shift = 64 - bits;
	}
	return set;
}

/* The strings move down to the groups, so that no gap is written. */
static bool
write_chunk(const PartitionSet *set, Partition *partition, Error *err)
{
	PartitionChunk *chunk = partition->last;
	char *end = (char *) chunk + chunk->size;
	size_t string_bytes = end - partition->end;

	chunk->count = chunk_groups(partition, chunk, set->layout).count;
	chunk->old_end = (uintptr_t) end;
	memmove(partition->next, partition->end, string_bytes);
	TRY(spill_write(set->files[partition - set->each], chunk,
					partition->next + string_bytes - (char *) chunk, NULL, err));
	partition_free(partition);
	return true;
}

bool
partition_set_finish(PartitionSet *set, Error *err)
{
	for (uint32_t i = 0; i < set->count; i++)
		if (set->each[i].last)
			TRY(write_chunk(set, &set->each[i], err));
	memory_free(set->each);
	*set = (PartitionSet){0};
	return true;
}

bool
partition_read(SpillFile *file, size_t block, const GroupLayout *layout, Buffer *buffer,
			   GroupRows *out, Error *err)
{
	PartitionChunk *chunk;
	const char *end;

	TRY(spill_read_buffer(file, block, buffer, err));
	chunk = (PartitionChunk *) buffer->data;
	end = buffer->data + buffer->size;
	*out = (GroupRows){chunk->words, layout->words, chunk->count};
	for (uint32_t i = 0; layout->strings > 0 && i < out->count; i++)
		for (uint32_t string = 0; string < layout->strings; string++)
		{
			StringView *view = group_layout_string(layout, group_rows_at(*out, i), string);

			if (view->length > STRING_INLINE)
				view->pointer = end - (chunk->old_end - (uintptr_t) view->pointer);
		}
	return true;
}

static bool
add_chunk(const PartitionSet *set, Partition *partition, size_t needed, Error *err)
{
	const GroupLayout *layout = set->layout;
	size_t size = set->least_chunk_bytes;
	PartitionChunk *last;
	PartitionChunk *chunk;

	if (set->files && partition->last)
		TRY(write_chunk(set, partition, err));
	last = partition->last;
	while (size < MOST_CHUNK_BYTES && size * CHUNK_SHARE < partition->closed_bytes)
		size *= 2;
	size = MAX(size - BLOCK_OVERHEAD, sizeof *chunk + needed);
	TRY(chunk = memory_alloc(set->memory, size, err));
	*chunk = (PartitionChunk){.size = size};

	if (last)
	{
		last->count = chunk_groups(partition, last, layout).count;
		last->next = chunk;
		partition->closed_groups += last->count;
		partition->closed_bytes += last->size;
	}
	else
		partition->first = chunk;
	partition->last = chunk;
	partition->next = (char *) chunk->words;
	partition->end = (char *) chunk + size;
	return true;
}

static ALWAYS_INLINE size_t
long_string_bytes(const GroupLayout *layout, uint64_t *group, uint32_t strings)
{
	size_t bytes = 0;

	for (uint32_t i = 0; i < strings; i++)
	{
		uint32_t length = group_layout_string(layout, group, i)->length;

		bytes += length > STRING_INLINE ? length : 0;
	}
	return bytes;
}

static ALWAYS_INLINE void
keep_strings(Partition *partition, const GroupLayout *layout, uint64_t *group, uint32_t strings)
{
	for (uint32_t i = 0; i < strings; i++)
	{
		StringView *view = group_layout_string(layout, group, i);

		if (i >= layout->first_state_string)
			((StateString *) view)->room = NULL;
		if (view->length <= STRING_INLINE)
			continue;
		partition->end -= view->length;
		__builtin_prefetch(partition->end - PREFETCH_BYTES, 1);
		view->pointer = memcpy(partition->end, view->pointer, view->length);
	}
}

static ALWAYS_INLINE bool
scatter_shaped(const PartitionSet *set, GroupRows groups, uint32_t plain_words, uint32_t strings,
			   Error *err)
{
	const GroupLayout *layout = set->layout;
	Partition *partitions = set->each;
	uint64_t multiplier = set->multiplier;
	int shift = set->shift;
	bool holds_hash = strings > 0 && layout->key_strings > 0;
	size_t group_bytes = groups.stride * sizeof(uint64_t);

	for (uint32_t i = 0; i < groups.count; i++)
	{
		uint64_t *group = group_rows_at(groups, i);
		uint64_t hash = group_key_hash(group, plain_words, holds_hash);
		Partition *partition = &partitions[hash * multiplier >> shift];
		size_t needed = group_bytes + GROUP_COPY_SLACK + long_string_bytes(layout, group, strings);
		char *copy;

		if (UNLIKELY((size_t) (partition->end - partition->next) < needed))
			TRY(add_chunk(set, partition, needed, err));
		copy = partition->next;
		partition->next = copy + group_bytes;
		__builtin_prefetch(copy + PREFETCH_BYTES, 1);
		group_words_copy((uint64_t *) copy, group, groups.stride);
		keep_strings(partition, layout, (uint64_t *) copy, strings);
	}
	return true;
}

bool
partition_scatter(const PartitionSet *set, GroupRows groups, Error *err)
{
	const GroupLayout *layout = set->layout;

	if (layout->strings > 0)
		return scatter_shaped(set, groups, layout->plain_words, layout->strings, err);
	if (layout->plain_words == 1)
		return scatter_shaped(set, groups, 1, 0, err);
	if (layout->plain_words == 2)
		return scatter_shaped(set, groups, 2, 0, err);
	return scatter_shaped(set, groups, layout->plain_words, 0, err);
}

size_t
partition_groups(const Partition *partition, const GroupLayout *layout)
{
	if (!partition->last)
		return 0;
	return partition->closed_groups + chunk_groups(partition, partition->last, layout).count;
}

bool
partition_merge(const Partition *partition, GroupTable *table, StateArenas arenas,
				const Fragment *fragment, Error *err)
{
	for (PartitionChunk *chunk = partition->first; chunk; chunk = chunk->next)
	{
		TRY(fragment_check(fragment, err));
		TRY(group_table_merge(table, chunk_groups(partition, chunk, table->layout), arenas, err));
		arena_reset(arenas.scratch);
	}
	return true;
}

bool
partition_drain(Partition *partition, const GroupLayout *layout, GroupSink sink, void *argument,
				Error *err)
{
	while (partition->first)
	{
		PartitionChunk *chunk = partition->first;

		TRY(sink(argument, chunk_groups(partition, chunk, layout), err));
		partition->first = chunk->next;
		memory_free(chunk);
	}
	*partition = (Partition){0};
	return true;
}

void
partition_free(Partition *partition)
{
	for (PartitionChunk *chunk = partition->first, *next; chunk; chunk = next)
	{
		next = chunk->next;
		memory_free(chunk);
	}
	*partition = (Partition){0};
}

/*
 * partition.c
 *		Writes and reads partitions of groups.
 */
#include "operator/aggregate/partition.h"

/* A chunk is a share of what its partition already holds, so little is left unused. */
#define LEAST_CHUNK_BYTES ((size_t) 8 << 10)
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
	uint32_t count; /* set once another chunk follows */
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

static bool
add_chunk(Partition *partition, const GroupLayout *layout, size_t needed, Memory *memory,
		  Error *err)
{
	PartitionChunk *last = partition->last;
	PartitionChunk *chunk;
	size_t size = LEAST_CHUNK_BYTES;

	while (size < MOST_CHUNK_BYTES && size * CHUNK_SHARE < partition->closed_bytes)
		size *= 2;
	size = MAX(size - BLOCK_OVERHEAD, sizeof *chunk + needed);
	TRY(chunk = memory_alloc(memory, size, err));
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
scatter_shaped(Partition *partitions, const GroupLayout *layout, GroupRows groups, Memory *memory,
			   uint32_t plain_words, uint32_t strings, Error *err)
{
	bool holds_hash = strings > 0 && layout->key_strings > 0;
	size_t group_bytes = groups.stride * sizeof(uint64_t);

	for (uint32_t i = 0; i < groups.count; i++)
	{
		uint64_t *group = group_rows_at(groups, i);
		uint64_t hash = group_key_hash(group, plain_words, holds_hash);
		Partition *partition = &partitions[hash >> (64 - PARTITION_BITS)];
		size_t needed = group_bytes + GROUP_COPY_SLACK + long_string_bytes(layout, group, strings);
		char *copy;

		if (UNLIKELY((size_t) (partition->end - partition->next) < needed))
			TRY(add_chunk(partition, layout, needed, memory, err));
		copy = partition->next;
		partition->next = copy + group_bytes;
		__builtin_prefetch(copy + PREFETCH_BYTES, 1);
		group_words_copy((uint64_t *) copy, group, groups.stride);
		keep_strings(partition, layout, (uint64_t *) copy, strings);
	}
	return true;
}

bool
partition_scatter(Partition *partitions, const GroupLayout *layout, GroupRows groups,
				  Memory *memory, Error *err)
{
	if (layout->strings > 0)
		return scatter_shaped(partitions, layout, groups, memory, layout->plain_words,
							  layout->strings, err);
	if (layout->plain_words == 1)
		return scatter_shaped(partitions, layout, groups, memory, 1, 0, err);
	if (layout->plain_words == 2)
		return scatter_shaped(partitions, layout, groups, memory, 2, 0, err);
	return scatter_shaped(partitions, layout, groups, memory, layout->plain_words, 0, err);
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

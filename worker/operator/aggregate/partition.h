/*
 * partition.h
 *		Groups set aside by the top bits of their hash, to be merged in cache later.
 *
 * A partition is a list of chunks, in the order they were written.  A chunk
 * holds groups from its start and the bytes of their strings from its end.
 * Only states that collect values, and sums past 128 bits, point outside it.
 * A partition that has a file keeps one chunk, and writes it there when it is full.
 */
#ifndef DRILL_AGGREGATE_PARTITION_H
#define DRILL_AGGREGATE_PARTITION_H

#include "base/spill.h"
#include "operator/aggregate/group_table.h"

#define PARTITION_BITS 8
#define PARTITION_COUNT (1 << PARTITION_BITS)

/* Zero bytes are an empty one. */
typedef struct Partition
{
	/* The free part of the last chunk. */
	char *next;
	char *end;

	struct PartitionChunk *first;
	struct PartitionChunk *last;
	size_t closed_groups; /* in the chunks before the last */
	size_t closed_bytes;
} Partition;

typedef struct PartitionSet
{
	const GroupLayout *layout;
	Memory *memory;
	Partition *each;
	uint32_t count;
	size_t least_chunk_bytes;
	SpillFile *const *files; /* one for each, or a null pointer */

	/* A group goes by the top bits of its hash times this. */
	uint64_t multiplier;
	int shift;
} PartitionSet;

/* 2^bits empty ones, in memory. */
PartitionSet partition_set_create(const GroupLayout *layout, int bits, size_t least_chunk_bytes,
								  Memory *memory);

/* For a set with files: writes what it still has, and frees it. */
MUST_CHECK bool partition_set_finish(PartitionSet *set, Error *err);

/* Copies groups, with their strings, each to its partition. */
MUST_CHECK bool partition_scatter(const PartitionSet *set, GroupRows groups, Error *err);

/* Reads one chunk of a file.  The groups and their strings are in the buffer. */
MUST_CHECK bool partition_read(SpillFile *file, size_t block, const GroupLayout *layout,
							   Buffer *buffer, GroupRows *out, Error *err);

/* Gives all groups to the sink, in order, and frees each chunk after it. */
MUST_CHECK bool partition_drain(Partition *partition, const GroupLayout *layout, GroupSink sink,
								void *argument, Error *err);

size_t partition_groups(const Partition *partition, const GroupLayout *layout);

/* The table borrows the partition's strings.  Resets the scratch arena. */
MUST_CHECK bool partition_merge(const Partition *partition, GroupTable *table, StateArenas arenas,
								const Fragment *fragment, Error *err);

/* Leaves it empty. */
void partition_free(Partition *partition);

#endif

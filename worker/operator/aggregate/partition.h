/*
 * partition.h
 *		Groups set aside by the top bits of their hash, to be merged in cache later.
 *
 * A partition is a list of chunks, in the order they were written.  A chunk
 * holds groups from its start and the bytes of their strings from its end.
 * Only states that collect values, and sums past 128 bits, point outside it.
 */
#ifndef DRILL_AGGREGATE_PARTITION_H
#define DRILL_AGGREGATE_PARTITION_H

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

/* Copies groups, with their strings, each to its place among PARTITION_COUNT partitions. */
MUST_CHECK bool partition_scatter(Partition *partitions, const GroupLayout *layout,
								  GroupRows groups, Memory *memory, Error *err);

size_t partition_groups(const Partition *partition, const GroupLayout *layout);

/* The table borrows the partition's strings.  Resets the scratch arena. */
MUST_CHECK bool partition_merge(const Partition *partition, GroupTable *table, StateArenas arenas,
								const Fragment *fragment, Error *err);

/* Leaves it empty. */
void partition_free(Partition *partition);

#endif

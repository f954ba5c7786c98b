/*
 * group_spill.h
 *		Groups on disk, in a file for each share of the hashes.
 *
 * A group may be in its file any number of times, and is merged when it is
 * read.  If some call has a Collection, a stored group ends with one more
 * string, its cargo, which holds unloaded rows.  It starts with the number of its
 * writer.  A row is the number of its call and then its fields, in the form of an
 * array's elements.
 */
#ifndef DRILL_AGGREGATE_GROUP_SPILL_H
#define DRILL_AGGREGATE_GROUP_SPILL_H

#include <pthread.h>
#include <stdatomic.h>

#include "operator/aggregate/collection.h"
#include "operator/aggregate/partition.h"

/* What the lanes of one aggregate share. */
typedef struct GroupSpill
{
	const Operator *self;
	const GroupLayout *layout;
	pthread_mutex_t lock;
	uint32_t writers;
	atomic_bool has_begun;

	/* Once it has. */
	GroupLayout stored;
	const Collection **collections; /* a null pointer for each call that needs none */
	int bits;
	SpillFile **files; /* 2^bits, and then one for the group held apart */
} GroupSpill;

/* For one lane. */
typedef struct GroupWriter
{
	RowSink sink;
	const GroupSpill *spill;
	uint32_t number;
	PartitionSet keyed;
	PartitionSet apart;

	/* The group being unloaded. */
	PartitionSet *target;
	uint64_t *group;
	uint64_t *bare_key; /* with empty states, for cargo that has to go ahead */
	uint32_t call;
	Buffer cargo;
	Arena scratch;
} GroupWriter;

/* Begins the spill if no lane has. */
GroupWriter *group_writer_create(GroupSpill *spill);

/* Once these return, nothing that the groups point to is needed. */
MUST_CHECK bool group_writer_add(GroupWriter *writer, GroupRows groups, Error *err);
MUST_CHECK bool group_writer_add_apart(GroupWriter *writer, const GroupTable *table, Error *err);

/* Writes what is buffered, and frees the buffers. */
MUST_CHECK bool group_writer_finish(GroupWriter *writer, Error *err);

/* How many bits of a hash one lane can deal groups by. */
int group_spill_choose_bits(const GroupSpill *spill);

/* 2^bits partitions of stored groups that go to files.  Each depth deals in another way. */
PartitionSet group_spill_partitions(const GroupSpill *spill, SpillFile *const *files, int bits,
									int depth);

static inline StringView *
group_spill_cargo(const GroupSpill *spill, uint64_t *stored_group)
{
	return (StringView *) (stored_group + spill->layout->words);
}

#endif

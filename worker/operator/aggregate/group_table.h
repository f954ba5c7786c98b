/*
 * group_table.h
 *		One thread's hash table of groups.
 *
 * Groups are numbered as they are added, and lie one after another.
 * Group 0 is the one held apart (see group_layout.h): no key finds it, and it
 * outlasts group_table_clear, but for its strings.  New groups borrow the strings of their keys.
 */
#ifndef DRILL_GROUP_TABLE_H
#define DRILL_GROUP_TABLE_H

#include "operator/aggregate/group_layout.h"

typedef struct GroupTable
{
	const GroupLayout *layout;
	Buffer groups;
	uint32_t count; /* with group 0 */
	Arena strings;	/* of its groups; reset with them */

	/* Open addressing.  A slot is 0, or a group's number under mask and bits of its hash above. */
	Buffer slots;
	uint32_t mask; /* 0 until the first search after a clear */
	uint32_t expected;
	bool is_growing; /* many keys were new in the last search */
} GroupTable;

MUST_CHECK bool group_table_create(GroupTable *table, const GroupLayout *layout, Memory *memory,
								   Error *err);
void group_table_free(GroupTable *table);

/* Forgets the groups.  About so many are expected next. */
void group_table_clear(GroupTable *table, uint32_t expected);

/* The group of each hashed key.  Those it adds have empty states. */
MUST_CHECK bool group_table_find(GroupTable *table, GroupRows keys, uint32_t *groups, Error *err);

/* The same, but adds a group for every key.  Nothing may be searched for until the next clear. */
MUST_CHECK bool group_table_append(GroupTable *table, GroupRows keys, uint32_t *groups, Error *err);

/*
 * Adds any number of whole groups, in order, and takes over what their states
 * point to.  Each may be followed by up to three words, which are left out.
 */
MUST_CHECK bool group_table_merge(GroupTable *table, GroupRows groups, StateArenas arenas,
								  Error *err);

/* The same, but all go into the group held apart. */
MUST_CHECK bool group_table_merge_apart(GroupTable *table, GroupRows groups, StateArenas arenas,
										Error *err);

/* Where one accumulator's states in the table get memory. */
static inline StateArenas
group_table_arenas(GroupTable *table, uint32_t accumulator, StateArenas arenas)
{
	if (table->layout->accumulators[accumulator].holds_string)
		arenas.keep = &table->strings;
	return arenas;
}

/* The groups from first on. */
static inline GroupRows
group_table_rows(const GroupTable *table, uint32_t first)
{
	GroupRows all = {(uint64_t *) table->groups.data, table->layout->words, table->count};

	return group_rows_slice(all, first, UINT32_MAX);
}

#endif

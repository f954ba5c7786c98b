/*
 * cargo.h
 *		Sorts the rows that the groups of one file have unloaded, and gives them back.
 */
#ifndef DRILL_AGGREGATE_CARGO_H
#define DRILL_AGGREGATE_CARGO_H

#include "operator/aggregate/group_spill.h"

typedef struct Cargo Cargo;

/* For the groups of a table that has all of the file's.  It keeps within about budget bytes. */
MUST_CHECK Cargo *cargo_create(const GroupSpill *spill, const GroupTable *table, size_t budget,
							   Error *err);

/* Accepts null. */
void cargo_destroy(Cargo *cargo);

/* Takes the cargo of stored groups, given each one's number in the table. */
MUST_CHECK bool cargo_add(Cargo *cargo, GroupRows stored, const uint32_t *numbers, Error *err);

/*
 * After the last of those: starts on the groups from first on, and returns how
 * many, which is few if their results may be large.  They must be taken in order.
 */
uint32_t cargo_start_groups(Cargo *cargo, uint32_t first);

/* Gives a batch of rows back.  It is done when those groups have had all theirs. */
MUST_CHECK Progress cargo_deliver(Cargo *cargo, Error *err);

/* Their states for a call's resumed accumulator.  With no base, those in the table are complete. */
States cargo_states(const Cargo *cargo, uint32_t call);

#endif

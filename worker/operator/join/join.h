/*
 * join.h
 *		The state of a Join operator, which the files of this folder share.
 *
 * join.c keeps the right input and indexes it.  For each left batch, lookup.c
 * finds where the candidates are, walk.c pairs them up, probe.c judges the
 * pairs, and pairs.c makes their columns.  spill.h is for a right input that does not fit.
 */
#ifndef DRILL_JOIN_H
#define DRILL_JOIN_H

#include <stdatomic.h>

#include "operator/join/join_index.h"
#include "operator/join/range_index.h"

#define NO_COLUMN UINT32_MAX

/* Past this, a join spills whatever its memory.  Other lanes may still add a batch each. */
#define JOIN_MOST_ROWS (TABLE_MOST_ROWS / 2)

typedef struct JoinSpill JoinSpill;
typedef struct JoinPass JoinPass;

/* Which rows of one side come out with no row of the other, once their matches are known. */
typedef enum Leftovers
{
	LEFTOVERS_NONE,
	LEFTOVERS_UNMATCHED,
	LEFTOVERS_MATCHED,
	LEFTOVERS_MARKED,	/* all, with their mark */
	LEFTOVERS_PARTNERED /* all, with their only match if they have one */
} Leftovers;

static inline bool
leftovers_have_unmatched(Leftovers leftovers)
{
	return leftovers != LEFTOVERS_NONE && leftovers != LEFTOVERS_MATCHED;
}

typedef struct JoinRules
{
	bool gives_pairs;
	Leftovers left;
	Leftovers right;
} JoinRules;

/* Rows of the left batch beside rows of the table. */
typedef struct Pairs
{
	uint32_t count;
	const uint32_t *left;  /* a null pointer for all the batch's rows, in order */
	const uint32_t *right; /* a null pointer if all have only_right */
	uint32_t only_right;
	const uint8_t *unmatched; /* if not null, the pairs whose right side is all NULL */
	bool no_left;			  /* that side is NULL in all */
	bool no_right;
} Pairs;

/* What a dictionary's entries have matched so far. */
typedef struct EntryMatches
{
	uint64_t dictionary_id;
	Buffer heads;
} EntryMatches;

typedef enum LaneStage
{
	STAGE_FETCH,
	STAGE_MATCH,
	STAGE_LEFT_ROWS,
	STAGE_RIGHT_ROWS
} LaneStage;

typedef struct JoinLane
{
	int number;
	LaneStage stage;
	Arena batch_arena; /* lasts for one left batch */
	Arena step_arena;  /* lasts for one call */
	EntryMatches entries;

	Batch input;
	uint8_t *matched;	/* for each of its rows; this and the next two only where the kind needs */
	uint8_t *unknown;	/* the mark is NULL unless the row is matched */
	uint32_t *partners; /* 0 where it is not matched */

	/* The rows that have candidates left, and the next of each. */
	uint32_t *walkers;
	uint32_t *candidates; /* a null pointer where all go through the whole table together */
	uint32_t walker_count;
	uint32_t shared_candidate;
	RangeMatches ranges; /* if it has rows, the candidates are places among those */
} LANE_ALIGNED JoinLane;

typedef struct Join
{
	const Drill__Join *plan;
	JoinRules rules;
	DataType *types; /* the left columns, the right ones, and the mark */
	uint32_t left_width;
	uint32_t pair_width;
	Program *conditions; /* each may be a null pointer */
	Program *test;
	bool *nulls_match;

	/* The table has the keys, and then the right columns that are needed. */
	DataType *table_types;
	uint32_t table_width;
	RowStore *stores;
	atomic_size_t kept_rows;
	RowTable table;
	uint32_t *sources; /* the right column of each of the table's */
	uint32_t *places;  /* the table's column for each right one, or NO_COLUMN */
	uint64_t *dictionary_ids;
	JoinIndex index;
	RangeIndex *range_index; /* may be a null pointer */

	uint32_t *rows_with_nulls; /* in their keys; for a null-aware mark */
	uint32_t rows_with_nulls_count;

	uint8_t *right_matched;
	atomic_int probing_lanes;
	atomic_size_t next_right_row;
	JoinLane *lanes;

	atomic_bool is_spilling;
	JoinSpill *_Atomic spill; /* set soon after that */
	bool right_has_null;	  /* in its first key; known only if it spills */

	/* For a copy of the join that has only a part of the right rows. */
	JoinPass *pass;
	bool is_block; /* a left row's fate depends on other tables too */
} Join;

/* Whether one match is all that a left row needs. */
static inline bool
join_stops_at_first_match(const Join *join)
{
	return !join->rules.gives_pairs && join->rules.left != LEFTOVERS_PARTNERED &&
		   join->rules.right == LEFTOVERS_NONE;
}

/* join.c */

/* The most that a table of so many rows is likely to need beside them. */
size_t join_index_bytes(const Join *join, size_t rows);

/* Makes the table and its index from the rows in the stores. */
MUST_CHECK bool join_build_table(Operator *self, RowStore *stores, int store_count, Error *err);

/* probe.c */
MUST_CHECK bool join_fail_on_second_partner(Error *err);
MUST_CHECK Progress join_next(Operator *self, int number, Batch *out, Error *err);

/* walk.c: the next pairs of walkers and candidates, at most a batch. */
Pairs join_take_pairs(const Join *join, JoinLane *lane);
Pairs join_pairs_of_walkers(const JoinLane *lane);
void join_drop_matched_walkers(JoinLane *lane);

/* lookup.c: sets the lane's walkers and their candidates. */
MUST_CHECK bool join_look_up(const Join *join, JoinLane *lane, Error *err);
Vector *join_left_keys(const Join *join, const Batch *left, Arena *arena);

/* pairs.c: the results are in the lane's step_arena. */
Batch join_pairs_for_program(const Join *join, JoinLane *lane, const Pairs *pairs,
							 const Program *program);
Batch join_pairs_for_output(const Join *join, JoinLane *lane, const Pairs *pairs);
void join_pairs_narrow(Pairs *pairs, const uint32_t *picks, uint32_t count, Arena *arena);

/* null_aware.c */
MUST_CHECK bool join_list_null_keys(Operator *self, Error *err);
MUST_CHECK bool join_mark_unknown(const Operator *self, JoinLane *lane, Error *err);

/* spill.c: the batch has the table's columns. */
void join_start_spilling(Operator *self);
MUST_CHECK bool join_spill_right_rows(Operator *self, int number, const Batch *batch, Error *err);
MUST_CHECK Progress join_finish_spilled_right(Operator *self, Error *err);

/* pass.c */
MUST_CHECK Progress join_pass_read_left(JoinPass *pass, Batch *out, Error *err);

/* For a block: before a left batch is matched, and with the rows that it would give by itself. */
void join_pass_recall(const JoinPass *pass);
MUST_CHECK bool join_pass_settle(JoinPass *pass, Pairs *pairs, Error *err);

#endif

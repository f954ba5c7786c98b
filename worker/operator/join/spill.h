/*
 * spill.h
 *		A join whose right input does not fit in memory.
 *
 * spill.c deals both inputs into parts on disk, so that rows which can match
 * are in parts of the same number.  Each such pair is a task, which one lane
 * takes from agenda.c.  A task that is still too large is dealt again, by
 * split.c.  pass.c joins the others, a block of right rows at a time if no
 * hash can divide them.  deal.c chooses each row's part, and filters.c makes
 * the runtime filters.
 */
#ifndef DRILL_JOIN_SPILL_H
#define DRILL_JOIN_SPILL_H

#include "operator/join/join.h"
#include "operator/store/row_dealer.h"

typedef enum JoinSide
{
	JOIN_LEFT,
	JOIN_RIGHT /* its rows have the table's columns */
} JoinSide;

/* Both inputs, or one task's rows, dealt one way. */
typedef struct Deal
{
	uint32_t depth;
	uint32_t count;
	SpilledPart *parts[2][DEALER_MOST_PARTS]; /* by side */
} Deal;

/* Some blocks of a part, which the task holds. */
typedef struct TaskInput
{
	SpilledPart *part;
	size_t first;
	size_t end;
} TaskInput;

typedef struct JoinTask
{
	TaskInput inputs[2]; /* by side */
	uint32_t depth;		 /* of the deal that made it */
	bool can_split;		 /* by hash */
	bool can_share;		 /* among lanes */
	struct JoinTask *next;
} JoinTask;

/* deal.c */

/* Whether rows that decide each other's fate always have the same hash. */
bool join_can_hash(const Join *join);

void join_deal_init(Deal *deal, const Operator *self, uint32_t depth, uint32_t count);
RowDealer *join_deal_open(const Deal *deal, const Operator *self, JoinSide side);

/* Leaves out rows that can have no effect.  The right side must be dealt first. */
MUST_CHECK bool join_deal_batch(const Deal *deal, const Join *join, JoinSide side,
								const Batch *batch, RowDealer *dealer, Arena *scratch, Error *err);

/* agenda.c */

typedef struct Agenda Agenda;

/* It starts with one promise of tasks to come. */
Agenda *join_agenda_create(Operator *self);

/*
 * The lane that takes a task has promised to add those that come of it, until it
 * calls join_agenda_settle.  Other lanes wait for that if they have nothing to do.
 */
Progress join_agenda_take(Agenda *agenda, JoinTask *out);
void join_agenda_settle(Agenda *agenda);

/* Takes over the parts.  dealt_rows is how many right rows the deal was given, if that is known. */
void join_agenda_add_deal(Agenda *agenda, const Deal *deal, size_t dealt_rows);

/* Replaces a task by one for each lane.  False if the kind of join does not allow it. */
bool join_agenda_share(Agenda *agenda, const JoinTask *task);

SpillReader join_task_reader(const JoinTask *task, const Join *join, JoinSide side, Memory *memory);
void join_task_release(const JoinTask *task);

/* split.c */

typedef struct JoinSplit JoinSplit;

JoinSplit *join_split_create(const Operator *self, const JoinTask *task, uint32_t count);

/* When it is done, it has added the new tasks and freed itself. */
MUST_CHECK Progress join_split_step(JoinSplit *split, Agenda *agenda, Error *err);

/* pass.c */

/* The memory that one lane's table may take. */
size_t join_pass_room(const Operator *self);

JoinPass *join_pass_create(Operator *self, const JoinTask *task, int lane);

/* When it is done, it has freed itself. */
MUST_CHECK Progress join_pass_next(JoinPass *pass, Batch *out, Error *err);

/* filters.c */

typedef struct JoinFilters JoinFilters;

JoinFilters *join_filters_create(Operator *self, const Deal *deal);

/* Sees each right row before it is dealt. */
void join_filters_survey(JoinFilters *filters, int lane, const Batch *batch);
bool join_filters_saw_null(const JoinFilters *filters, uint32_t key);

/* Reads the right parts again, some at a time, and then publishes the filters. */
MUST_CHECK Progress join_filters_step(JoinFilters *filters, Error *err);

#endif

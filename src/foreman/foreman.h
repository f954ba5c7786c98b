/*
 * foreman.h
 *		Runs an optimized tree on a cluster, and receives its rows.
 *
 * Any number of executions can be open at once.  Each ends with the memory
 * context that it was started in, if not before, and its work on the workers
 * ends with it.
 */
#ifndef DRILL_FOREMAN_H
#define DRILL_FOREMAN_H

#include "cluster/cluster.h"
#include "plan/rel.h"
#include "profile/total.h"
#include "proto/environment.pb-c.h"
#include "proto/vector.h"

typedef struct QueryRecord QueryRecord;

/* Operator 0 is the sender, or in fragment 0 the Screen.  It has no Rel of its own. */
typedef struct MajorFragment
{
	int number;
	Rel *top;		 /* operator 1 */
	List *operators; /* its Rels, from operator 1 on; an exchange among them is a receiver */
	List *readers;	 /* the exchanges that it sends to: none for fragment 0, several if shared */

	bool in_backend; /* fragment 0, and uploads */
	int width;
	int *workers;			/* for each minor fragment, a position in the cluster's list */
	uint32 first_collector; /* of the ids that its readers' collectors have */

	/* What one in the backend has received or sent in the current attempt. */
	uint64 backend_rows;
	uint64 backend_bytes;

	OperatorTotal *totals; /* by operator number, over the executions that profile */
} MajorFragment;

/* Of its operator 0. */
extern const char *fragment_sender_name(const MajorFragment *fragment);

typedef struct QueryPlan
{
	const Cluster *cluster;
	struct Roster
		*roster;	 /* of the running attempt, while it is placed and dispatched; else null */
	List *fragments; /* MajorFragments, by number */
	int most_width;	 /* as the settings were when it was cut; local tables may pass it */

	const char *statement; /* what drill.queries shows; whoever runs the plan sets it */
	QueryRecord *record;   /* null before its first execution */
	struct StatementSnapshots *snapshots; /* null unless it reads another database */
	bool hides_rows; /* its statement has barriers or policies; set only if it has snapshots */
} QueryPlan;

/*
 * Cuts the tree into fragments, numbers its Rels, and chooses widths and
 * workers, without talking to any.  It takes over the tree, and may add
 * exchanges: the backend neither merges nor hashes, so a worker does it.
 */
extern QueryPlan *foreman_plan(Rel *root, const Cluster *cluster);

typedef struct ExecutionSetup
{
	List *parameters;					   /* see Encoder */
	const Drill__Environment *environment; /* or null */
	bool profile;

	/*
	 * Gives the next rows of a REL_UPLOAD, in the columns of its output, or
	 * returns false at their end.  The batch need only last until the next
	 * call.  Calls for different uploads interleave, and may run other executions.
	 */
	bool (*upload)(const Rel *upload, Batch *out, void *argument);
	void *argument;
} ExecutionSetup;

typedef struct Execution Execution;

/* A plan can be started many times.  Each execution lists the tables' files anew. */
extern Execution *foreman_start(QueryPlan *plan, const ExecutionSetup *setup);

/*
 * Waits for at least one row, or returns false at the end.  The batch has the
 * columns of the root's output, in any form, and lasts until the next call.
 */
extern bool foreman_next(Execution *execution, Batch *out);

/* Stops the work and frees the execution.  One that profiles first waits for the totals. */
extern void foreman_end(Execution *execution);

#endif

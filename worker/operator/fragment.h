/*
 * fragment.h
 *		Runs a minor fragment on the thread pool.
 *
 * A fragment is a list of phases, which its operators add as they are built.
 * A phase starts when every lane has finished the one before it.  The top
 * operator's phase, which sends the rows, is the last.
 */
#ifndef DRILL_FRAGMENT_H
#define DRILL_FRAGMENT_H

#include "base/pool.h"
#include "operator/activity.h"
#include "operator/operator.h"

typedef struct RuntimeFilter RuntimeFilter;
struct Reader;

typedef struct FragmentSetup
{
	const Drill__Operator *plan; /* all of these outlive the fragment */
	const Environment *environment;
	Memory *memory; /* the query's account */
	int lanes;
	Workload *workload; /* the query's; optional */

	const struct FileAccess *access; /* which files scans may read */
	struct Exchanges *exchanges;	 /* where senders and receivers find their channels */

	/* Called once, on a pool thread, after the operators are gone.  err is null on success. */
	void (*finished)(Fragment *fragment, const Error *err, void *argument);

	/* Optional: called by a working lane, at most once in so many nanoseconds. */
	void (*progressed)(Fragment *fragment, void *argument);
	uint64_t report_interval;

	void *argument;
} FragmentSetup;

/* For the server. */

MUST_CHECK bool fragment_create(const FragmentSetup *setup, Fragment **out, Error *err);
void fragment_start(Fragment *fragment);

/* These two are safe from any thread, at any time before fragment_destroy. */
void fragment_cancel(Fragment *fragment);
void fragment_wake(Fragment *fragment);

/* Before fragment_start, or during or after the call of finished. */
void fragment_destroy(Fragment *fragment);

typedef struct OperatorProfile
{
	uint32_t id;
	uint64_t rows;
	uint64_t nanoseconds; /* its own, summed over lanes */
	size_t peak_memory;	  /* known once nothing more is asked of it */
	double progress;
	const char *remote_sql;
	Metric metrics[OPERATOR_METRICS]; /* up to the first with no name */
} OperatorProfile;

typedef struct FragmentUsage
{
	size_t peak_memory;
	Activity activity;
} FragmentUsage;

void fragment_usage(Fragment *fragment, FragmentUsage *out);

/* Reports on each operator.  Exact once the fragment has finished. */
void fragment_profile(Fragment *fragment, void (*report)(const OperatorProfile *, void *argument),
					  void *argument);

/* The records that its scans have left out, or a null pointer.  For after it has finished. */
const struct Rejects *fragment_rejects(const Fragment *fragment);

/* For operators. */

/* Takes a reader of reject_format. */
void fragment_collect_rejects(Fragment *fragment, struct Reader *reader);

const FragmentSetup *fragment_setup(const Fragment *fragment);

/* Does a bounded piece of a phase's work. */
typedef Progress (*PhaseStep)(Operator *self, int lane, Error *err);

/* Each lane calls step until it is done. */
void fragment_add_phase(Operator *self, PhaseStep step);

/* Lane 0 alone does. */
void fragment_add_serial_phase(Operator *self, PhaseStep step);

/* Takes a batch of at least one row, which is gone when it returns. */
typedef bool (*BatchConsumer)(Operator *self, int lane, const Batch *batch, Error *err);

/* A phase that feeds all of a built input to consume, and then frees that input. */
void fragment_add_drain(Operator *self, Operator *input, BatchConsumer consume);

/* Only the first so many of a fragment's operators get one. */
#define MOST_HEAD_STARTS 32

/* Has begin called as the fragment starts, for work that mostly waits.  It must return at once. */
void fragment_ask_head_start(Operator *self, void (*begin)(void *argument), void *argument);

/* For a step that cannot help being long: fails once the fragment is cancelled. */
MUST_CHECK bool fragment_check(const Fragment *fragment, Error *err);

/* Where a runtime filter's producer puts it, and scans look.  Null if the number is absurd. */
RuntimeFilter *_Atomic *fragment_runtime_filter(Fragment *fragment, uint32_t number);

#endif

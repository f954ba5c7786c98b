/*
 * execution.c
 *		One run of a query, from its dispatch to its last row.
 *
 * The result is complete when each stream to the Screen has ended with the
 * right count.  A fragment that fails never ends its streams, so no status is
 * needed to trust a result.
 *
 * Until it has delivered a row, an execution that loses a worker makes
 * another attempt: it places the fragments on the survivors, and starts afresh.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "cluster/attempt.h"
#include "foreman/dispatch.h"
#include "foreman/parallelizer.h"
#include "foreman/record.h"
#include "foreman/rejects.h"
#include "foreman/replay.h"
#include "foreman/screen.h"
#include "foreman/snapshots.h"
#include "foreman/totals.h"
#include "foreman/uplink.h"
#include "plan/each.h"
#include "settings.h"

/* How long a query that does not profile waits for its last statuses, if it ran this long. */
#define PATIENCE(milliseconds) ((milliseconds) / 10)
#define LEAST_PATIENCE_WHEN_COMPLETE 10

struct Execution
{
	MemoryContext context;
	QueryPlan *plan;
	ExecutionSetup setup;
	Roster *roster; /* also counts the attempts */
	Replay *replay; /* or null */
	QueryRecord *record;
	const char *obstacle; /* to another attempt; see attempt_try */

	Batch batch;
	bool has_batch;

	/* Of the current attempt. */
	MemoryContext attempt_context;
	Conversation *conversation;
	Screen *screen;
	List *uplinks;
	int unreported; /* minor fragments that have sent no status */
	RejectTotal rejects;
};

static void
attempt_dispatch(Roster *roster, void *argument)
{
	Execution *execution = argument;
	QueryPlan *plan = execution->plan;
	MemoryContext caller = MemoryContextSwitchTo(execution->attempt_context);
	Wiring *wiring;
	ListCell *cell;

	snapshots_attach(plan, roster->attempts > 1);
	plan->roster = roster;
	parallelizer_run(plan);
	wiring = wiring_create(plan);
	execution->conversation = conversation_open(roster, wiring->workers);
	record_attempt(
		execution->record, roster->attempts - 1,
		conversation_envelope(execution->conversation, DRILL__MESSAGE_KIND__SETUP).query_id);
	conversation_watch_queue(execution->conversation, record_queued, execution->record);
	dispatch_query(wiring, &execution->setup, execution->conversation);
	record_dispatched(execution->record);
	plan->roster = NULL;

	execution->screen = screen_create(wiring, execution->conversation);
	for_each_from (cell, plan->fragments, 1)
	{
		MajorFragment *fragment = lfirst(cell);

		if (fragment->in_backend)
			execution->uplinks = lappend(execution->uplinks,
										 uplink_create(wiring, fragment, execution->conversation));
		else
			execution->unreported += fragment->width;
	}
	MemoryContextSwitchTo(caller);
}

static void
attempt_discard(Execution *execution)
{
	MemoryContextReset(execution->attempt_context);
	execution->uplinks = NIL;
	execution->unreported = 0;
	execution->rejects = (RejectTotal){0};
	if (execution->replay)
		replay_rewind(execution->replay);
}

static void
attempt_start(Execution *execution)
{
	for (;;)
	{
		roster_call(execution->roster);
		if (attempt_try(execution->roster, attempt_dispatch, execution, &execution->obstacle))
			return;
		attempt_discard(execution);
	}
}

/* A cursor that fails in a subtransaction keeps its memory, so its workers are stopped here. */
static void
run_recording_failure(Execution *execution, void (*step)(Execution *))
{
	PG_TRY();
	{
		step(execution);
	}
	PG_CATCH();
	{
		conversations_abandon(execution->roster);
		record_failure(execution->record);
		PG_RE_THROW();
	}
	PG_END_TRY();
}

static bool
plan_has_uploads(const QueryPlan *plan)
{
	for_each_item (const MajorFragment, fragment, plan->fragments)
		if (fragment->top->kind == REL_UPLOAD)
			return true;
	return false;
}

Execution *
foreman_start(QueryPlan *plan, const ExecutionSetup *setup)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "drill execution", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Execution *execution = palloc0(sizeof *execution);

	execution->context = context;
	execution->attempt_context =
		AllocSetContextCreate(context, "drill attempt", ALLOCSET_DEFAULT_SIZES);
	execution->plan = plan;
	execution->setup = *setup;
	execution->setup.profile |= rejects_are_possible(plan);
	execution->roster = roster_create(plan->cluster);
	execution->record = record_begin(plan);
	if (drill_settings.retries > 0 && plan_has_uploads(plan))
		execution->replay = replay_create(&execution->setup);

	run_recording_failure(execution, attempt_start);
	MemoryContextSwitchTo(caller);
	return execution;
}

static bool
notify_uplink(Execution *execution, const Drill__Envelope *envelope)
{
	for_each_item (Uplink, uplink, execution->uplinks)
	{
		if (uplink->handle->major == envelope->stream->sender->major)
		{
			uplink_notify(uplink, envelope);
			return true;
		}
	}
	return false;
}

static bool
take_status(Execution *execution, const Drill__FragmentStatus *status)
{
	if (!record_status(execution->record, status))
		return false;
	if (status->state != DRILL__FRAGMENT_STATE__RUNNING)
	{
		execution->unreported--;
		rejects_add_status(&execution->rejects, status, execution->context);
	}
	record_progress(execution->record);
	return true;
}

static void
take_notice(Execution *execution, const Message *notice)
{
	const Drill__Envelope *envelope = notice->envelope;
	bool understood = false;

	if (envelope->kind == DRILL__MESSAGE_KIND__STATUS)
		understood = take_status(execution, envelope->status);
	else if (envelope->kind == DRILL__MESSAGE_KIND__CREDIT ||
			 envelope->kind == DRILL__MESSAGE_KIND__RECEIVER_FINISHED)
		understood = notify_uplink(execution, envelope);

	if (!understood)
		conversation_reject(notice);
}

/* Each has a turn, since there is no telling which the workers need first. */
static bool
advance_uplinks(Execution *execution)
{
	bool advanced = false;

	for_each_item (Uplink, uplink, execution->uplinks)
		advanced |= uplink_advance(uplink, &execution->setup);
	if (advanced && !execution->obstacle &&
		!(execution->replay && replay_is_whole(execution->replay)))
		execution->obstacle = "The query was not run again, because the rows that PostgreSQL had "
							  "sent were not kept; see drill.retries and temp_file_limit.";
	return advanced;
}

static bool
await_batch(Execution *execution, Batch *out)
{
	Conversation *conversation = execution->conversation;

	if (!screen_has_rows(execution->screen))
		conversation_collect(conversation);

	while (!screen_is_complete(execution->screen))
	{
		Message *notice;

		while ((notice = conversation_take(conversation, QUEUE_NOTICES)))
			take_notice(execution, notice);

		if (screen_next(execution->screen, out))
		{
			((MajorFragment *) linitial(execution->plan->fragments))->backend_rows += out->rows;
			return true;
		}

		if (screen_is_complete(execution->screen))
			break;
		if (advance_uplinks(execution))
			conversation_collect(conversation);
		else
			conversation_wait(conversation);
	}
	return false;
}

/* The result stands, so a failure now only ends the wait. */
static void
await_statuses(Execution *execution)
{
	screen_finish(execution->screen);
	while (execution->unreported > 0)
	{
		Message *notice = conversation_await(execution->conversation);

		if (notice->envelope->kind == DRILL__MESSAGE_KIND__FAILURE)
			execution->unreported = 0;
		else
			take_notice(execution, notice);
	}
}

/* For the history alone, which is not worth a long wait or an error. */
static void
linger_for_statuses(Execution *execution)
{
	int64 ran = record_milliseconds(execution->record);
	int64 least = screen_is_complete(execution->screen) ? LEAST_PATIENCE_WHEN_COMPLETE : 0;
	int64 deadline = ran + Max(PATIENCE(ran), least);
	int64 left = deadline - ran;

	if (left > 0)
		screen_finish(execution->screen);
	do
	{
		Message *notice;

		while ((notice = conversation_take(execution->conversation, QUEUE_NOTICES)))
			if (notice->envelope->kind == DRILL__MESSAGE_KIND__FAILURE)
				return;
			else if (notice->envelope->kind == DRILL__MESSAGE_KIND__STATUS)
				(void) take_status(execution, notice->envelope->status);
		left = deadline - record_milliseconds(execution->record);
	} while (execution->unreported > 0 && left > 0 &&
			 conversation_linger(execution->conversation, left));
}

static void
attempt_fetch(Roster *roster, void *argument)
{
	Execution *execution = argument;

	execution->has_batch = await_batch(execution, &execution->batch);

	/* Here, since a loss during this wait need not fail a query that has no rows. */
	if (!execution->has_batch && execution->setup.profile)
		await_statuses(execution);
}

static void
fetch(Execution *execution)
{
	while (!attempt_try(execution->roster, attempt_fetch, execution, &execution->obstacle))
	{
		attempt_discard(execution);
		attempt_start(execution);
	}
}

bool
foreman_next(Execution *execution, Batch *out)
{
	run_recording_failure(execution, fetch);
	if (!execution->has_batch)
		return false;

	execution->obstacle = "The query was not run again, because it had already delivered rows.";
	if (execution->replay)
		replay_stop_keeping(execution->replay);
	*out = execution->batch;
	return true;
}

void
foreman_end(Execution *execution)
{
	MemoryContext caller = MemoryContextSwitchTo(execution->context);

	if (execution->setup.profile)
	{
		run_recording_failure(execution, await_statuses);
		totals_add_run(execution->plan);
	}
	else
		linger_for_statuses(execution);
	record_complete(execution->record);
	MemoryContextSwitchTo(caller);

	if (execution->replay)
		replay_end(execution->replay);
	rejects_warn(&execution->rejects);
	MemoryContextDelete(execution->context);
}

/*
 * execution.c
 *		One run of a query, from its dispatch to its last row.
 *
 * The result is complete when each stream to the Screen has ended with the
 * right count.  A fragment that fails never ends its streams, so no status is
 * needed to trust a result.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "foreman/dispatch.h"
#include "foreman/rejects.h"
#include "foreman/screen.h"
#include "foreman/totals.h"
#include "foreman/uplink.h"
#include "plan/each.h"

struct Execution
{
	MemoryContext context;
	QueryPlan *plan;
	ExecutionSetup setup;
	Conversation *conversation;
	Screen *screen;
	List *uplinks;
	int unreported; /* minor fragments that have sent no status */
	RejectTotal rejects;
};

Execution *
foreman_start(QueryPlan *plan, const ExecutionSetup *setup)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "drill execution", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Execution *execution = palloc0(sizeof *execution);
	Wiring *wiring = wiring_create(plan);
	ListCell *cell;

	execution->context = context;
	execution->plan = plan;
	execution->setup = *setup;
	execution->setup.profile |= rejects_are_possible(plan);
	execution->conversation = conversation_open(plan->cluster, wiring->workers);
	dispatch_query(wiring, &execution->setup, execution->conversation);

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

static void
take_notice(Execution *execution, const Message *notice)
{
	const Drill__Envelope *envelope = notice->envelope;
	bool understood = false;

	if (envelope->kind == DRILL__MESSAGE_KIND__STATUS &&
		envelope->status->state == DRILL__FRAGMENT_STATE__RUNNING)
		understood = true;
	else if (envelope->kind == DRILL__MESSAGE_KIND__STATUS)
	{
		understood = totals_add_status(execution->plan, envelope->status);
		execution->unreported--;
		rejects_add_status(&execution->rejects, envelope->status, execution->context);
	}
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
	return advanced;
}

bool
foreman_next(Execution *execution, Batch *out)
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
			if (execution->setup.profile)
				totals_add_rows(linitial(execution->plan->fragments), out->rows);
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
			return;
		take_notice(execution, notice);
	}
}

void
foreman_end(Execution *execution)
{
	if (execution->setup.profile)
		await_statuses(execution);
	rejects_warn(&execution->rejects);
	MemoryContextDelete(execution->context);
}

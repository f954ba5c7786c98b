/*
 * attempt.c
 *		Catches the errors that mean a lost worker, and counts the retries.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "cluster/attempt.h"
#include "cluster/conversation.h"
#include "settings.h"

/* A cancel may have come between the loss and its error. */
static bool
error_is_loss(const Roster *roster)
{
	return (roster->has_loss || roster->has_grown) &&
		   ERRCODE_TO_CATEGORY(geterrcode()) == ERRCODE_CONNECTION_EXCEPTION;
}

/* Returns if there is to be another attempt. */
static void
settle_loss(Roster *roster, ErrorData *error, const char *obstacle)
{
	if (!obstacle && roster->has_grown)
		return;
	if (roster->attempts > drill_settings.retries)
		obstacle =
			psprintf("The query has used up drill.retries, which is %d.", drill_settings.retries);
	if (obstacle)
	{
		error->detail =
			error->detail ? psprintf("%s %s", error->detail, obstacle) : pstrdup(obstacle);
		ReThrowError(error);
	}
	roster->attempts++;
	ereport(LOG, errmsg("running the query again: %s", error->message),
			error->detail ? errdetail_internal("%s", error->detail) : 0);
}

bool
attempt_try(Roster *roster, AttemptWork work, void *argument, const char *const *obstacle)
{
	MemoryContext caller = CurrentMemoryContext;
	uint32 interrupts_held = InterruptHoldoffCount;
	uint32 cancels_held = QueryCancelHoldoffCount;
	ErrorData *volatile loss = NULL;

	roster->has_loss = roster->has_grown = false;
	PG_TRY();
	{
		work(roster, argument);
	}
	PG_CATCH();
	{
		if (!error_is_loss(roster))
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		loss = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	if (!loss)
		return true;

	/* Raising an error has reset these. */
	InterruptHoldoffCount = interrupts_held;
	QueryCancelHoldoffCount = cancels_held;
	settle_loss(roster, loss, *obstacle);
	return false;
}

void
attempt_run(const Cluster *cluster, AttemptWork work, void *argument)
{
	Roster *roster = roster_create(cluster);
	const char *obstacle = NULL;

	roster_call(roster);
	while (!attempt_try(roster, work, argument, &obstacle))
	{
		conversations_abandon(roster);
		roster_call(roster);
	}
	roster_free(roster);
}

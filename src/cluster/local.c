/*
 * local.c
 *		Has the postmaster start the local worker's supervisor.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/latch.h"
#include "storage/lock.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "cluster/local.h"

#define START_MILLISECONDS 10000
#define RETRY_MILLISECONDS 2

/* An advisory lock that SQL cannot name, since SQL's have a database and a last field of 1 or 2. */
#define START_LOCK_KEY 0x6472696c
#define START_LOCK_CLASS 0x6c66

bool
local_worker_answers(const Connection *connection)
{
	return connection->state != CONNECTION_UNREACHABLE && connection->state != CONNECTION_BROKEN;
}

static BackgroundWorkerHandle *
supervisor_start(void)
{
	BackgroundWorker supervisor = {.bgw_name = "drill-worker supervisor",
								   .bgw_type = "drill-worker supervisor",
								   .bgw_flags = BGWORKER_SHMEM_ACCESS,
								   .bgw_start_time = BgWorkerStart_ConsistentState,
								   .bgw_restart_time = BGW_NEVER_RESTART,
								   .bgw_library_name = "drill_fdw",
								   .bgw_function_name = "drill_supervisor_main"};
	BackgroundWorkerHandle *handle;

	if (!RegisterDynamicBackgroundWorker(&supervisor, &handle))
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("could not start the local worker"),
				errdetail("It needs one background process, and none is free."),
				errhint("Raise max_worker_processes."));
	return handle;
}

static void
start_and_connect(bool (*try_connect)(void *argument), void *argument)
{
	BackgroundWorkerHandle *handle = supervisor_start();
	TimestampTz started = GetCurrentTimestamp();

	for (;;)
	{
		pid_t pid;
		bool hopeless;

		WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, RETRY_MILLISECONDS,
				  PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();

		/* A supervisor also stops if it finds another at work, so try once more after that. */
		hopeless = GetBackgroundWorkerPid(handle, &pid) == BGWH_STOPPED ||
				   TimestampDifferenceExceeds(started, GetCurrentTimestamp(), START_MILLISECONDS);
		if (try_connect(argument))
			return;
		if (hopeless)
			ereport(ERROR, errcode(ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION),
					errmsg("could not start the local worker"),
					errhint("The server's log has the reason."));
	}
}

void
local_worker_start(bool (*try_connect)(void *argument), void *argument)
{
	LOCKTAG tag;

	/* Or many backends at once would use up the background processes. */
	SET_LOCKTAG_ADVISORY(tag, InvalidOid, START_LOCK_KEY, 0, START_LOCK_CLASS);
	(void) LockAcquire(&tag, ExclusiveLock, false, false);
	if (!try_connect(argument))
		start_and_connect(try_connect, argument);
	LockRelease(&tag, ExclusiveLock, false);
}

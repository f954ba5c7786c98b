/*
 * local.c
 *		Has the postmaster start the local worker's supervisor, and ends a frozen worker.
 */
#include "postgres.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/latch.h"
#include "storage/lock.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "cluster/local.h"

#define START_MILLISECONDS 10000
#define RETRY_MILLISECONDS 2
#define LAST_CHANCE_MILLISECONDS 700

/* An advisory lock that SQL cannot name, since SQL's have a database and a last field of 1 or 2. */
#define START_LOCK_KEY 0x6472696c
#define START_LOCK_CLASS 0x6c66

/* Whether a process is at the other end, even one that cannot be used. */
static bool
worker_answers(const Connection *connection)
{
	return connection->state != CONNECTION_UNREACHABLE && connection->state != CONNECTION_BROKEN &&
		   connection->state != CONNECTION_SILENT;
}

static bool
try_connect(Connection **connection, long milliseconds)
{
	connection_renew(connection);
	connections_await(connection, 1, milliseconds, false);
	return worker_answers(*connection);
}

/* The kernel says who listens, so no other process can be hit. */
static void
kill_frozen_worker(const char *url)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct ucred listener = {0};
	socklen_t size = sizeof listener;
	int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (probe < 0)
		return;
	strlcpy(address.sun_path, url + strlen("ipc://"), sizeof address.sun_path);
	if (connect(probe, (struct sockaddr *) &address, sizeof address) == 0 &&
		getsockopt(probe, SOL_SOCKET, SO_PEERCRED, &listener, &size) == 0 && listener.pid > 0)
		kill(listener.pid, SIGKILL);
	close(probe);
	ereport(LOG, errmsg("replacing the local drill-worker, which does not answer"));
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
start_and_connect(Connection **connection)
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
		if (try_connect(connection, CONNECT_MILLISECONDS))
			return;
		if (hopeless)
			ereport(ERROR, errcode(ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION),
					errmsg("could not start the local worker"),
					errhint("The server's log has the reason."));
	}
}

void
local_worker_ensure(Connection **connection)
{
	bool was_silent = (*connection)->state == CONNECTION_SILENT;
	LOCKTAG tag;

	if (worker_answers(*connection))
		return;

	/* Or many backends at once would use up the background processes. */
	SET_LOCKTAG_ADVISORY(tag, InvalidOid, START_LOCK_KEY, 0, START_LOCK_CLASS);
	(void) LockAcquire(&tag, ExclusiveLock, false, false);
	if (!try_connect(connection, was_silent ? LAST_CHANCE_MILLISECONDS : CONNECT_MILLISECONDS))
	{
		if ((*connection)->state == CONNECTION_SILENT)
			kill_frozen_worker((*connection)->address.url);
		start_and_connect(connection);
	}
	LockRelease(&tag, ExclusiveLock, false);
}

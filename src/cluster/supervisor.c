/*
 * supervisor.c
 *		The background process that runs the local worker.
 *
 * A postmaster restarts the whole server when a child of its own crashes, and
 * as PID 1 it inherits every orphan.  So the worker is the child of this
 * process, which outlives it and always exits cleanly.  The next query starts
 * another pair.
 *
 * The worker's standard input is a pipe from here.  It carries the limits, and
 * if this process is killed, its end tells the worker to exit, cleanly too.
 */
#include "postgres.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/guc.h"
#include "utils/wait_event.h"

#include "cluster/local.h"
#include "settings.h"

/* How long to wait for a supervisor that is on its way out. */
#define LOCK_ATTEMPTS 200
#define LOCK_RETRY_MICROSECONDS 10000

static pid_t worker_pid;

static void
fail_on(const char *action, const char *path)
{
	ereport(FATAL, errcode_for_file_access(), errmsg("could not %s \"%s\": %m", action, path));
}

/* False if another supervisor has it.  The lock lasts as long as this process. */
static bool
lock_folder(void)
{
	int folder;

	if (mkdir(LOCAL_FOLDER, S_IRWXU) != 0 && errno != EEXIST)
		fail_on("create directory", LOCAL_FOLDER);
	folder = open(LOCAL_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0 || fchmod(folder, S_IRWXU) != 0)
		fail_on("open directory", LOCAL_FOLDER);

	for (int i = 0; i < LOCK_ATTEMPTS; i++)
	{
		if (flock(folder, LOCK_EX | LOCK_NB) == 0)
			return true;
		if (errno != EWOULDBLOCK)
			fail_on("lock directory", LOCAL_FOLDER);
		pg_usleep(LOCK_RETRY_MICROSECONDS);
	}
	return false;
}

/* Returns the pipe to it. */
static int
worker_spawn(void)
{
	char path[MAXPGPATH];
	char *arguments[] = {path, "--local", NULL};
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int ends[2];

	strlcpy(path, my_exec_path, sizeof path);
	get_parent_directory(path);
	join_path_components(path, path, "drill-worker");
	if (pipe2(ends, O_CLOEXEC) != 0 || fcntl(ends[1], F_SETFL, O_NONBLOCK) != 0)
		fail_on("create a pipe to", path);

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);

	/* Its own process group keeps the postmaster's signals to ours from it. */
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

	errno = posix_spawn(&worker_pid, path, &actions, &attributes, arguments, environ);
	if (errno != 0)
		fail_on("execute", path);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	close(ends[0]);
	return ends[1];
}

/* It has nothing to save, and may be frozen. */
static void
worker_kill(int code, Datum argument)
{
	if (worker_pid <= 0)
		return;
	kill(worker_pid, SIGKILL);
	while (waitpid(worker_pid, NULL, 0) < 0 && errno == EINTR)
		continue;
}

static bool
worker_has_ended(void)
{
	int status;

	if (waitpid(worker_pid, &status, WNOHANG) != worker_pid)
		return false;
	worker_pid = 0;
	ereport(LOG, errmsg("the local drill-worker has ended: %s", wait_result_to_str(status)));
	return true;
}

static void
send_limits(int worker)
{
	LocalLimits limits = {drill_settings.local_threads, (uint64) drill_settings.local_memory * 1024,
						  (uint64) drill_settings.local_spill_limit * 1024};

	if (write(worker, &limits, sizeof limits) != sizeof limits)
		ereport(LOG, errmsg("could not send the local drill-worker its settings: %m"));
}

static void
handle_child_signal(SIGNAL_ARGS)
{
	int saved_errno = errno;

	SetLatch(MyLatch);
	errno = saved_errno;
}

void
drill_supervisor_main(Datum argument)
{
	int worker;

	pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGCHLD, handle_child_signal);
	BackgroundWorkerUnblockSignals();
	if (!lock_folder())
		return;

	on_proc_exit(worker_kill, 0);
	worker = worker_spawn();
	send_limits(worker);

	while (!ShutdownRequestPending && !worker_has_ended())
	{
		WaitLatch(MyLatch, WL_LATCH_SET | WL_EXIT_ON_PM_DEATH, -1, PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
			send_limits(worker);
		}
	}
}

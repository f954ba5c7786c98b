/*
 * main.c
 *		drill-worker, the process that runs fragments.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "format/postgres/login.h"
#include "server/libraries.h"
#include "server/log.h"
#include "server/server.h"

#define EXIT_USAGE 2

/* Each backend takes two descriptors, and each running scan some more. */
static void
allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
	{
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int
main(int count, char **arguments)
{
	Memory *memory = memory_create(NULL, "worker", MEMORY_UNLIMITED);
	Options options;
	Error err;
	void *context;

	allow_many_files();
	libraries_use_reserve();
	login_clear_environment();
	context = socket_context_create();
	if (!context)
	{
		log_line("could not start ZeroMQ");
		return EXIT_FAILURE;
	}
	if (!options_parse(count, arguments, memory, &options, &err))
	{
		fprintf(stderr, "drill-worker: %s\nTry \"drill-worker --help\".\n", err.message);
		return EXIT_USAGE;
	}
	if (!server_run(context, &options, memory, &err))
	{
		log_line("%s", err.message);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}

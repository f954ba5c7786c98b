/*
 * machine.c
 *		Reads the machine's size, and the limits of cgroups (version 2).
 */
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/machine.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* The rest of the first line that has the prefix, or an empty string. */
static const char *
file_find_line(const char *path, const char *prefix, char line[PATH_MAX])
{
	FILE *file = fopen(path, "re");
	const char *found = NULL;

	while (file && !found && fgets(line, PATH_MAX, file))
		if (strncmp(line, prefix, strlen(prefix)) == 0)
		{
			line[strcspn(line, "\n")] = '\0';
			found = line + strlen(prefix);
		}
	if (file)
		fclose(file);
	return found ? found : "";
}

/* A file holds "max", an amount, or an amount and the period that it is for. */
static double
limit_read(const char *group, const char *name)
{
	char path[2 * PATH_MAX];
	char line[PATH_MAX];
	char *rest;
	double amount;

	snprintf(path, sizeof path, CGROUP_ROOT "%s/%s", group, name);
	amount = strtod(file_find_line(path, "", line), &rest);
	return amount > 0 ? amount / fmax(strtod(rest, NULL), 1) : INFINITY;
}

/* The least limit of this process's group and of those above it. */
static double
cgroup_limit(const char *name)
{
	char line[PATH_MAX];
	const char *group = file_find_line("/proc/self/cgroup", "0::", line);
	double limit = limit_read(group, name);
	char *slash;

	while ((slash = strrchr(group, '/')))
	{
		*slash = '\0';
		limit = fmin(limit, limit_read(group, name));
	}
	return limit;
}

int
machine_cores(void)
{
	cpu_set_t allowed;
	int cores =
		sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;

	return (int) fmin(cores, ceil(cgroup_limit("cpu.max")));
}

size_t
machine_memory(void)
{
	double installed = (double) sysconf(_SC_PHYS_PAGES) * (double) sysconf(_SC_PAGESIZE);

	return (size_t) fmin(installed, cgroup_limit("memory.max"));
}

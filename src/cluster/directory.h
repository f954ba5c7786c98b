/*
 * directory.h
 *		Turns names of workers into their addresses.
 */
#ifndef DRILL_DIRECTORY_H
#define DRILL_DIRECTORY_H

#include "cluster/cluster.h"

/* Raises an error unless the text is valid for the "workers" option.  Looks nothing up. */
extern void directory_check(const char *option);

/* A WorkerAddress for each distinct address of each name in a "workers" option. */
extern List *directory_members(const char *option);

/* The one worker of that name.  Null if the text is no address. */
extern WorkerAddress *directory_find(const char *name);

/* Appends it unless the list has that address.  Raises an error if the list is full. */
extern List *directory_add(List *workers, WorkerAddress *worker);

#endif

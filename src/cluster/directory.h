/*
 * directory.h
 *		Turns names of workers into their addresses.
 */
#ifndef DRILL_DIRECTORY_H
#define DRILL_DIRECTORY_H

#include "cluster/cluster.h"

/* Raises an error unless the text is valid for the "workers" option.  Looks nothing up. */
extern void directory_check(const char *option);

/* A WorkerAddress for each distinct address that a name in the option has, or is recorded for. */
extern List *directory_members(const char *option, Ledger *ledger);

/* Whether that address is only recorded.  Raises an error if it is only listed. */
extern bool directory_may_remove(const char *option, Ledger *ledger, const char *address);

/* A copy of a registered worker, with its url or the reason why it has none. */
extern WorkerAddress *directory_resolve(const WorkerAddress *worker);

/* One with no url, whose identity is its name's. */
extern WorkerAddress *directory_name_worker(const char *name, const char *problem);

/* Raises an error if so many workers are more than a query can use. */
extern void directory_check_count(int count);

#endif

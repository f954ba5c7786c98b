/*
 * registry.h
 *		The workers that have registered in ZooKeeper, as the local worker knows them.
 */
#ifndef DRILL_REGISTRY_H
#define DRILL_REGISTRY_H

#include "cluster/cluster.h"

/* Raises an error unless the text is valid for the "zookeeper" option. */
extern void registry_check(const char *option);

/*
 * Sets the workers, by name, and their age, from the option, secret and ledger.
 * If ZooKeeper could not be read there are none, and it sets the problem.
 */
extern void registry_fill(Cluster *cluster);

/*
 * Deletes a worker's registration, or raises an error.  False if it is neither
 * registered nor recorded.  Unless the secret is null, it must be the worker's.
 */
extern bool registry_remove(const char *option, Ledger *ledger, const char *address,
							const char *secret);

#endif

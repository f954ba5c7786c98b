/*
 * registry.h
 *		The workers that have registered in ZooKeeper, as the local worker knows them.
 */
#ifndef DRILL_REGISTRY_H
#define DRILL_REGISTRY_H

#include "cluster/cluster.h"

/* Raises an error unless the text is valid for the "zookeeper" option. */
extern void registry_check(const char *option);

/* WorkerAddresses, by name.  If ZooKeeper could not be read there are none, and *problem is set. */
extern List *registry_members(const char *option, const char *secret, const char **problem);

/* Deletes a worker's registration, or raises an error. */
extern void registry_remove(const char *option, const char *address);

#endif

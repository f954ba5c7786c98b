/*
 * cluster.h
 *		The workers of a foreign server.
 */
#ifndef DRILL_CLUSTER_H
#define DRILL_CLUSTER_H

#include "cluster/ledger.h"

#define MOST_WORKERS 1000

typedef struct WorkerAddress
{
	const char *name;	 /* for messages and EXPLAIN */
	const char *url;	 /* of its control channel; null if that is not known */
	const char *problem; /* a sentence that says why it is not contacted */
	uint64 identity;	 /* a hash of where it is, the same in all backends and after its restart */

	bool is_uncounted;	/* an unresolved name, which may stand for any number of workers */
	bool is_registered; /* in ZooKeeper, with the secret; it gets its url when it is contacted */
	bool is_offline;	/* it has no session with ZooKeeper, or its address has left DNS */
	bool is_unsigned;	/* its registration was not made with the secret */
} WorkerAddress;

typedef struct Cluster
{
	const char *name;	 /* of the server, or null */
	const char *option;	 /* the value of "workers" or "zookeeper"; null for the local worker */
	const char *secret;	 /* null for the local worker */
	List *workers;		 /* WorkerAddresses of all known members, up or not; at least one */
	const char *problem; /* from cluster_find: a sentence that says why they are not known */
	Ledger *ledger;		 /* null for the local worker */
	uint64 age;			 /* milliseconds since ZooKeeper last vouched for the list, or 0 */
} Cluster;

/*
 * Reads the server's options and, unless it is the local worker, the user's
 * mapping, and looks its members up.  Connects to none of them.  The result
 * is in the current memory context.  InvalidOid stands for a server with no options.
 */
extern Cluster *cluster_get(Oid server, Oid user);

/* The same, but where that raises an error, this may give no workers or no secret. */
extern Cluster *cluster_find(Oid server, Oid user);

/*
 * For work on local tables.  Records the members, so that they will be missed.
 * Raises an error if the list is too old to rule out others.
 */
extern void cluster_pin_members(const Cluster *cluster);

/* Ends the membership of a worker that has left, or raises an error. */
extern void cluster_remove(Oid server, const char *address);

/* Those of the user's mapping, or else of PUBLIC's, or else none. */
extern List *cluster_mapping_options(Oid server, Oid user);

extern bool cluster_is_local(const Cluster *cluster);

/* Whether tables of the two can be read in one query plan. */
extern bool cluster_equal(const Cluster *a, const Cluster *b);

/* How many minor fragments a major one can have, under the current settings. */
extern int cluster_most_width(const Cluster *cluster);

#endif

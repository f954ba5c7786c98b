/*
 * cluster.h
 *		The workers of a foreign server.
 */
#ifndef DRILL_CLUSTER_H
#define DRILL_CLUSTER_H

#include <protobuf-c/protobuf-c.h>

#include "nodes/pg_list.h"

typedef struct WorkerAddress
{
	const char *host; /* null for the local worker */
	int port;
	const char *name; /* for messages and EXPLAIN */
} WorkerAddress;

typedef struct Cluster
{
	List *workers;		/* WorkerAddresses, at least one */
	const char *secret; /* null for the local worker */
} Cluster;

/*
 * Reads the server's options and, unless it is the local worker, the user's
 * mapping.  Connects to nothing.  The result is in the current memory context.
 * InvalidOid stands for a server with no options.
 */
extern Cluster *cluster_get(Oid server, Oid user);

/* Those of the user's mapping, or else of PUBLIC's, or else none. */
extern List *cluster_mapping_options(Oid server, Oid user);

/* Parses a "workers" option into WorkerAddresses, or raises an error. */
extern List *cluster_parse_workers(const char *option);

extern bool cluster_is_local(const Cluster *cluster);

/* Whether tables of the two can be read in one query plan. */
extern bool cluster_equal(const Cluster *a, const Cluster *b);

/* How many minor fragments a major one can have, under the current settings. */
extern int cluster_most_width(const Cluster *cluster);

/*
 * Sends one of table.proto's requests to a worker, and waits for the reply,
 * which is allocated in the current memory context.  Raises the worker's
 * error.  Can be cancelled.
 */
extern void *cluster_inspect(const Cluster *cluster, const ProtobufCMessage *request,
							 const ProtobufCMessageDescriptor *reply);

#endif

/*
 * job.h
 *		What a worker does for a backend: its part of a query, or an inspection.
 *
 * The server keeps a job until the backend ends it or is lost.  Each task on
 * the pool holds a further reference, and the last one frees it.
 */
#ifndef DRILL_JOB_H
#define DRILL_JOB_H

#include <stdatomic.h>

#include "base/pool.h"
#include "operator/exchange/switchboard.h"
#include "server/admission.h"
#include "server/options.h"
#include "server/outbox.h"

typedef struct Job
{
	Task task;
	uint64_t id;
	ClientId client;
	uint64_t started_at; /* by clock_nanoseconds, for a query */
	const Options *options;
	Memory *memory; /* holds the job itself */
	atomic_int references;
	atomic_bool stopped; /* it has failed or been ended, and says no more */

	const Drill__InspectRequest *request; /* of an inspection */

	const Drill__QuerySetup *query; /* of a query */
	Switchboard *board;
	Ticket ticket;
	atomic_bool may_start; /* it has been admitted, and has not started */
	atomic_size_t unfinished_fragments;

	atomic_bool has_lost_message;
	Errand farewell; /* which says so */

	struct Job *next; /* in the server's list */
} Job;

/* For the request's id and client, with one reference. */
Job *job_create(const Message *request, const Options *options, Memory *worker);
void job_retain(Job *job);
void job_release(Job *job);

/* Has the pool call run, which must then release the job. */
void job_submit(Job *job, void (*run)(Task *task));

/* Parses a message's body into the job's memory.  Null if it is malformed. */
MUST_CHECK void *job_unpack(Job *job, Message *message, const ProtobufCMessageDescriptor *kind,
							Error *err);

/* Sends the backend a message on the control channel, unless the job has stopped. */
void job_reply(Job *job, const Drill__Envelope *envelope, const ProtobufCMessage *body);

/* Soon fails the job, which had no memory for a message.  Safe under any lock. */
void job_lose_message(Job *job);

/* Cancels its work.  Tells the backend the error, if one is given and it is the first. */
void job_stop(Job *job, const Error *err);

#endif

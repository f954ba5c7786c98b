/*
 * stream.h
 *		The two ends of a stream of frames, for the files of this folder.
 *
 * An outlet sends while it has credit, and queues frames when it has none.
 * An inlet queues frames for its receiver, and gives their cost back as
 * credit.  One lock guards all the streams of a switchboard; it is taken once
 * per frame.
 */
#ifndef DRILL_STREAM_H
#define DRILL_STREAM_H

#include <pthread.h>
#include <stdatomic.h>

#include "operator/exchange/switchboard.h"

/* Never changed once made, so that local receivers can share one. */
typedef struct Frame
{
	atomic_uint references;
	size_t size;
	_Alignas(16) char bytes[];
} Frame;

typedef struct FrameQueue
{
	struct QueuedFrame *head;
	struct QueuedFrame *tail;
} FrameQueue;

typedef struct Outlet
{
	Exchanges *owner;
	const Drill__Destination *destination;
	struct Inlet *local; /* the other end, if it is on this worker */
	FrameQueue queue;
	int64_t credit;
	uint64_t sent;
	bool closed; /* the last frame has gone, or the receiver has finished */
} Outlet;

typedef struct Inlet
{
	struct Inbox *inbox;
	const Drill__Source *source;
	Outlet *local;
	FrameQueue queue;
	int64_t owed; /* credit not yet given back */
	uint64_t received;
	bool ended; /* nothing more will be queued */
} Inlet;

typedef struct Spool Spool;

/* A collector at work. */
typedef struct Inbox
{
	Exchanges *owner;
	const Drill__Collector *collector;
	Inlet *inlets; /* one per source */
	size_t turn;
	bool has_receiver;
	size_t queued_bytes;
	Spool *spool; /* of a spooling collector, once a frame has come */
} Inbox;

struct Exchanges
{
	Switchboard *board;
	const Drill__PlanFragment *plan;
	Fragment *fragment;
	Inbox *inboxes; /* one per collector */

	Outlet *outlets; /* the destinations of each audience in turn */
	size_t outlet_count;
	size_t outlets_refused; /* by receivers that have finished */
	atomic_size_t backlog;	/* frames that wait for credit */
	bool sent_all;
};

struct Switchboard
{
	SwitchboardSetup setup;
	pthread_mutex_t lock;
	Exchanges *fragments;
	bool cancelled;
	struct Backlogs *backlogs;
};

/* These return a frame with one reference, or null. */
MUST_CHECK Frame *frame_allocate(Switchboard *board, size_t size, Error *err);
MUST_CHECK Frame *frame_create(Switchboard *board, const void *bytes, size_t size, Error *err);

/* Accepts null. */
void frame_release(Frame *frame);

/* For operators.  These take the lock. */

void outlet_post(Outlet *outlet, Frame *frame);
void outlets_finish(Exchanges *exchanges);

#define ANY_SOURCE SIZE_MAX

/* With PROGRESS_MORE, the caller owns a reference to *out.  *was_spilled is then set too. */
MUST_CHECK Progress inbox_take(Inbox *inbox, size_t source, Frame **out, bool *was_spilled,
							   Error *err);

/* Drops what is queued, and tells the senders that have not ended. */
void inbox_close(Inbox *inbox);

/* For the switchboard and the spool.  These need the lock. */

void exchanges_wake(Exchanges *exchanges);

void outlet_grant(Outlet *outlet, int64_t credit);
void outlet_refuse(Outlet *outlet);

/* Takes over a reference to the frame.  A null pointer ends the stream. */
void inlet_accept(Inlet *inlet, Frame *frame);

/* Takes a frame of a spooling inbox out of its queue.  Null if there is none. */
Frame *inbox_pop_any(Inbox *inbox);

/* Gives back the credit that waited for the disk, and wakes the receiver. */
void inbox_resume(Inbox *inbox);

#endif

/*
 * uplink.h
 *		The sender of a fragment that runs in the backend.
 */
#ifndef DRILL_UPLINK_H
#define DRILL_UPLINK_H

#include "cluster/conversation.h"
#include "foreman/wiring.h"

typedef struct Uplink
{
	MajorFragment *fragment;
	Conversation *conversation;
	const Drill__FragmentHandle *handle;
	const Drill__Destination *destination;
	bool squeeze;
	int64 credit;
	uint64 sent;
	bool closed;
} Uplink;

extern Uplink *uplink_create(const Wiring *wiring, MajorFragment *fragment,
							 Conversation *conversation);

/* Fetches and sends one batch.  False if it has no credit or is closed. */
extern bool uplink_advance(Uplink *uplink, const ExecutionSetup *setup);

/* Takes a CREDIT or a RECEIVER_FINISHED. */
extern void uplink_notify(Uplink *uplink, const Drill__Envelope *envelope);

#endif

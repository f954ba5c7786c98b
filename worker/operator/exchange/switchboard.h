/*
 * switchboard.h
 *		The streams of one query on one worker, as the server sees them.
 *
 * Streams exist before their operators do and outlive them, so frames can
 * arrive early, and a fragment can finish with frames still waiting for
 * credit.  A stream with both ends here never touches a socket.
 *
 * Any thread may call these.
 */
#ifndef DRILL_SWITCHBOARD_H
#define DRILL_SWITCHBOARD_H

#include "operator/fragment.h"
#include "proto/message.h"

typedef struct Switchboard Switchboard;

/* The streams of one minor fragment. */
typedef struct Exchanges Exchanges;

/* A message's body, which stays charged to the query until it has left.  All zeros is none. */
typedef struct Loan
{
	void *bytes;
	size_t size;
	void (*give_back)(void *bytes, void *argument);
	void *argument;
} Loan;

typedef struct SwitchboardSetup
{
	uint64_t query_id;
	const Drill__QuerySetup *query;
	Memory *memory; /* the query's account, with which the switchboard ends */
	bool encrypted;

	/* Queues a message for another endpoint's data channel.  It may only call give_back. */
	void (*send)(uint32_t endpoint, const Drill__Envelope *envelope, Loan loan, void *argument);

	/* Between these two the switchboard lasts.  An error fails the query. */
	void (*retain)(void *argument);
	void (*release)(void *argument, const Error *err);
	void *argument;
} SwitchboardSetup;

MUST_CHECK bool switchboard_create(const SwitchboardSetup *setup, Switchboard **out, Error *err);

/* Takes a message from the data channel.  If it fails, so must the query. */
MUST_CHECK bool switchboard_deliver(Switchboard *board, Message *message, Error *err);

/* The bytes that its receivers allow their senders together. */
size_t switchboard_credit(const Switchboard *board);

/* Cancels the fragments that are attached, or will be. */
void switchboard_cancel(Switchboard *board);

/* For the fragment at that position in the query's list. */
Exchanges *switchboard_exchanges(Switchboard *board, size_t position);
const Drill__FragmentHandle *exchanges_handle(const Exchanges *exchanges);

/* How many minor fragments its major one has. */
uint32_t exchanges_width(const Exchanges *exchanges);

/* Of the scan with that operator id.  Null if no files were dealt to it. */
struct Backlog *exchanges_backlog(const Exchanges *exchanges, uint32_t scan);

/* Between these two, the streams wake and cancel the fragment. */
void exchanges_attach(Exchanges *exchanges, Fragment *fragment);

/* Returns false if all its receivers had finished, so that how it ended does not matter. */
bool exchanges_detach(Exchanges *exchanges);

#endif

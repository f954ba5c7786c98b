/*
 * listing.h
 *		The local worker's lists of registered workers, which it keeps for all backends.
 *
 * It has one session for each ensemble and path.  A watch keeps the list
 * current, and during an outage the last one stands, and answers give its age.
 */
#ifndef DRILL_LISTING_H
#define DRILL_LISTING_H

#include "base/memory.h"
#include "proto/message.h"

/* Takes a MEMBERS message, and never waits: if need be, another thread answers later. */
void listing_answer(Message *request, Memory *worker);

void listings_close(void);

#endif

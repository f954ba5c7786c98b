/*
 * dispatch.h
 *		Sends each worker its minor fragments, and starts them.
 */
#ifndef DRILL_DISPATCH_H
#define DRILL_DISPATCH_H

#include "cluster/conversation.h"
#include "foreman/wiring.h"

/* The conversation must be with the wiring's workers. */
extern void dispatch_query(const Wiring *wiring, const ExecutionSetup *setup,
						   Conversation *conversation);

#endif

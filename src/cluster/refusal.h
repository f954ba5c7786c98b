/*
 * refusal.h
 *		Tells a worker that refuses the secret from one that is down.
 */
#ifndef DRILL_REFUSAL_H
#define DRILL_REFUSAL_H

#include "cluster/connection.h"

/* Takes a rejected connection.  Afterwards it is rejected only if the secret is the cause. */
extern void refusal_confirm(Connection **connection);

#endif

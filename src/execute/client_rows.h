/*
 * client_rows.h
 *		Sends a shipped query's rows to the client faster than PostgreSQL would.
 */
#ifndef DRILL_CLIENT_ROWS_H
#define DRILL_CLIENT_ROWS_H

#include "executor/execdesc.h"

/*
 * A receiver to use in place of the query's own for one run of the executor,
 * or null unless the rows go straight to a client as text.  The caller pfrees it.
 */
DestReceiver *client_rows_receiver(const QueryDesc *query);

#endif

/*
 * transfer.h
 *		One GET, from its first attempt to its last.
 *
 * A few threads of their own drive all transfers, and do nothing else.
 */
#ifndef DRILL_S3_TRANSFER_H
#define DRILL_S3_TRANSFER_H

#include "storage/file.h"
#include "storage/s3/attempt.h"

typedef struct Transfer Transfer;

/*
 * What the request points to must last until memory is destroyed, which ends
 * the transfer if it is still going on.
 */
MUST_CHECK bool transfer_start(const Request *request, Memory *memory, Transfer **out, Error *err);

/* Has the waker called when the transfer ends, unless it has ended already. */
void transfer_notify(Transfer *transfer, Waker waker);

bool transfer_is_done(const Transfer *transfer);

/* Steps aside from the pool until the last attempt has ended.  Fails only on a cancel. */
MUST_CHECK bool transfer_await(Transfer *transfer, const Response **out, Error *err);

#endif

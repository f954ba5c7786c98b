/*
 * supply.h
 *		Keeps a scan's lanes supplied with morsels whose bytes have already come.
 *
 * For a store across a network, this stands between the lanes and the queue.
 * Tasks of its own list, open and claim ahead, so a lane only ever parks.
 */
#ifndef DRILL_SCAN_SUPPLY_H
#define DRILL_SCAN_SUPPLY_H

#include "operator/scan/queue.h"

typedef struct Supply Supply;

/* Appends the ByteRanges that reading a claim will take.  Called by one thread at a time. */
typedef bool (*ClaimForesight)(Operator *scan, const Claim *claim, Buffer *ranges, Error *err);

/* It also counts the table's traffic, for the scan's profile. */
Supply *supply_create(Operator *scan, Table *table, MorselQueue *queue, ClaimForesight foresee);

/* As queue_next. */
MUST_CHECK Progress supply_next(Supply *supply, int lane, Claim *claim, Error *err);

#endif

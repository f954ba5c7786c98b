/*
 * remote.h
 *		The scan of a table in another PostgreSQL database.
 */
#ifndef DRILL_SCAN_REMOTE_H
#define DRILL_SCAN_REMOTE_H

#include "operator/scan/sieve.h"

/* Takes over an operator whose message has been checked. */
MUST_CHECK bool remote_scan_create(Operator *self, const Table *table, Sieve *sieve, Error *err);

#endif

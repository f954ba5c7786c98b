/*
 * sieve.h
 *		Applies a scan's conditions and runtime filters to windows, in the order
 *		that has lately been cheapest.
 */
#ifndef DRILL_SIEVE_H
#define DRILL_SIEVE_H

#include "operator/scan/window.h"

typedef struct Sieve Sieve;

/* The scan's runtime filters must have been checked. */
MUST_CHECK bool sieve_create(Operator *scan, const Table *table, Sieve **out, Error *err);

/* How often it can narrow one window. */
size_t sieve_step_count(const Sieve *sieve);

MUST_CHECK bool sieve_apply(Sieve *sieve, int lane, Window *window, Error *err);

#endif

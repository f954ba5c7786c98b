/*
 * division.h
 *		Divides the top node of a subtree between the workers and the backend.
 *
 * Conditions and outputs of it that workers cannot compute stay in the
 * backend, and the rest of it is still shipped.  So are the sorts and limits
 * above it, if they need none of what stays.
 */
#ifndef DRILL_DIVISION_H
#define DRILL_DIVISION_H

#include "translate/shipment.h"

/* Fills in what the shipment says of the received row and the kept expressions. */
extern Stream *division_translate(Translation *translation, const Plan *plan,
								  const Bitmapset *needed, Shipment *shipment);

#endif

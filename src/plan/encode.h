/*
 * encode.h
 *		Turns an optimized tree into the messages of plan.proto.
 */
#ifndef DRILL_ENCODE_H
#define DRILL_ENCODE_H

#include "plan/rel.h"

typedef struct Encoder
{
	List *parameters; /* a constant Scalar for each parameter, of that parameter's type */

	/* Fills in where a scan's files and columns are.  The rest of the message is already set. */
	void (*describe_scan)(const Rel *scan, Drill__Scan *message, void *argument);
	void *argument;
} Encoder;

/* The operators of one fragment: from rel down to its exchanges, which become receivers. */
extern Drill__Operator *rel_encode(const Rel *rel, const Encoder *encoder);

/* The whole fragment below an exchange, with its sender as operator 0. */
extern Drill__Operator *rel_encode_sender(const Rel *exchange, const Encoder *encoder);

#endif

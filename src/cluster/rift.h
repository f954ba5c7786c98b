/*
 * rift.h
 *		Pairs of workers that this backend reaches, but that cannot reach each other.
 *
 * A rift is remembered for a while, so that not every query has to find it
 * again, and for no longer than the connections to both workers last.
 */
#ifndef DRILL_RIFT_H
#define DRILL_RIFT_H

#include "cluster/roster.h"

extern void rift_note(const Connection *reporter, const Connection *reported);

/* Makes a few of the members that are up MEMBER_CUT_OFF, so that no rift parts the others. */
extern void rifts_avoid(Roster *roster);

#endif

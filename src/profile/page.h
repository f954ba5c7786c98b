/*
 * page.h
 *		The sections of a profile's page.  Their classes are styled in page.c.
 */
#ifndef DRILL_PAGE_H
#define DRILL_PAGE_H

#include "profile/html.h"
#include "profile/profile.h"

/* Three tiles: the worst skew, what spilled and what was pruned. */
extern void page_findings(StringInfo page, const Profile *profile);

extern void page_graph(StringInfo page, const Profile *profile);
extern void page_timeline(StringInfo page, const Profile *profile);
extern void page_operators(StringInfo page, const Profile *profile);

/* The part of all operators' time that this is, from 0 to 1. */
static inline double
page_time_share(const Profile *profile, const OperatorTotal *total)
{
	return (double) total->nanoseconds / (double) Max(profile->sum.nanoseconds, 1);
}

#endif

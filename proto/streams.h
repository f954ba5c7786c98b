/*
 * streams.h
 *		Lists the far ends of a minor fragment's streams, which its message gives as ranges.
 *
 * Each function returns false if a range names a minor fragment that is not placed.
 */
#ifndef DRILL_STREAMS_H
#define DRILL_STREAMS_H

#include <stdbool.h>

#include "proto/control.pb-c.h"

typedef struct StreamLister
{
	Drill__Placement *const *placements;
	size_t placement_count;
	void *(*take)(void *argument, size_t size); /* never returns null */
	void *argument;
} StreamLister;

bool streams_list_sources(const StreamLister *lister, Drill__Collector *collector);
bool streams_list_destinations(const StreamLister *lister, Drill__Audience *audience);

/* Both, wherever the fragment has a range. */
bool streams_list_all(const StreamLister *lister, Drill__PlanFragment *fragment);

#endif

/*
 * activity.h
 *		When a fragment had threads, for the timeline of its profile.
 *
 * Time is cut into a fixed number of steps, which double in length as needed.
 */
#ifndef DRILL_ACTIVITY_H
#define DRILL_ACTIVITY_H

#include <stdint.h>

#define ACTIVITY_STEPS 128

/* All times are in nanoseconds. */
typedef struct Activity
{
	uint64_t start; /* by clock_nanoseconds */
	uint64_t step;
	uint32_t step_count;
	uint64_t busy[ACTIVITY_STEPS]; /* summed over threads */
} Activity;

void activity_init(Activity *activity, uint64_t start);

/* Notes that one thread worked between these times, which are not before the start. */
void activity_add(Activity *activity, uint64_t from, uint64_t to);

#endif

/*
 * clock.h
 *		Time for deadlines and profiles.
 */
#ifndef DRILL_CLOCK_H
#define DRILL_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t
clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t) now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline uint64_t
clock_nanoseconds(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* Cheaper, and up to a few milliseconds behind. */
static inline uint64_t
clock_coarse_nanoseconds(void)
{
	return clock_read(CLOCK_MONOTONIC_COARSE);
}

#endif

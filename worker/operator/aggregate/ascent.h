/*
 * ascent.h
 *		Spares groups the partitions where the input is sorted by its key.
 *
 * Nothing promises such an order, so it is proved afterwards.  Each lane
 * notes the span of the keys that each batch brings, by their first word.  If
 * they ascend, the groups strictly inside the span are kept together.  Those
 * are complete unless some other span turns out to reach into theirs.
 */
#ifndef DRILL_AGGREGATE_ASCENT_H
#define DRILL_AGGREGATE_ASCENT_H

#include "operator/aggregate/group_layout.h"

/* How many times a lane's keys may start over, as when files come out of order. */
#define MOST_CLIMBS 64

typedef struct KeySpan
{
	int64_t least;
	int64_t greatest;
	GroupRows *inside; /* the groups kept for it, or null */
} KeySpan;

typedef struct Ascent
{
	bool is_hopeless;	/* its keys must then be taken to span everything */
	uint32_t disorders; /* batches in a row that reached into the one before */
	Buffer spans;
	size_t next_output;
	Arena kept;
	size_t kept_bytes;

	/* These cover the kept groups, so that the lane never keeps a key twice. */
	KeySpan climbs[MOST_CLIMBS];
	uint32_t climb_count;
} Ascent;

void ascent_create(Ascent *ascent, const GroupLayout *layout, Memory *memory);

/*
 * Takes note of a batch's new groups.  If they are final for this lane, it may
 * copy all but the first and the last, and then sets *kept.
 */
MUST_CHECK bool ascent_note(Ascent *ascent, GroupRows groups, bool are_final, bool *kept,
							Error *err);

static inline bool
ascent_has_groups(const Ascent *ascent)
{
	return ascent->climb_count > 0;
}

/* Gives up: the sink gets all groups that were kept. */
MUST_CHECK bool ascent_abandon(Ascent *ascent, GroupSink sink, void *argument, Error *err);

/*
 * Once all lanes have their last note: the sink gets the groups that turn out to
 * be incomplete.  all includes this one; lanes may call this at once.
 */
MUST_CHECK bool ascent_prove(Ascent *ascent, const Ascent *const *all, int count, GroupSink sink,
							 void *argument, Error *err);

/* After that: the next complete groups, at most BATCH_ROWS, or none at the end. */
GroupRows ascent_next(Ascent *ascent);

#endif

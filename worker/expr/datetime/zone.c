/*
 * zone.c
 *		Finds a time among a zone's transitions.
 */
#include "expr/datetime/zone.h"

#include "proto/zone.h"

bool
zone_is_valid(const Zone *zone)
{
	int64_t previous = ZONE_SPAN_START;

	if (zone->n_offsets != zone->n_transitions + 1)
		return false;
	for (size_t i = 0; i < zone->n_offsets; i++)
		if (zone->offsets[i] < -ZONE_MOST_OFFSET || zone->offsets[i] > ZONE_MOST_OFFSET)
			return false;
	for (size_t i = 0; i < zone->n_transitions; previous = zone->transitions[i++])
		if (zone->transitions[i] < previous || zone->transitions[i] > ZONE_LISTED_END)
			return false;
	return true;
}

/* The same moment of the 400-year cycle, within the span that zones describe. */
static int64_t
move_into_span(int64_t utc)
{
	if (utc < ZONE_SPAN_START)
		return ZONE_SPAN_START + floor_modulo(utc - ZONE_SPAN_START, ZONE_CYCLE);
	if (utc >= ZONE_SPAN_END)
		return ZONE_SPAN_END - ZONE_CYCLE + (utc - ZONE_SPAN_END) % ZONE_CYCLE;
	return utc;
}

static int64_t
saturate(Int128 value)
{
	return (int64_t) MAX(MIN(value, INT64_MAX), INT64_MIN);
}

void
zone_seek(ZoneCursor *cursor, int64_t utc)
{
	const Zone *zone = cursor->zone;
	int64_t moved = move_into_span(utc);
	Int128 shift = (Int128) utc - moved;
	size_t passed = 0;
	int64_t from;
	int64_t until;

	if (zone_is_fixed(zone))
		return;
	for (size_t left = zone->n_transitions; left > 1; left -= left / 2)
		passed += zone->transitions[passed + left / 2 - 1] <= moved ? left / 2 : 0;
	passed += zone->transitions[passed] <= moved;

	from = passed > 0 ? zone->transitions[passed - 1] : ZONE_SPAN_START;
	until = passed < zone->n_transitions ? zone->transitions[passed] : ZONE_LISTED_END;
	cursor->offset = zone->offsets[passed] * MICROS_PER_SECOND;
	cursor->next_offset = zone->offsets[MIN(passed + 1, zone->n_transitions)] * MICROS_PER_SECOND;

	/* Only the first and last cycles repeat, so a stretch must not be carried beyond them. */
	if (shift > 0)
		from = MAX(from, ZONE_SPAN_END - ZONE_CYCLE);
	if (shift < 0 && until > ZONE_SPAN_START + ZONE_CYCLE + (ZONE_LISTED_END - ZONE_SPAN_END))
	{
		until = ZONE_SPAN_START + ZONE_CYCLE;
		cursor->next_offset = cursor->offset;
	}
	cursor->from = saturate(from + shift);
	cursor->until = saturate(until + shift);
}

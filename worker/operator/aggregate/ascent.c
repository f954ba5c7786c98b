/*
 * ascent.c
 *		Notes the spans of keys, and finds those that overlap no other.
 */
#include "operator/aggregate/ascent.h"

#include <stdlib.h>

#define MOST_DISORDERS 8

/* Fewer groups than this are not worth a batch of output. */
#define LEAST_KEPT_GROUPS 32

typedef struct OwnedSpan
{
	KeySpan span;
	const Ascent *owner;
} OwnedSpan;

/* Groups that turn out to be incomplete reach their partition late, behind later rows. */
static bool
follows_input_order(const GroupLayout *layout)
{
	for (uint32_t i = 0; i < layout->accumulator_count; i++)
	{
		const Drill__AggregateCall *call = layout->accumulators[i].call;

		if (call->n_order == 0 &&
			(call->function == AGG_STRING_AGG || call->function == AGG_ARRAY_AGG))
			return true;
	}
	return false;
}

void
ascent_create(Ascent *ascent, const GroupLayout *layout, Memory *memory)
{
	ascent->is_hopeless = layout->strings > 0 || follows_input_order(layout);
	ascent->spans.memory = ascent->kept.memory = memory;
}

static size_t
span_count(const Ascent *ascent)
{
	return ascent->spans.size / sizeof(KeySpan);
}

static KeySpan *
span_at(const Ascent *ascent, size_t i)
{
	return (KeySpan *) ascent->spans.data + i;
}

static bool
spans_overlap(KeySpan a, KeySpan b)
{
	return a.least < b.greatest && b.least < a.greatest;
}

static KeySpan
find_span(GroupRows groups, bool *ascends)
{
	int64_t first = (int64_t) groups.words[0];
	KeySpan span = {first, first, NULL};
	bool rising = true;

	for (uint32_t i = 1; i < groups.count; i++)
	{
		int64_t key = (int64_t) *group_rows_at(groups, i);

		rising &= key > span.greatest;
		span.least = MIN(span.least, key);
		span.greatest = MAX(span.greatest, key);
	}
	*ascends = rising;
	return span;
}

/* False if the lane may have kept some of these keys already. */
static bool
join_climb(Ascent *ascent, KeySpan span)
{
	KeySpan *next = &ascent->climbs[ascent->climb_count];

	for (const KeySpan *climb = ascent->climbs; climb < next; climb++)
		if (spans_overlap(*climb, span))
			return false;
	if (ascent->climb_count > 0 && span.least >= next[-1].greatest)
		next[-1].greatest = span.greatest;
	else if (ascent->climb_count < MOST_CLIMBS)
		ascent->climbs[ascent->climb_count++] = span;
	else
		return false;
	return true;
}

static bool
keep_inside(Ascent *ascent, GroupRows groups, KeySpan *span, Error *err)
{
	GroupRows inside = group_rows_slice(groups, 1, groups.count - 2);
	size_t bytes = (size_t) inside.count * inside.stride * sizeof(uint64_t);

	TRY(span->inside = arena_alloc(&ascent->kept, sizeof inside + bytes, err));
	inside.words = memcpy(span->inside + 1, inside.words, bytes);
	*span->inside = inside;
	ascent->kept_bytes += bytes;
	return true;
}

bool
ascent_note(Ascent *ascent, GroupRows groups, bool are_final, bool *kept, Error *err)
{
	size_t count = span_count(ascent);
	KeySpan span;
	bool ascends;

	*kept = false;
	if (ascent->is_hopeless || groups.count == 0)
		return true;
	span = find_span(groups, &ascends);
	if (count > 0 && spans_overlap(*span_at(ascent, count - 1), span))
		ascent->is_hopeless = ++ascent->disorders == MOST_DISORDERS;
	else
		ascent->disorders = 0;

	*kept = are_final && ascends && groups.count >= LEAST_KEPT_GROUPS && join_climb(ascent, span);
	if (*kept)
		TRY(keep_inside(ascent, groups, &span, err));
	return buffer_append(&ascent->spans, &span, sizeof span, err);
}

bool
ascent_abandon(Ascent *ascent, GroupSink sink, void *argument, Error *err)
{
	for (GroupRows groups; (groups = ascent_next(ascent)).count > 0;)
		TRY(sink(argument, groups, err));
	buffer_free(&ascent->spans);
	arena_free(&ascent->kept);
	*ascent = (Ascent){.is_hopeless = true};
	return true;
}

static int
compare_spans(const void *a, const void *b)
{
	const KeySpan *first = a;
	const KeySpan *second = b;

	if (first->least != second->least)
		return first->least < second->least ? -1 : 1;
	return (first->greatest > second->greatest) - (first->greatest < second->greatest);
}

static bool
list_spans(const Ascent *ascent, Buffer *list, Error *err)
{
	for (size_t i = 0; i < span_count(ascent); i++)
		TRY(buffer_append(list, &(OwnedSpan){*span_at(ascent, i), ascent}, sizeof(OwnedSpan), err));
	return !ascent->is_hopeless ||
		   buffer_append(list, &(OwnedSpan){{INT64_MIN, INT64_MAX, NULL}, ascent},
						 sizeof(OwnedSpan), err);
}

bool
ascent_prove(Ascent *ascent, const Ascent *const *all, int count, GroupSink sink, void *argument,
			 Error *err)
{
	SCOPED(buffer_free) Buffer list = {.memory = ascent->spans.memory};
	int64_t reached = INT64_MIN;
	const OwnedSpan *end;

	for (int i = 0; i < count; i++)
		TRY(list_spans(all[i], &list, err));
	if (!list.data)
		return true;
	qsort(list.data, list.size / sizeof *end, sizeof *end, compare_spans);

	end = (const OwnedSpan *) (list.data + list.size);
	for (const OwnedSpan *next = (const OwnedSpan *) list.data; next < end; next++)
	{
		KeySpan span = next->span;
		bool overlaps =
			span.least < reached || (next + 1 < end && next[1].span.least < span.greatest);

		if (overlaps && span.inside && next->owner == ascent)
		{
			TRY(sink(argument, *span.inside, err));
			span.inside->count = 0;
		}
		reached = MAX(reached, span.greatest);
	}
	return true;
}

GroupRows
ascent_next(Ascent *ascent)
{
	while (ascent->next_output < span_count(ascent))
	{
		const GroupRows *inside = span_at(ascent, ascent->next_output++)->inside;

		if (inside && inside->count > 0)
			return *inside;
	}
	return (GroupRows){0};
}

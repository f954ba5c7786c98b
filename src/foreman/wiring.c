/*
 * wiring.c
 *		Describes both ends of each stream, so that they agree.
 */
#include "postgres.h"

#include "foreman/wiring.h"
#include "plan/each.h"
#include "proto/streams.h"
#include "settings.h"

/* The most of a collector's credit that one source gets. */
#define MOST_WINDOW (2 << 20)

/* A query's collectors together get at most this part of drill.query_memory. */
#define MEMORY_PER_CREDIT 4
#define LEAST_CREDIT (1 << 20)

static Drill__Placement *
placement_create(const Wiring *wiring, const MajorFragment *fragment)
{
	Drill__Placement *placement = palloc(sizeof *placement);

	drill__placement__init(placement);
	placement->n_endpoints = fragment->width;
	placement->endpoints = palloc(fragment->width * sizeof(uint32));
	for (int minor = 0; minor < fragment->width; minor++)
		placement->endpoints[minor] = wiring_endpoint(wiring, fragment, minor);
	return placement;
}

static int
collector_credit(const QueryPlan *plan)
{
	int64 memory = (int64) drill_settings.query_memory * 1024;
	int64 part = memory / MEMORY_PER_CREDIT / plan->fragments->length;

	if (memory == 0)
		return drill_settings.exchange_buffer;
	return (int) Min(Max(part, LEAST_CREDIT), drill_settings.exchange_buffer);
}

Wiring *
wiring_create(const QueryPlan *plan)
{
	int worker_count = list_length(plan->cluster->workers);
	Wiring *wiring = palloc0(sizeof *wiring);

	wiring->plan = plan;
	wiring->credit = collector_credit(plan);
	wiring->endpoints = palloc(worker_count * sizeof(int));
	for (int i = 0; i < worker_count; i++)
		wiring->endpoints[i] = -1;

	for_each_item (const MajorFragment, fragment, plan->fragments)
	{
		for (int minor = 0; minor < fragment->width && !fragment->in_backend; minor++)
		{
			int worker = fragment->workers[minor];

			if (wiring->endpoints[worker] >= 0)
				continue;
			wiring->endpoints[worker] = list_length(wiring->workers);
			wiring->workers = lappend_int(wiring->workers, worker);
		}
	}

	wiring->placements = palloc(list_length(plan->fragments) * sizeof(Drill__Placement *));
	for_each_item (const MajorFragment, fragment, plan->fragments)
		wiring->placements[fragment_index] = placement_create(wiring, fragment);
	return wiring;
}

uint32
wiring_endpoint(const Wiring *wiring, const MajorFragment *fragment, int minor)
{
	if (fragment->in_backend)
		return FOREMAN_ENDPOINT;
	return wiring->endpoints[fragment->workers[minor]];
}

Drill__FragmentHandle *
wiring_handle(const MajorFragment *fragment, int minor)
{
	Drill__FragmentHandle *handle = palloc(sizeof *handle);

	drill__fragment_handle__init(handle);
	handle->major = fragment->number;
	handle->minor = minor;
	return handle;
}

static const MajorFragment *
sender_of(const Wiring *wiring, const Rel *exchange)
{
	return list_nth(wiring->plan->fragments, exchange->sending_major);
}

static const MajorFragment *
receiver_of(const Wiring *wiring, const Rel *exchange)
{
	return list_nth(wiring->plan->fragments, exchange->major);
}

/* Those of the other side that a minor fragment talks to.  Shared rows stay put if they can. */
static Drill__MinorRange *
counterparts(const Wiring *wiring, const Rel *exchange, const MajorFragment *other, int minor)
{
	Drill__MinorRange *range = palloc(sizeof *range);
	bool stays = exchange->exchange == DRILL__EXCHANGE_KIND__SHARE &&
				 sender_of(wiring, exchange)->width == receiver_of(wiring, exchange)->width;

	drill__minor_range__init(range);
	range->major = other->number;
	range->first = stays ? minor : 0;
	range->count = stays ? 1 : other->width;
	return range;
}

static uint32
collector_id(const Wiring *wiring, const Rel *exchange, int minor)
{
	const MajorFragment *sender = sender_of(wiring, exchange);
	int reader = list_position(sender->readers, exchange);

	return sender->first_collector + minor * list_length(sender->readers) + reader;
}

static uint32
stream_window(const Wiring *wiring, const Rel *exchange)
{
	int share = wiring->credit / sender_of(wiring, exchange)->width;

	return Max(Min(share, MOST_WINDOW), 1);
}

Drill__Collector *
wiring_brief_collector(const Wiring *wiring, const Rel *exchange, int minor)
{
	Drill__Collector *collector = palloc(sizeof *collector);

	drill__collector__init(collector);
	collector->id = collector_id(wiring, exchange, minor);
	collector->operator_id = exchange->operator_id;
	collector->window = stream_window(wiring, exchange);
	collector->spooling = exchange->exchange == DRILL__EXCHANGE_KIND__SHARE;
	collector->senders = counterparts(wiring, exchange, sender_of(wiring, exchange), minor);
	return collector;
}

Drill__Audience *
wiring_brief_audience(const Wiring *wiring, const Rel *exchange, int minor)
{
	Drill__Audience *audience = palloc(sizeof *audience);

	drill__audience__init(audience);
	audience->receivers = counterparts(wiring, exchange, receiver_of(wiring, exchange), minor);
	audience->has_collector = audience->has_collector_step = audience->has_window = true;
	audience->collector = collector_id(wiring, exchange, (int) audience->receivers->first);
	audience->collector_step =
		collector_id(wiring, exchange, 1) - collector_id(wiring, exchange, 0);
	audience->window = stream_window(wiring, exchange);
	return audience;
}

static void *
take_for_streams(void *unused, size_t size)
{
	return palloc(size);
}

static StreamLister
lister_create(const Wiring *wiring)
{
	return (StreamLister){wiring->placements, list_length(wiring->plan->fragments),
						  take_for_streams, NULL};
}

Drill__Collector *
wiring_collector(const Wiring *wiring, const Rel *exchange, int minor)
{
	Drill__Collector *collector = wiring_brief_collector(wiring, exchange, minor);
	StreamLister lister = lister_create(wiring);

	if (!streams_list_sources(&lister, collector))
		elog(ERROR, "an exchange's sender is not placed");
	return collector;
}

Drill__Audience *
wiring_audience(const Wiring *wiring, const Rel *exchange, int minor)
{
	Drill__Audience *audience = wiring_brief_audience(wiring, exchange, minor);
	StreamLister lister = lister_create(wiring);

	if (!streams_list_destinations(&lister, audience))
		elog(ERROR, "an exchange's receiver is not placed");
	return audience;
}

/*
 * wiring.c
 *		Describes both ends of each stream, so that they agree.
 */
#include "postgres.h"

#include "foreman/wiring.h"
#include "plan/each.h"

/* The credit that a collector shares among its sources, and the bounds on each one's part. */
#define COLLECTOR_CREDIT (8 << 20)
#define LEAST_WINDOW (128 << 10)
#define MOST_WINDOW (2 << 20)

/* Consecutive minor fragments. */
typedef struct Minors
{
	int first;
	int count;
} Minors;

Wiring *
wiring_create(const QueryPlan *plan)
{
	int worker_count = list_length(plan->cluster->workers);
	Wiring *wiring = palloc0(sizeof *wiring);

	wiring->plan = plan;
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
static Minors
counterparts(const Wiring *wiring, const Rel *exchange, const MajorFragment *other, int minor)
{
	if (exchange->exchange == DRILL__EXCHANGE_KIND__SHARE &&
		sender_of(wiring, exchange)->width == receiver_of(wiring, exchange)->width)
		return (Minors){minor, 1};
	return (Minors){0, other->width};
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
	int share = COLLECTOR_CREDIT / sender_of(wiring, exchange)->width;

	return Max(LEAST_WINDOW, Min(share, MOST_WINDOW));
}

Drill__Collector *
wiring_collector(const Wiring *wiring, const Rel *exchange, int minor)
{
	const MajorFragment *sender = sender_of(wiring, exchange);
	Minors senders = counterparts(wiring, exchange, sender, minor);
	Drill__Collector *collector = palloc(sizeof *collector);

	drill__collector__init(collector);
	collector->id = collector_id(wiring, exchange, minor);
	collector->operator_id = exchange->operator_id;
	collector->window = stream_window(wiring, exchange);
	collector->spooling = exchange->exchange == DRILL__EXCHANGE_KIND__SHARE;
	collector->n_sources = senders.count;
	collector->sources = palloc(senders.count * sizeof(Drill__Source *));
	for (int i = 0; i < senders.count; i++)
	{
		Drill__Source *source = collector->sources[i] = palloc(sizeof *source);

		drill__source__init(source);
		source->sender = wiring_handle(sender, senders.first + i);
		source->endpoint = wiring_endpoint(wiring, sender, senders.first + i);
	}
	return collector;
}

Drill__Audience *
wiring_audience(const Wiring *wiring, const Rel *exchange, int minor)
{
	const MajorFragment *receiver = receiver_of(wiring, exchange);
	Minors receivers = counterparts(wiring, exchange, receiver, minor);
	Drill__Audience *audience = palloc(sizeof *audience);

	drill__audience__init(audience);
	audience->n_destinations = receivers.count;
	audience->destinations = palloc(receivers.count * sizeof(Drill__Destination *));
	for (int i = 0; i < receivers.count; i++)
	{
		Drill__Destination *destination = audience->destinations[i] = palloc(sizeof *destination);

		drill__destination__init(destination);
		destination->collector = collector_id(wiring, exchange, receivers.first + i);
		destination->endpoint = wiring_endpoint(wiring, receiver, receivers.first + i);
		destination->window = stream_window(wiring, exchange);
	}
	return audience;
}

/*
 * streams.c
 *		Lists the far ends of a minor fragment's streams.
 */
#include "proto/streams.h"

#define TAKE(lister, type, count)                                                                  \
	((type *) (lister)->take((lister)->argument, sizeof(type) * (count)))

static const uint32_t *
endpoints_of(const StreamLister *lister, const Drill__MinorRange *range)
{
	const Drill__Placement *placement =
		range->major < lister->placement_count ? lister->placements[range->major] : NULL;

	if (!placement || range->count == 0 ||
		(uint64_t) range->first + range->count > placement->n_endpoints)
		return NULL;
	return placement->endpoints + range->first;
}

bool
streams_list_sources(const StreamLister *lister, Drill__Collector *collector)
{
	const Drill__MinorRange *range = collector->senders;
	const uint32_t *endpoints = endpoints_of(lister, range);
	Drill__FragmentHandle *handles;
	Drill__Source *sources;

	if (!endpoints)
		return false;
	handles = TAKE(lister, Drill__FragmentHandle, range->count);
	sources = TAKE(lister, Drill__Source, range->count);
	collector->sources = TAKE(lister, Drill__Source *, range->count);
	collector->n_sources = range->count;
	for (uint32_t i = 0; i < range->count; i++)
	{
		drill__fragment_handle__init(&handles[i]);
		handles[i].major = range->major;
		handles[i].minor = range->first + i;
		drill__source__init(&sources[i]);
		sources[i].sender = &handles[i];
		sources[i].endpoint = endpoints[i];
		collector->sources[i] = &sources[i];
	}
	return true;
}

bool
streams_list_destinations(const StreamLister *lister, Drill__Audience *audience)
{
	const Drill__MinorRange *range = audience->receivers;
	const uint32_t *endpoints = endpoints_of(lister, range);
	Drill__Destination *destinations;

	if (!endpoints)
		return false;
	destinations = TAKE(lister, Drill__Destination, range->count);
	audience->destinations = TAKE(lister, Drill__Destination *, range->count);
	audience->n_destinations = range->count;
	for (uint32_t i = 0; i < range->count; i++)
	{
		drill__destination__init(&destinations[i]);
		destinations[i].collector = audience->collector + i * audience->collector_step;
		destinations[i].endpoint = endpoints[i];
		destinations[i].window = audience->window;
		audience->destinations[i] = &destinations[i];
	}
	return true;
}

bool
streams_list_all(const StreamLister *lister, Drill__PlanFragment *fragment)
{
	for (size_t i = 0; i < fragment->n_collectors; i++)
		if (fragment->collectors[i]->senders &&
			!streams_list_sources(lister, fragment->collectors[i]))
			return false;
	for (size_t i = 0; i < fragment->n_audiences; i++)
		if (fragment->audiences[i]->receivers &&
			!streams_list_destinations(lister, fragment->audiences[i]))
			return false;
	return true;
}

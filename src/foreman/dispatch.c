/*
 * dispatch.c
 *		Builds and sends the QuerySetup messages.
 *
 * A batch for a query that a worker does not know is dropped, so nothing may
 * start until every worker has acknowledged its collectors.  One worker that
 * receives nothing from outside needs no such round trip.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "catalog/survey.h"
#include "foreman/dispatch.h"
#include "foreman/minors.h"
#include "foreman/work.h"
#include "plan/each.h"
#include "settings.h"

static Drill__Endpoint **
list_endpoints(const Conversation *conversation, int count)
{
	Drill__Endpoint **endpoints = palloc(count * sizeof(Drill__Endpoint *));

	for (int i = 0; i < count; i++)
	{
		const Connection *connection = conversation_connection(conversation, i);

		endpoints[i] = palloc(sizeof(Drill__Endpoint));
		drill__endpoint__init(endpoints[i]);
		endpoints[i]->name = (char *) connection->address.name;
		endpoints[i]->url = (char *) connection->peer_url;
		endpoints[i]->incarnation = connection->incarnation;
	}
	return endpoints;
}

static void
append_packed(StringInfo bytes, const Drill__QuerySetup *part)
{
	enlargeStringInfo(bytes, (int) Min(drill__query_setup__get_packed_size(part), MaxAllocSize));
	bytes->len += (int) drill__query_setup__pack(part, (uint8 *) bytes->data + bytes->len);
}

/* The large parts that all workers get alike. */
static StringInfo
pack_common(const Wiring *wiring, const ExecutionSetup *setup, const Conversation *conversation)
{
	Drill__QuerySetup common = DRILL__QUERY_SETUP__INIT;
	StringInfo bytes = makeStringInfo();

	common.environment = (Drill__Environment *) setup->environment;
	common.n_endpoints = list_length(wiring->workers);
	common.endpoints = list_endpoints(conversation, list_length(wiring->workers));
	common.n_placements = list_length(wiring->plan->fragments);
	common.placements = wiring->placements;
	append_packed(bytes, &common);
	return bytes;
}

/* A share's ranges are scattered over the listing, and packing would wait for each in turn. */
static void
prefetch_shares(const Drill__PlanFragment *fragment)
{
	for (size_t i = 0; i < fragment->n_shares; i++)
		for (size_t j = 0; j < fragment->shares[i]->n_ranges; j++)
		{
			const Drill__FileRange *range = fragment->shares[i]->ranges[j];

			__builtin_prefetch(range);
			__builtin_prefetch(&range->sample);
			__builtin_prefetch(range->name);
			__builtin_prefetch(range->holders);
		}
}

/* Protobuf reads two packed messages in a row as one, in which the later one's values win. */
static void
send_setup(Conversation *conversation, StringInfo common, Drill__QuerySetup *query, int endpoint,
		   List *fragments)
{
	Drill__Envelope envelope = conversation_envelope(conversation, DRILL__MESSAGE_KIND__SETUP);
	int common_length = common->len;

	CHECK_FOR_INTERRUPTS();
	query->own_endpoint = endpoint;
	query->n_fragments = list_length(fragments);
	query->fragments = palloc(query->n_fragments * sizeof(Drill__PlanFragment *));
	for (int i = 0; i < list_length(fragments); i++)
	{
		query->fragments[i] = list_nth(fragments, i);
		prefetch_shares(query->fragments[i]);
	}
	append_packed(common, query);
	conversation_send(conversation, endpoint, &envelope,
					  (Body){.bytes = common->data, .size = common->len});
	common->len = common_length;
}

static void
start_when_ready(Conversation *conversation, int count)
{
	Drill__Envelope start = conversation_envelope(conversation, DRILL__MESSAGE_KIND__START);

	for (int i = 0; i < count; i++)
	{
		Message *notice = conversation_await(conversation);

		if (notice->envelope->kind != DRILL__MESSAGE_KIND__READY)
			conversation_reject(notice);
	}
	for (int i = 0; i < count; i++)
		conversation_send(conversation, i, &start, (Body){0});
}

void
dispatch_query(const Wiring *wiring, const ExecutionSetup *setup, Conversation *conversation)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "drill dispatch", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	int count = list_length(wiring->workers);
	List *comparisons;
	List **by_endpoint = minors_create(wiring, setup, &comparisons);
	StringInfo common = pack_common(wiring, setup, conversation);
	Drill__QuerySetup query = DRILL__QUERY_SETUP__INIT;

	query.memory_limit = (uint64) drill_settings.query_memory * 1024;
	query.has_spill_limit = drill_settings.spill_limit >= 0;
	query.spill_limit = (uint64) drill_settings.spill_limit * 1024;
	query.wait_for_start = count > 1;
	query.has_estimated_work = true;
	query.estimated_work = work_estimate(wiring->plan);
	for_each_item (const MajorFragment, fragment, wiring->plan->fragments)
		query.wait_for_start |= fragment->top->kind == REL_UPLOAD;

	for (int i = 0; i < count; i++)
		send_setup(conversation, common, &query, i, by_endpoint[i]);

	/* While the workers set up or run, so that a small query waits for one round trip. */
	survey_run(wiring->plan->roster, comparisons, setup->environment);
	if (query.wait_for_start)
		start_when_ready(conversation, count);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

/*
 * dispatch.c
 *		Builds and sends the QuerySetup messages.
 *
 * A batch for a query that a worker does not know is dropped, so nothing may
 * start until every worker has acknowledged its collectors.  One worker that
 * receives nothing from outside needs no such round trip.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "catalog/table.h"
#include "foreman/dispatch.h"
#include "plan/each.h"
#include "plan/encode.h"
#include "settings.h"

/* A scan of the major fragment that is being encoded. */
typedef struct EncodedScan
{
	const Rel *rel;
	Drill__Scan *message;
} EncodedScan;

static void
describe_scan(const Rel *scan, Drill__Scan *message, void *argument)
{
	List **scans = argument;
	EncodedScan *encoded = palloc0(sizeof *encoded);

	table_describe_scan(scan, message);
	encoded->rel = scan;
	encoded->message = message;
	*scans = lappend(*scans, encoded);
}

/* Returns the tree, and lists its EncodedScans. */
static Drill__Operator *
encode_tree(const MajorFragment *fragment, const ExecutionSetup *setup, List **scans)
{
	Encoder encoder = {setup->parameters, describe_scan, scans};

	*scans = NIL;
	return rel_encode_sender(linitial(fragment->readers), &encoder);
}

/* For each scan, a share for each minor fragment. */
static List *
deal_scans(List *scans, const ExecutionSetup *setup, int width)
{
	List *deals = NIL;

	for_each_item (EncodedScan, scan, scans)
	{
		deals =
			lappend(deals, table_deal_scan(scan->rel, scan->message, setup->environment, width));
	}
	return deals;
}

static Drill__PlanFragment *
minor_create(const Wiring *wiring, const MajorFragment *fragment, int minor, Drill__Operator *root)
{
	Drill__PlanFragment *message = palloc(sizeof *message);

	drill__plan_fragment__init(message);
	message->handle = wiring_handle(fragment, minor);
	message->root = root;

	message->collectors = palloc(list_length(fragment->operators) * sizeof(Drill__Collector *));
	for_each_item (Rel, rel, fragment->operators)
		if (rel->kind == REL_EXCHANGE)
			message->collectors[message->n_collectors++] = wiring_collector(wiring, rel, minor);

	message->audiences = palloc(list_length(fragment->readers) * sizeof(Drill__Audience *));
	for_each_item (Rel, reader, fragment->readers)
		message->audiences[message->n_audiences++] = wiring_audience(wiring, reader, minor);
	return message;
}

/* Adds its minor fragments to their endpoints' lists. */
static void
add_major(const Wiring *wiring, const MajorFragment *fragment, const ExecutionSetup *setup,
		  List **by_endpoint)
{
	List *scans;
	Drill__Operator *root = encode_tree(fragment, setup, &scans);
	List *deals = fragment->width > 1 ? deal_scans(scans, setup, fragment->width) : NIL;

	for (int minor = 0; minor < fragment->width; minor++)
	{
		List **list = &by_endpoint[wiring_endpoint(wiring, fragment, minor)];
		ListCell *scan;
		ListCell *deal;

		/* Only their scans make minor fragments' trees differ. */
		if (minor > 0 && deals != NIL)
			root = encode_tree(fragment, setup, &scans);
		forboth (scan, scans, deal, deals)
			((EncodedScan *) lfirst(scan))->message->share =
				((Drill__FileShare **) lfirst(deal))[minor];
		*list = lappend(*list, minor_create(wiring, fragment, minor, root));
	}
}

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
send_setup(Conversation *conversation, Drill__QuerySetup *query, int endpoint, List *fragments)
{
	Drill__Envelope envelope = conversation_envelope(conversation, DRILL__MESSAGE_KIND__SETUP);

	query->own_endpoint = endpoint;
	query->n_fragments = list_length(fragments);
	query->fragments = palloc(query->n_fragments * sizeof(Drill__PlanFragment *));
	for (int i = 0; i < list_length(fragments); i++)
		query->fragments[i] = list_nth(fragments, i);
	conversation_send(conversation, endpoint, &envelope, (Body){.message = &query->base});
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
	List **by_endpoint = palloc0(count * sizeof(List *));
	Drill__QuerySetup query = DRILL__QUERY_SETUP__INIT;
	ListCell *cell;

	query.environment = (Drill__Environment *) setup->environment;
	query.n_endpoints = count;
	query.endpoints = list_endpoints(conversation, count);
	query.memory_limit = (uint64) drill_settings.query_memory * 1024;
	query.has_spill_limit = drill_settings.spill_limit >= 0;
	query.spill_limit = (uint64) drill_settings.spill_limit * 1024;
	query.wait_for_start = count > 1;

	for_each_from (cell, wiring->plan->fragments, 1)
	{
		const MajorFragment *fragment = lfirst(cell);

		if (fragment->in_backend)
			query.wait_for_start = true;
		else
			add_major(wiring, fragment, setup, by_endpoint);
	}

	for (int i = 0; i < count; i++)
		send_setup(conversation, &query, i, by_endpoint[i]);
	if (query.wait_for_start)
		start_when_ready(conversation, count);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

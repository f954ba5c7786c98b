/*
 * simulation.c
 *		Stands in for a large cluster, so that the extension's own code plans for it.
 *
 * The linker sends the calls that would reach workers here.  A query is then
 * placed, dealt and packed as ever, gives no rows, and reports in a notice how
 * long that took and what the workers were sent.  The clock stops for what
 * workers would do, but runs for unpacking their replies and copying messages.
 *
 * The server has the option "count"; a table has "files", "groups" per file,
 * and if it is local, "holders" per file.
 */
#include "postgres.h"

#include <time.h>

#include "foreign/foreign.h"
#include "utils/memutils.h"

#include "catalog/options.h"
#include "catalog/placement.h"
#include "foreman/dispatch.h"
#include "foreman/parallelizer.h"
#include "foreman/rendezvous.h"
#include "plan/each.h"
#include "proto/streams.h"

#define NAME_BYTES 48
#define GROUP_ROWS 100000
#define GROUP_BYTES ((uint64) 8 << 20)

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
Cluster *__wrap_cluster_get(Oid server, Oid user);
Drill__InspectReply *__wrap_placement_inspect(const FileSource *source,
											  const Drill__InspectRequest *request);
List *__wrap_inspect_many(Roster *roster, List *members, List *requests,
						  const ProtobufCMessageDescriptor *descriptor);
const Connection *__wrap_conversation_connection(const Conversation *conversation, int endpoint);
Drill__Envelope __wrap_conversation_envelope(const Conversation *conversation,
											 Drill__MessageKind kind);
void __wrap_conversation_send(Conversation *conversation, int endpoint,
							  const Drill__Envelope *envelope, Body body);
Message *__wrap_conversation_await(Conversation *conversation);
Execution *__wrap_foreman_start(QueryPlan *plan, const ExecutionSetup *setup);
bool __wrap_foreman_next(Execution *execution, Batch *out);
void __wrap_foreman_end(Execution *execution);

static struct
{
	const Wiring *wiring;
	Connection *connections; /* by endpoint */
	MemoryContext scratch;
	double uncounted_seconds;

	/* Of the set-up messages. */
	uint64 message_bytes;
	uint64 minors;
	uint64 sources;
	uint64 destinations;
	uint64 ranges;
	uint64 dealt_bytes;
	uint64 most_dealt_bytes;
	uint64
		file_sum; /* of each row group's file number: with their count, a check that each went once */
} run;

/* Of this process's CPU, which never waits here, so that other programs do not count. */
static double
seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double) now.tv_sec + (double) now.tv_nsec / 1e9;
}

static int
scan_number(const Drill__Scan *scan, const char *name)
{
	for (size_t i = 0; i < scan->n_options; i++)
		if (strcmp(scan->options[i]->name, name) == 0)
			return (int) strtol(scan->options[i]->value, NULL, 10);
	return 0;
}

Cluster *
__wrap_cluster_get(Oid server, Oid user)
{
	Cluster *cluster = palloc0(sizeof *cluster);
	long count = strtol(options_find(GetForeignServer(server)->options, "count"), NULL, 10);

	cluster->name = cluster->option = cluster->secret = "simulated";
	for (int i = 0; i < count; i++)
	{
		WorkerAddress *address = palloc0(sizeof *address);

		address->name = psprintf("node-%d.cluster.invalid:31011", i);
		address->identity = rendezvous_key(address->name, 0);
		cluster->workers = lappend(cluster->workers, address);
	}
	return cluster;
}

Drill__InspectReply *
__wrap_placement_inspect(const FileSource *source, const Drill__InspectRequest *request)
{
	static Drill__ColumnFacts unknown = DRILL__COLUMN_FACTS__INIT;
	double groups =
		(double) scan_number(request->scan, "files") * scan_number(request->scan, "groups");
	Drill__InspectReply *reply = palloc(sizeof *reply);

	drill__inspect_reply__init(reply);
	reply->rows = groups * GROUP_ROWS;
	reply->bytes = groups * (double) GROUP_BYTES;
	reply->facts = palloc(request->scan->n_columns * sizeof(Drill__ColumnFacts *));
	while (reply->n_facts < request->scan->n_columns)
		reply->facts[reply->n_facts++] = &unknown;
	return reply;
}

static void
add_file(Drill__FileList *list, int number, uint64 size, uint64 step)
{
	char *name = (char *) list->names.data + list->names.len;
	size_t file = list->n_sizes++;

	list->names.len +=
		snprintf(name, NAME_BYTES, "day=%d/part-%07d.parquet", number / 1000, number) + 1;
	list->sizes[file] = size;
	list->modified[file] = INT64CONST(1700000000000000000) + number;
	list->samples[file] = rendezvous_key(name, 0);
	list->cut_counts[file] = (uint32) ((size - 1) / step);
	for (uint64 start = step; start < size; start += step)
		list->cuts[list->n_cuts++] = start;
}

/* A local file is on the worker of its number, and its copies are on the next ones. */
static void
list_files(const Drill__InspectRequest *request, int worker, int count, Drill__FileList *list)
{
	int files = scan_number(request->scan, "files");
	int holders = scan_number(request->scan, "holders");
	uint64 size = scan_number(request->scan, "groups") * GROUP_BYTES;
	uint64 step = Max(request->range_bytes, GROUP_BYTES);
	size_t most = holders > 0 ? holders * (files / count + 1) : files;

	list->names.data = palloc(most * NAME_BYTES);
	list->sizes = palloc(most * sizeof(uint64));
	list->modified = palloc(most * sizeof(int64));
	list->samples = palloc(most * sizeof(uint64));
	list->cut_counts = palloc(most * sizeof(uint32));
	list->cuts = palloc(most * (size / step) * sizeof(uint64));
	for (int copy = 0; copy < Max(holders, 1); copy++)
		for (int file = holders > 0 ? (worker + count - copy) % count : 0;
			 file<files; file += holders> 0 ? count : 1)
			add_file(list, file, size, step);
	list->n_modified = list->n_samples = list->n_cut_counts = list->n_sizes;
}

static void *
take(void *context, size_t size)
{
	return MemoryContextAllocHuge(context, size);
}

static void
give_back(void *context, void *block)
{
	pfree(block);
}

static void *
answer(const Drill__InspectRequest *request, const Member *member, int count)
{
	double paused = seconds();
	ProtobufCAllocator allocator = {take, give_back, CurrentMemoryContext};
	Drill__InspectReply reply = DRILL__INSPECT_REPLY__INIT;
	Drill__FileList list = DRILL__FILE_LIST__INIT;
	uint8 *bytes;
	size_t size;

	MemoryContextReset(run.scratch);
	MemoryContextSwitchTo(run.scratch);
	reply.files = &list;
	reply.has_digest = true;
	if (request->kind == DRILL__INSPECT_KIND__LIST_FILES)
		list_files(request, member->position, count, &list);
	bytes = palloc(drill__inspect_reply__get_packed_size(&reply));
	size = drill__inspect_reply__pack(&reply, bytes);
	MemoryContextSwitchTo(allocator.allocator_data);
	run.uncounted_seconds += seconds() - paused;
	return drill__inspect_reply__unpack(&allocator, size, bytes);
}

List *
__wrap_inspect_many(Roster *roster, List *members, List *requests,
					const ProtobufCMessageDescriptor *descriptor)
{
	List *replies = NIL;

	for_each_item (const Drill__InspectRequest, request, requests)
	{
		pfree(palloc(drill__inspect_request__get_packed_size(request)));
		replies = lappend(replies, answer(request, list_nth(members, request_index),
										  list_length(roster->workers)));
	}
	return replies;
}

const Connection *
__wrap_conversation_connection(const Conversation *conversation, int endpoint)
{
	Connection *connection = &run.connections[endpoint];
	int position = list_nth_int(run.wiring->workers, endpoint);

	connection->address = *(WorkerAddress *) list_nth(run.wiring->plan->cluster->workers, position);
	connection->incarnation = connection->address.identity;
	snprintf(connection->peer_url, sizeof connection->peer_url, "tcp://192.0.2.%d:%d",
			 position % 250, 31012 + position / 250);
	return connection;
}

Drill__Envelope
__wrap_conversation_envelope(const Conversation *conversation, Drill__MessageKind kind)
{
	return envelope_create(kind, 1);
}

static uint64
count_fragment(const Drill__PlanFragment *fragment)
{
	uint64 bytes = 0;

	run.minors++;
	for (size_t i = 0; i < fragment->n_collectors; i++)
		run.sources += fragment->collectors[i]->n_sources;
	for (size_t i = 0; i < fragment->n_audiences; i++)
		for (size_t j = 0; j < fragment->audiences[i]->n_destinations; j++)
			run.destinations +=
				fragment->audiences[i]->destinations[j]->endpoint != FOREMAN_ENDPOINT;
	for (size_t i = 0; i < fragment->n_shares; i++)
		for (size_t j = 0; j < fragment->shares[i]->n_ranges; j++)
		{
			const Drill__FileRange *range = fragment->shares[i]->ranges[j];

			run.ranges++;
			run.file_sum += strtoul(strrchr(range->name, '-') + 1, NULL, 10) *
							((range->end - range->start) / GROUP_BYTES);
			bytes += range->end - range->start;
		}
	return bytes;
}

static void
count_setup(const uint8 *bytes, size_t size, int endpoint)
{
	ProtobufCAllocator allocator = {take, give_back, run.scratch};
	const Drill__QuerySetup *query = drill__query_setup__unpack(&allocator, size, bytes);
	uint64 dealt = 0;

	if (!query || query->own_endpoint != (uint32) endpoint)
		elog(ERROR, "a set-up message is malformed");
	for (size_t i = 0; i < query->n_fragments; i++)
	{
		StreamLister lister = {query->placements, query->n_placements, take, run.scratch};

		if (!query->fragments[i]->root || !streams_list_all(&lister, query->fragments[i]))
			elog(ERROR, "a fragment is incomplete");
		dealt += count_fragment(query->fragments[i]);
	}
	run.message_bytes += size;
	run.dealt_bytes += dealt;
	run.most_dealt_bytes = Max(run.most_dealt_bytes, dealt);
}

void
__wrap_conversation_send(Conversation *conversation, int endpoint, const Drill__Envelope *envelope,
						 Body body)
{
	Packet packet;
	double paused;

	if (!packet_create(&packet, envelope, body))
		elog(ERROR, "out of memory");
	paused = seconds();
	if (envelope->kind == DRILL__MESSAGE_KIND__SETUP)
		count_setup(zmq_msg_data(&packet.body), zmq_msg_size(&packet.body), endpoint);
	MemoryContextReset(run.scratch);
	run.uncounted_seconds += seconds() - paused;
	packet_close(&packet);
}

Message *
__wrap_conversation_await(Conversation *conversation)
{
	static Drill__Envelope ready;
	static Message message = {.envelope = &ready};

	ready = envelope_create(DRILL__MESSAGE_KIND__READY, 1);
	return &message;
}

static Roster *
full_roster(const Cluster *cluster)
{
	Roster *roster = palloc0(sizeof *roster);

	roster->cluster = cluster;
	for_each_item (const WorkerAddress, address, cluster->workers)
	{
		Member *member = palloc0(sizeof *member);

		member->position = address_index;
		member->address = address;
		member->identity = address->identity;
		roster->workers = lappend(roster->workers, member);
	}
	return roster;
}

Execution *
__wrap_foreman_start(QueryPlan *plan, const ExecutionSetup *setup)
{
	double started;

	memset(&run, 0, sizeof run);
	run.scratch = AllocSetContextCreate(CurrentMemoryContext, "simulation", ALLOCSET_DEFAULT_SIZES);
	run.connections = palloc0(list_length(plan->cluster->workers) * sizeof(Connection));
	plan->roster = full_roster(plan->cluster);

	started = seconds();
	parallelizer_run(plan);
	run.wiring = wiring_create(plan);
	dispatch_query(run.wiring, setup, NULL);
	elog(NOTICE,
		 "seconds=%f endpoints=%d minors=" UINT64_FORMAT " sources=" UINT64_FORMAT
		 " destinations=" UINT64_FORMAT " ranges=" UINT64_FORMAT " groups=" UINT64_FORMAT
		 " most_groups=" UINT64_FORMAT " checksum=" UINT64_FORMAT " message_bytes=" UINT64_FORMAT,
		 seconds() - started - run.uncounted_seconds, list_length(run.wiring->workers), run.minors,
		 run.sources, run.destinations, run.ranges, run.dealt_bytes / GROUP_BYTES,
		 run.most_dealt_bytes / GROUP_BYTES, run.file_sum, run.message_bytes);
	return (Execution *) &run;
}

bool
__wrap_foreman_next(Execution *execution, Batch *out)
{
	return false;
}

void
__wrap_foreman_end(Execution *execution)
{
}

/* NOLINTEND(bugprone-reserved-identifier) */

/*
 * roster.c
 *		Calls the roll of a cluster.
 *
 * Connections are kept from query to query and watched by heartbeats, so once
 * they are open, a roll call sends nothing.
 */
#include "postgres.h"

#include <limits.h>

#include "access/xact.h"
#include "lib/stringinfo.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "cluster/conversation.h"
#include "cluster/directory.h"
#include "cluster/local.h"
#include "cluster/refusal.h"
#include "cluster/rift.h"
#include "cluster/silence.h"
#include "plan/each.h"

/* For a worker whose silence the statement has already waited out once. */
#define SECOND_CHANCE_MILLISECONDS 1500

#define MOST_DESCRIBED 20

#define for_each_member(member, roster)                                                            \
	for (Member *member = (roster)->members; (member) < (roster)->members + (roster)->count;       \
		 (member)++)

/* The start of the last statement that has lost a worker or waited one out. */
static TimestampTz delayed_statement;

static void
member_release(Member *member)
{
	if (member->connection)
		connection_release(member->connection);
	member->connection = NULL;
}

static void
roster_release(void *argument)
{
	conversations_disown(argument);
	for_each_member (member, (Roster *) argument)
		member_release(member);
}

Roster *
roster_create(const Cluster *cluster)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "drill roster", ALLOCSET_SMALL_SIZES);
	Roster *roster = MemoryContextAllocZero(context, sizeof *roster);

	roster->cluster = cluster;
	roster->attempts = 1;
	roster->context = context;
	roster->created = GetCurrentTimestamp();
	roster->count = list_length(cluster->workers);
	roster->members = MemoryContextAlloc(context, roster->count * sizeof(Member));
	for_each_item (const WorkerAddress, address, cluster->workers)
		roster->members[address_index] =
			(Member){.position = address_index, .address = address, .identity = address->identity};

	roster->callback = (MemoryContextCallback){.func = roster_release, .arg = roster};
	MemoryContextRegisterResetCallback(context, &roster->callback);
	return roster;
}

void
roster_free(Roster *roster)
{
	MemoryContextDelete(roster->context);
}

static bool
member_answers(const Member *member)
{
	return member->connection && member->connection->state == CONNECTION_OPEN;
}

/* Or a statement's inspections and executions would each wait in full. */
static bool
deserves_full_wait(const Member *member)
{
	return member->connection && member->connection->state == CONNECTION_OPENING &&
		   member->lost_incarnation == 0 &&
		   !(member->connection->is_suspect &&
			 delayed_statement == GetCurrentStatementStartTimestamp());
}

static void
await_members(Roster *roster, bool haste)
{
	Connection **connections = palloc(roster->count * sizeof(Connection *));
	long milliseconds = SECOND_CHANCE_MILLISECONDS;

	for (int i = 0; i < roster->count; i++)
	{
		connections[i] = roster->members[i].connection;
		if (deserves_full_wait(&roster->members[i]))
			milliseconds = CONNECT_MILLISECONDS;
	}
	connections_await(connections, roster->count, milliseconds, haste);
	pfree(connections);

	for_each_member (member, roster)
	{
		if (member->connection && member->connection->state == CONNECTION_SILENT)
			delayed_statement = GetCurrentStatementStartTimestamp();
		if (member->connection && member->connection->state == CONNECTION_REJECTED &&
			!cluster_is_local(roster->cluster))
			refusal_confirm(&member->connection);
	}
	if (cluster_is_local(roster->cluster))
		local_worker_ensure(&roster->members[0].connection);
}

/* Names from ZooKeeper are looked up only now, so that stopped members cost nothing. */
static void
member_connect(const Roster *roster, Member *member)
{
	if (member->address->is_registered)
	{
		MemoryContext caller = MemoryContextSwitchTo(roster->context);

		member->address = directory_resolve(member->address);
		MemoryContextSwitchTo(caller);
	}
	if (member->address->url)
		member->connection = connection_acquire(member->address, roster->cluster->secret);
}

/* Gives each member that may be contacted a connection that is open or opening. */
static void
contact_members(Roster *roster)
{
	const char *secret = roster->cluster->secret;

	connections_refresh();
	for_each_member (member, roster)
	{
		member_release(member);
		if (!member->address->is_offline)
			member_connect(roster, member);
		else if (member->address->is_registered)
			member->connection = connection_find(member->address, secret);

		/* For the news that it is draining. */
		if (secret && member_answers(member))
			conversations_collect(member->connection);
	}
}

/* Starts afresh with those that haste has passed over. */
static void
contact_the_rest(Roster *roster)
{
	for_each_member (member, roster)
	{
		if (!member->connection)
			member_connect(roster, member);
		else if (member->connection->state == CONNECTION_OPENING && member->connection->is_suspect)
			connection_renew(&member->connection);
	}
}

/* Which of two members that lead to one process stands for it. */
static bool
member_precedes(const Member *a, const Member *b)
{
	return a->address->is_offline == b->address->is_offline ? a < b : b->address->is_offline;
}

static MemberState
member_judge(const Roster *roster, const Member *member)
{
	const Connection *connection = member->connection;
	bool was_lost = false;

	if (member->address->is_unsigned ||
		(connection && (connection->state == CONNECTION_REJECTED ||
						connection->state == CONNECTION_WRONG_VERSION)))
		return MEMBER_MISMATCH;
	if (!member_answers(member))
		return MEMBER_DOWN;

	for_each_member (other, roster)
	{
		/* A process registers under one name, so a second one is that of a worker that is gone. */
		if (member_precedes(other, member) && member_answers(other) &&
			other->connection->incarnation == connection->incarnation)
			return member->address->is_registered ? MEMBER_DISPLACED : MEMBER_ALIAS;
		was_lost |= other->lost_incarnation == connection->incarnation;
	}
	if (connection->is_draining)
		return MEMBER_DRAINING;
	return was_lost && !roster->has_insisted && !cluster_is_local(roster->cluster) ? MEMBER_LOST
																				   : MEMBER_UP;
}

static int
member_compare(const ListCell *a, const ListCell *b)
{
	uint64 first = ((const Member *) lfirst(a))->identity;
	uint64 second = ((const Member *) lfirst(b))->identity;

	return (first > second) - (first < second);
}

static void
fill_lists(Roster *roster)
{
	MemoryContext caller = MemoryContextSwitchTo(roster->context);

	for_each_member (member, roster)
		member->state = member_judge(roster, member);
	rifts_avoid(roster);

	roster->workers = roster->missing = NIL;
	for_each_member (member, roster)
	{
		if (member->state == MEMBER_UP)
			roster->workers = lappend(roster->workers, member);
		else if (member->state != MEMBER_ALIAS)
			roster->missing = lappend(roster->missing, member);
	}
	list_sort(roster->workers, member_compare);
	MemoryContextSwitchTo(caller);
}

/* Such a worker will not come back by itself, and its absence would go unnoticed. */
static void
check_mismatches(const Roster *roster)
{
	for_each_item (const Member, member, roster->missing)
		if (member->state == MEMBER_MISMATCH && member->connection)
			connection_raise(member->connection);
}

static void
call_the_rest(Roster *roster)
{
	roster->has_insisted = true;
	contact_the_rest(roster);
	await_members(roster, false);
	fill_lists(roster);
}

static _Noreturn void
raise_missing(const Member *member)
{
	if (member->connection && !member_answers(member))
		connection_raise(member->connection);
	ereport(ERROR, errcode(ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION),
			errmsg("could not connect to worker %s", member->address->name),
			errdetail("%s", member_problem(member)));
}

void
roster_call(Roster *roster)
{
	contact_members(roster);
	await_members(roster, true);
	fill_lists(roster);
	check_mismatches(roster);
	if (roster->workers != NIL)
		return;

	call_the_rest(roster);
	check_mismatches(roster);
	if (roster->workers != NIL)
		return;
	if (list_length(roster->missing) == 1)
		raise_missing(linitial(roster->missing));
	ereport(ERROR, errcode(ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION),
			errmsg("could not connect to any worker of server \"%s\"", roster->cluster->name),
			errdetail("%s", roster_describe_missing(roster)));
}

void
roster_survey(Roster *roster)
{
	contact_members(roster);
	call_the_rest(roster);
}

void
roster_insist(Roster *roster)
{
	List *workers = roster->workers;
	List *missing = roster->missing;

	if (roster->has_insisted || missing == NIL)
		return;
	call_the_rest(roster);
	check_mismatches(roster);
	for_each_item (const Member, member, missing)
		roster->has_grown |= member->state == MEMBER_UP || member->state == MEMBER_ALIAS;
	if (roster->has_grown)
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
				errmsg("the workers of server \"%s\" have changed", roster->cluster->name));

	/* The attempt goes on with the workers that it has, and finds their losses itself. */
	roster->workers = workers;
	roster->missing = missing;
}

int
roster_missing_count(const Roster *roster)
{
	for_each_item (const Member, member, roster->missing)
		if (member->address->is_uncounted)
			return INT_MAX;
	return list_length(roster->missing);
}

const char *
member_problem(const Member *member)
{
	if (member->state == MEMBER_DRAINING)
		return "It is draining, and takes no new work.";
	if (member->state == MEMBER_LOST)
		return "It was lost earlier in this query.";
	if (member->state == MEMBER_DISPLACED)
		return "Another worker answers at its address.";
	if (member->state == MEMBER_CUT_OFF)
		return psprintf("It is cut off from worker %s.", member->estranged->address->name);
	if (member->connection)
		return connection_problem(member->connection);
	return member->address->problem;
}

char *
roster_describe_missing(const Roster *roster)
{
	StringInfoData text;

	initStringInfo(&text);
	for (int i = 0; i < Min(list_length(roster->missing), MOST_DESCRIBED); i++)
	{
		const Member *member = list_nth(roster->missing, i);

		appendStringInfo(&text, "%sWorker %s: %s", i > 0 ? "\n" : "", member->address->name,
						 member_problem(member));
	}
	if (list_length(roster->missing) > MOST_DESCRIBED)
		appendStringInfo(&text, "\nThe view drill.workers shows %d more.",
						 list_length(roster->missing) - MOST_DESCRIBED);
	return text.data;
}

Connection *
roster_connection(const Roster *roster, int position)
{
	const Member *member = &roster->members[position];

	/* One that was lost since the roll call is for the conversation to find. */
	if (!member->connection || member->connection->state == CONNECTION_OPENING ||
		member->state == MEMBER_ALIAS || member->state == MEMBER_DISPLACED)
		raise_missing(member);
	return member->connection;
}

void
roster_note_loss(Roster *roster, const Connection *reporter, uint64 incarnation)
{
	delayed_statement = GetCurrentStatementStartTimestamp();
	roster->has_loss = true;
	roster->has_insisted = false;
	for_each_member (member, roster)
	{
		if (!member->connection || member->connection->incarnation != incarnation)
			continue;
		if (reporter->incarnation != incarnation)
			rift_note(reporter, member->connection);
		else
			member->lost_incarnation = incarnation;
		if (member->connection->state == CONNECTION_BROKEN && roster->cluster->secret)
			silence_note(member->address);
	}
}

/*
 * snapshots.c
 *		Gives all of a statement's scans of another database one snapshot of it.
 *
 * Tables must be locked before the snapshot is taken, so a hold covers all
 * that the statement reads from its server as its user.  Where views bring
 * other users' mappings in, their holds join the first one's snapshot.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "catalog/database.h"
#include "catalog/options.h"
#include "catalog/source.h"
#include "cluster/attempt.h"
#include "cluster/inspect.h"
#include "foreman/snapshots.h"
#include "plan/each.h"

typedef struct Hold
{
	MemoryContext context; /* the worker lets go when it is deleted */
	Oid server;
	Oid user;
	List *relations;
	Drill__InspectRequest request;
	const Drill__InspectReply *reply; /* has a table for each of the relations */

	const QueryPlan *first_reader;
	bool is_shared; /* by more than the first execution */
} Hold;

typedef struct StatementSnapshots
{
	MemoryContext context;
	MemoryContextCallback callback;
	List *scans; /* Rels */
	List *holds;
	struct StatementSnapshots *next;
} StatementSnapshots;

static StatementSnapshots *statements;

static void
forget_statement(void *statement)
{
	StatementSnapshots **link = &statements;

	while (*link != statement)
		link = &(*link)->next;
	*link = (*link)->next;
}

static StatementSnapshots *
current_statement(void)
{
	StatementSnapshots *statement;

	for (statement = statements; statement; statement = statement->next)
		if (statement->context == CurrentMemoryContext)
			return statement;
	statement = palloc0(sizeof *statement);
	statement->context = CurrentMemoryContext;
	statement->callback = (MemoryContextCallback){.func = forget_statement, .arg = statement};
	statement->next = statements;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &statement->callback);
	return statements = statement;
}

static List *
remote_scans(const QueryPlan *plan)
{
	List *scans = NIL;

	for_each_item (const MajorFragment, fragment, plan->fragments)
		for_each_item (Rel, rel, fragment->operators)
			if (rel->kind == REL_SCAN && !rel->scan.files && source_is_database(rel->scan.relation))
				scans = lappend(scans, rel);
	return scans;
}

void
snapshots_enlist(QueryPlan *plan)
{
	List *scans = remote_scans(plan);

	if (scans == NIL)
		return;
	plan->snapshots = current_statement();
	plan->snapshots->scans = list_concat(plan->snapshots->scans, scans);
}

static FileSource
source_of(const Rel *scan)
{
	return source_of_table(scan->scan.relation, scan->scan.user);
}

static Drill__Scan *
describe(const FileSource *source)
{
	Drill__Scan *message = palloc(sizeof *message);

	drill__scan__init(message);
	source_describe(source, message);
	return message;
}

static void
list_tables(const StatementSnapshots *statement, Hold *hold)
{
	Drill__Database *database = hold->request.scan->database;

	database->n_tables = 0;
	database->tables = palloc(list_length(statement->scans) * sizeof(Drill__RemoteTable *));
	for_each_item (const Rel, scan, statement->scans)
	{
		FileSource source = source_of(scan);

		if (source.server != hold->server || source.user != hold->user ||
			list_member_oid(hold->relations, scan->scan.relation))
			continue;
		hold->relations = lappend_oid(hold->relations, scan->scan.relation);
		database->tables[database->n_tables++] = describe(&source)->database->tables[0];
	}
}

/* Backends choose different workers.  The conversation stays open. */
static void
ask_for_hold(Roster *roster, void *argument)
{
	Hold *hold = argument;
	Conversation *conversation = question_ask(
		roster, list_nth(roster->workers, MyProcPid % Max(list_length(roster->workers), 1)),
		DRILL__MESSAGE_KIND__INSPECT, &hold->request.base);

	hold->reply =
		question_unpack(conversation_await(conversation), &drill__inspect_reply__descriptor);
	if (!hold->reply->snapshot ||
		hold->reply->n_remote_tables != (size_t) list_length(hold->relations))
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("a worker described the wrong tables of another database"));
}

static void
hold_open(Hold *hold, const Cluster *cluster)
{
	Drill__Database *database = hold->request.scan->database;

	database->has_session = pg_strong_random(&database->session, sizeof database->session);
	if (!database->has_session)
		elog(ERROR, "could not generate a random number");
	attempt_run(cluster, ask_for_hold, hold);
}

static Hold *
hold_create(StatementSnapshots *statement, const QueryPlan *plan, const FileSource *source)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "drill snapshot", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Hold *hold = palloc(sizeof *hold);

	*hold = (Hold){context, source->server, source->user, .request = DRILL__INSPECT_REQUEST__INIT,
				   .first_reader = plan};
	hold->request.kind = DRILL__INSPECT_KIND__HOLD_SNAPSHOT;
	hold->request.scan = describe(source);
	list_tables(statement, hold);
	for_each_item (Hold, other, statement->holds)
		if (other->server == hold->server)
		{
			hold->request.scan->database->snapshot = other->reply->snapshot;
			hold->is_shared = other->is_shared = true;
		}
	hold_open(hold, plan->cluster);
	database_note_hold(hold->server);

	MemoryContextSetParent(context, statement->context);
	MemoryContextSwitchTo(statement->context);
	statement->holds = lappend(statement->holds, hold);
	MemoryContextSwitchTo(caller);
	return hold;
}

static Hold *
hold_for(const QueryPlan *plan, const Rel *scan)
{
	FileSource source = source_of(scan);

	for_each_item (Hold, hold, plan->snapshots->holds)
		if (hold->user == source.user && list_member_oid(hold->relations, scan->scan.relation))
			return hold;
	return hold_create(plan->snapshots, plan, &source);
}

/* The lost worker may have been the holder.  Where no row was used, a new snapshot does as well. */
static void
release_unshared(const QueryPlan *plan)
{
	StatementSnapshots *statement = plan->snapshots;
	ListCell *cell;

	foreach (cell, statement->holds)
	{
		Hold *hold = lfirst(cell);

		if (hold->is_shared || hold->first_reader != plan)
			continue;
		statement->holds = foreach_delete_current(statement->holds, cell);
		MemoryContextDelete(hold->context);
	}
}

static Drill__Database *
database_for(const Hold *hold, Oid relation)
{
	Drill__Database *database = palloc(sizeof *database);
	int position = 0;

	while (list_nth_oid(hold->relations, position) != relation)
		position++;
	*database = *hold->request.scan->database;
	database->snapshot = hold->reply->snapshot;
	database->n_tables = 1;
	database->tables = &hold->reply->remote_tables[position];
	return database;
}

void
snapshots_attach(QueryPlan *plan, bool is_rerun)
{
	List *earlier;

	if (!plan->snapshots)
		return;
	if (is_rerun)
		release_unshared(plan);
	earlier = list_copy(plan->snapshots->holds);
	for_each_item (Rel, scan, remote_scans(plan))
	{
		Hold *hold = hold_for(plan, scan);

		hold->is_shared |= list_member_ptr(earlier, hold);
		scan->scan.database = database_for(hold, scan->scan.relation);
		scan->scan.database->has_withholds_keys = scan->scan.database->withholds_keys =
			plan->hides_rows;
	}
}

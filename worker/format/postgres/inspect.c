/*
 * inspect.c
 *		Answers the Foreman's questions about another database.
 */
#include "format/postgres/inspect.h"

#include <string.h>

#include "base/pool.h"
#include "format/postgres/catalog.h"
#include "format/postgres/session.h"
#include "format/postgres/snapshot.h"
#include "format/postgres/statistics.h"

#define MOST_SNAPSHOTS 3

static bool
answer(Link *link, const Drill__InspectRequest *request, Arena *arena, Drill__InspectReply *reply,
	   Error *err)
{
	const Drill__Database *database = request->scan->database;

	switch (request->kind)
	{
		case DRILL__INSPECT_KIND__ESTIMATE:
			return statistics_estimate(link, request->scan, arena, reply, err);
		case DRILL__INSPECT_KIND__LIST_TABLES:
			return catalog_list(link, database->tables[0]->name->schema, arena, reply, err);
		case DRILL__INSPECT_KIND__HOLD_SNAPSHOT:
			return snapshot_hold(link, database, arena, reply, err);
		default:
			error_write(err, ERROR_UNSUPPORTED, "cannot infer columns from server \"%s\"",
						database->server);
			return error_hint(err, "Use IMPORT FOREIGN SCHEMA.");
	}
}

static bool
answer_in_time(Link *link, const Drill__InspectRequest *request, Arena *arena,
			   Drill__InspectReply *reply, Error *err)
{
	const Drill__Database *database = request->scan->database;

	if (!database->is_held && !database->snapshot)
		return answer(link, request, arena, reply, err);
	TRY(snapshot_limit_waits(link, err));
	return answer(link, request, arena, reply, err) || snapshot_explain_wait(err);
}

static bool
connect_and_answer(const Drill__InspectRequest *request, const atomic_bool *stopped, Memory *memory,
				   Drill__InspectReply *reply, Error *err)
{
	Arena arena = {.memory = memory};
	Link *link = NULL;
	bool answered = link_open(request->scan, stopped, &link, err) &&
					answer_in_time(link, request, &arena, reply, err);

	if (answered && link->holds_snapshot)
		session_adopt(session_enter_for(request->scan->database->session, memory), link);
	else
		link_close(link);
	return answered;
}

/* A snapshot that proves too old is taken anew, unless it is another hold's. */
bool
postgres_inspect(const Drill__InspectRequest *request, const atomic_bool *stopped, Memory *memory,
				 Drill__InspectReply *reply, Error *err)
{
	const Drill__Database *database = request->scan->database;
	int tries = database->snapshot ? 1 : MOST_SNAPSHOTS;
	bool answered;

	if (database->n_tables == 0)
		return error_bad_plan(err, "a question about no table");
	pool_step_aside();
	do
		answered = connect_and_answer(request, stopped, memory, reply, err);
	while (!answered && strcmp(err->sqlstate, ERROR_SOURCE_CHANGED) == 0 && --tries > 0);
	pool_step_back();
	return answered;
}

/*
 * placement.c
 *		Which workers have a table's files, and whom to ask about them.
 */
#include "postgres.h"

#include "catalog/options.h"
#include "catalog/placement.h"
#include "catalog/survey.h"
#include "catalog/unite.h"
#include "cluster/attempt.h"
#include "cluster/inspect.h"
#include "plan/each.h"

#define INSPECT(kind) DRILL__INSPECT_KIND__##kind

typedef struct Inquiry
{
	Placement placement;
	const Drill__InspectRequest *request;
	Drill__InspectReply *reply;
} Inquiry;

Placement
placement_of(List *table_options)
{
	const char *placement = options_find(table_options, "placement");
	const char *replicas = options_find(table_options, "replicas");

	if (options_source_kind(table_options) != SOURCE_FILES)
		return (Placement){PLACEMENT_STORE, 0};
	if (!placement || strcmp(placement, "local") != 0)
		return (Placement){PLACEMENT_SHARED, 0};
	if (!replicas)
		return (Placement){PLACEMENT_LOCAL, 1};
	return (Placement){PLACEMENT_REPLICATED, (int) Min(strtoll(replicas, NULL, 10), MOST_WORKERS)};
}

static Drill__InspectReply *
ask_first(Roster *roster, const Drill__InspectRequest *request)
{
	return inspect_one(roster, linitial(roster->workers), &request->base,
					   &drill__inspect_reply__descriptor);
}

/* The replies of the workers that have something at the path. */
static List *
ask_all(Roster *roster, const Drill__InspectRequest *request, Drill__InspectKind kind)
{
	Drill__InspectRequest survey = *request;
	List *replies;
	List *present = NIL;

	survey.kind = kind;
	survey.has_is_survey = survey.is_survey = true;
	replies =
		inspect_each(roster, roster->workers, &survey.base, &drill__inspect_reply__descriptor);
	survey_require_presence(replies);
	for_each_item (Drill__InspectReply, reply, replies)
		if (!reply->has_absence)
			present = lappend(present, reply);
	return present;
}

static void
check_shared(Roster *roster, const Inquiry *inquiry)
{
	Survey survey = {.placement = inquiry->placement, .scan = inquiry->request->scan};

	survey_run(roster, list_make1(&survey), NULL);
}

/* The scan will compare the workers, unless this fails first for want of a folder. */
static Drill__InspectReply *
estimate_shared(Roster *roster, const Inquiry *inquiry)
{
	Drill__InspectRequest survey = *inquiry->request;
	Drill__InspectReply *reply;

	survey.has_is_survey = survey.is_survey = true;
	reply = ask_first(roster, &survey);
	if (!reply->has_absence)
		return reply;
	check_shared(roster, inquiry);
	return ask_first(roster, inquiry->request);
}

static Drill__InspectReply *
estimate_local(Roster *roster, const Inquiry *inquiry)
{
	double up = list_length(roster->workers);
	double members = up + list_length(roster->missing);

	return unite_estimates(ask_all(roster, inquiry->request, INSPECT(ESTIMATE)),
						   Min(inquiry->placement.copies, members) * up / members);
}

static Drill__InspectReply *
infer_local(Roster *roster, const Inquiry *inquiry)
{
	List *parts = ask_all(roster, inquiry->request, INSPECT(FIND_FIELDS));
	Drill__InspectRequest uniting = *inquiry->request;

	uniting.kind = INSPECT(UNITE_FIELDS);
	uniting.parts = palloc(list_length(parts) * sizeof(Drill__InspectReply *));
	for_each_item (Drill__InspectReply, part, parts)
		uniting.parts[uniting.n_parts++] = part;
	return ask_first(roster, &uniting);
}

static Drill__InspectReply *
answer(Roster *roster, const Inquiry *inquiry)
{
	const Drill__InspectRequest *request = inquiry->request;
	bool is_local = placement_is_local(inquiry->placement);

	/* Here too, so that a table on missing workers alone is not said to have no files. */
	if (is_local)
		survey_require_members(roster, inquiry->placement, request->scan);
	if (list_length(roster->workers) == 1 || inquiry->placement.kind == PLACEMENT_STORE)
		return ask_first(roster, request);

	/* If a shared table is on some workers only, inferring its columns says so. */
	if (request->kind == INSPECT(LIST_TABLES))
		return unite_tables(ask_all(roster, request, request->kind));
	if (request->kind == INSPECT(ESTIMATE))
		return is_local ? estimate_local(roster, inquiry) : estimate_shared(roster, inquiry);
	if (is_local)
		return infer_local(roster, inquiry);
	check_shared(roster, inquiry);
	return ask_first(roster, request);
}

static void
attempt_inquiry(Roster *roster, void *argument)
{
	Inquiry *inquiry = argument;

	inquiry->reply = answer(roster, inquiry);
}

Drill__InspectReply *
placement_inspect(const FileSource *source, const Drill__InspectRequest *request)
{
	Inquiry inquiry = {placement_of(source->options), request, NULL};

	attempt_run(cluster_get(source->server, source->user), attempt_inquiry, &inquiry);
	return inquiry.reply;
}

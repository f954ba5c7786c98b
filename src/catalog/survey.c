/*
 * survey.c
 *		Finds a table's files on the workers, and makes sure that none is overlooked.
 *
 * Of a shared table, one worker sends the list and the others only a digest of
 * theirs.  Of a local one, all send their lists.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "catalog/agreement.h"
#include "catalog/file_index.h"
#include "catalog/file_list.h"
#include "catalog/survey.h"
#include "cluster/failure.h"
#include "cluster/inspect.h"
#include "plan/each.h"

/* So many files are on their way into the CPU's cache while one is added to the index. */
#define FILES_AHEAD 8

/* Requests to send at once. */
typedef struct Canvass
{
	List *members;
	List *requests;
} Canvass;

static _Noreturn void
raise_missing(const Roster *roster, const Drill__Scan *scan, const char *hint)
{
	StringInfo names = makeStringInfo();

	for_each_item (const Member, member, roster->missing)
		appendStringInfo(names, "%s%s", member_index > 0 ? ", " : "", member->address->name);
	ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
			errmsg_plural("could not read all files of \"%s\" without worker %s",
						  "could not read all files of \"%s\" without workers %s",
						  list_length(roster->missing), source_text(scan->path), names->data),
			errdetail("%s", roster_describe_missing(roster)), errhint("%s", hint));
}

void
survey_require_members(Roster *roster, Placement placement, const Drill__Scan *scan)
{
	cluster_pin_members(roster->cluster);
	if (roster_missing_count(roster) < placement.copies)
		return;
	roster_insist(roster);
	raise_missing(roster, scan,
				  "With placement 'local', files may be on those workers alone. Start them, or if "
				  "they are gone for good, call drill.remove_worker, or take them out of the "
				  "option \"workers\".");
}

void
survey_require_presence(List *replies)
{
	for_each_item (const Drill__InspectReply, reply, replies)
		if (!reply->has_absence)
			return;
	ereport(
		ERROR, errcode(ERRCODE_UNDEFINED_FILE),
		errmsg_internal("%s", failure_text(((Drill__InspectReply *) linitial(replies))->absence)));
}

static bool
asks_all(const Roster *roster, const Survey *survey)
{
	return placement_is_local(survey->placement) ||
		   (survey->placement.kind == PLACEMENT_SHARED && list_length(roster->workers) > 1);
}

static Drill__InspectRequest *
request_create(const Roster *roster, const Survey *survey, Drill__InspectKind kind,
			   const Drill__Environment *environment)
{
	Drill__InspectRequest *request = palloc(sizeof *request);

	drill__inspect_request__init(request);
	request->kind = kind;
	request->scan = (Drill__Scan *) survey->scan;
	request->environment = (Drill__Environment *) environment;
	request->has_is_survey = request->is_survey = asks_all(roster, survey);
	request->has_is_compared = request->is_compared =
		request->is_survey && survey->placement.kind != PLACEMENT_LOCAL;
	request->has_range_bytes = true;
	request->range_bytes = survey->range_bytes;
	return request;
}

/* Returns how many workers it asks. */
static int
canvass_add(Canvass *canvass, const Roster *roster, const Survey *survey,
			const Drill__Environment *environment)
{
	Drill__InspectRequest *list =
		request_create(roster, survey, DRILL__INSPECT_KIND__LIST_FILES, environment);
	Drill__InspectRequest *digest =
		request_create(roster, survey, DRILL__INSPECT_KIND__DIGEST_FILES, environment);
	int count = 0;

	for_each_item (Member, member, roster->workers)
	{
		bool lists = placement_is_local(survey->placement) ||
					 (survey->range_bytes > 0 && member->position == survey->lister);

		if (!lists && !asks_all(roster, survey))
			continue;
		canvass->members = lappend(canvass->members, member);
		canvass->requests = lappend(canvass->requests, lists ? list : digest);
		count++;
	}
	return count;
}

static const Drill__FileList *
files_of(const Survey *survey, const Drill__InspectReply *reply)
{
	static const Drill__FileList none = DRILL__FILE_LIST__INIT;

	if (!reply->files && !reply->has_absence)
		ereport(
			ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
			errmsg("a worker did not list the files of \"%s\"", source_text(survey->scan->path)));
	return reply->has_absence ? &none : reply->files;
}

static void
take_list(Survey *survey, const Drill__InspectReply *reply)
{
	survey->count = file_list_range_count(files_of(survey, reply));
	survey->ranges = file_ranges_alloc(survey->count);
	file_list_expand(files_of(survey, reply), survey->ranges);
}

static void
take_shared(Survey *survey, const Roster *roster, List *replies)
{
	for_each_item (const Member, member, roster->workers)
		if (member->position == survey->lister && survey->range_bytes > 0)
			take_list(survey, list_nth(replies, member_index));
}

static void
add_holder(Survey *survey, const Roster *roster, Drill__FileRange *file,
		   const Drill__FileRange *copy, const Member *holder)
{
	if (!files_are_alike(file, copy))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("workers hold different copies of a file of \"%s\"",
					   source_text(survey->scan->path)),
				errdetail("%s", files_describe_difference(
									list_nth(roster->cluster->workers, (int) file->holders[0]),
									file, holder->address, copy)),
				errhint("With the option replicas, a path is the same file on every worker. "
						"Without it, placement 'local' reads each as a file of its own."));

	/* The array doubles whenever it is full. */
	if ((file->n_holders & (file->n_holders - 1)) == 0)
		file->holders = memcpy(palloc(2 * file->n_holders * sizeof(uint32)), file->holders,
							   file->n_holders * sizeof(uint32));
	file->holders[file->n_holders++] = holder->position;
}

/* With an index, a file that an earlier worker listed keeps that one's ranges. */
static void
add_own_files(Survey *survey, const Roster *roster, const Member *member,
			  const Drill__FileList *files, FileIndex *index)
{
	uint32 *only_holder = palloc(sizeof *only_holder);
	Drill__FileRange *listed = survey->ranges + survey->count;
	size_t count = file_list_range_count(files);
	Drill__FileRange *earlier = NULL;

	*only_holder = member->position;
	file_list_expand(files, listed);
	for (size_t i = 0; i < count; i++)
	{
		Drill__FileRange *range = &survey->ranges[survey->count];

		if (index && i + FILES_AHEAD < count)
			file_index_expect(index, &listed[i + FILES_AHEAD]);
		*range = listed[i];
		if (index && range->start == 0 && (earlier = file_index_add(index, range)))
			add_holder(survey, roster, earlier, range, member);
		if (earlier)
			continue;
		range->holders = only_holder;
		range->n_holders = 1;
		survey->count++;
	}
}

/* A file with too few copies shows that "replicas" cannot vouch for the missing workers. */
static void
require_copies(const Survey *survey, Roster *roster, const Drill__FileRange *file)
{
	int missing = list_length(roster->missing);

	if (missing == 0 || (int) file->n_holders + missing >= survey->placement.copies ||
		(int) file->n_holders == list_length(roster->workers))
		return;
	roster_insist(roster);
	raise_missing(roster, survey->scan,
				  "Some files have fewer copies than the option replicas says, so others may be "
				  "on those workers alone.");
}

static void
take_local(Survey *survey, Roster *roster, List *replies)
{
	FileIndex *index = NULL;
	size_t most = 0;

	for_each_item (const Drill__InspectReply, reply, replies)
		most += file_list_range_count(files_of(survey, reply));
	survey->ranges = file_ranges_alloc(most);
	if (survey->placement.kind == PLACEMENT_REPLICATED)
		index = file_index_make(most / survey->placement.copies);
	for_each_item (const Member, member, roster->workers)
	{
		CHECK_FOR_INTERRUPTS();
		add_own_files(survey, roster, member, files_of(survey, list_nth(replies, member_index)),
					  index);
	}

	for (size_t i = 0; i < survey->count; i++)
	{
		Drill__FileRange *range = &survey->ranges[i];

		if (range->start == 0 || i == 0)
			require_copies(survey, roster, range);
		else
		{
			range->holders = survey->ranges[i - 1].holders;
			range->n_holders = survey->ranges[i - 1].n_holders;
		}
	}
}

static void
take_replies(Survey *survey, Roster *roster, List *replies, const Drill__Environment *environment)
{
	survey->newest = palloc0(list_length(roster->cluster->workers) * sizeof(int64));
	if (!asks_all(roster, survey))
	{
		if (replies != NIL)
			take_list(survey, linitial(replies));
		return;
	}
	if (!placement_is_local(survey->placement) && !agreement_is_plain(replies))
		replies = agreement_require(
			roster, request_create(roster, survey, DRILL__INSPECT_KIND__LIST_FILES, environment));
	survey_require_presence(replies);

	for_each_item (const Member, member, roster->workers)
		survey->newest[member->position] =
			files_of(survey, list_nth(replies, member_index))->newest;
	if (placement_is_local(survey->placement))
		take_local(survey, roster, replies);
	else
		take_shared(survey, roster, replies);
}

void
survey_run(Roster *roster, List *surveys, const Drill__Environment *environment)
{
	Canvass canvass = {NIL, NIL};
	List *counts = NIL;
	List *replies;
	int taken = 0;

	for_each_item (const Survey, survey, surveys)
	{
		if (placement_is_local(survey->placement))
			survey_require_members(roster, survey->placement, survey->scan);
		counts = lappend_int(counts, canvass_add(&canvass, roster, survey, environment));
	}
	replies =
		inspect_many(roster, canvass.members, canvass.requests, &drill__inspect_reply__descriptor);

	for_each_item (Survey, survey, surveys)
	{
		List *own = NIL;

		while (list_length(own) < list_nth_int(counts, survey_index))
			own = lappend(own, list_nth(replies, taken++));
		take_replies(survey, roster, own, environment);
	}
}

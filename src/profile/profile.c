/*
 * profile.c
 *		A stored query, unpacked and summed up for the views and the page.
 */
#include "postgres.h"

#include <math.h>

#include "mb/pg_wchar.h"
#include "utils/timestamp.h"

#include "plan/each.h"
#include "plan/unpack.h"
#include "profile/profile.h"

#define BACKEND "backend"

/* Scans' progress, each weighted by the rows of its table. */
typedef struct Advance
{
	double done;
	double all;
} Advance;

/* Another database's text may have no equivalent here, and must not fail the whole view. */
static char *
readable(char *text, const QueryHeader *header)
{
	if (text && header->encoding != GetDatabaseEncoding())
		for (char *at = text; *at; at++)
			if (IS_HIGHBIT_SET(*at))
				*at = '?';
	return text;
}

static void
sum_add(OperatorTotal *sum, const OperatorTotal *part)
{
	sum->rows += part->rows;
	sum->nanoseconds += part->nanoseconds;
	sum->peak_memory = Max(sum->peak_memory, part->peak_memory);
	for_each_item (MetricTotal, metric, part->metrics)
		total_add_metric(sum, metric->name, metric->value);
}

static void
minor_add_status(MinorProfile *minor, const MajorProfile *major, Advance *advance)
{
	const Drill__FragmentStatus *status = minor->status;

	for (size_t i = 0; i < status->n_operators; i++)
	{
		const Drill__OperatorProfile *figures = status->operators[i];
		const Drill__RecordedOperator *described = major->described[figures->id];
		bool is_over = status->state != DRILL__FRAGMENT_STATE__RUNNING;

		total_add(&minor->operators[figures->id], figures);
		if (described->has_table_rows)
			advance->done +=
				(described->table_rows + 1) * (is_over ? 1 : fmin(figures->progress, 1));
	}
}

static MinorProfile *
minor_create(const MajorProfile *major, const Drill__RecordedMajor *recorded, int number,
			 const QueryHeader *header, Advance *query)
{
	MinorProfile *minor = palloc0(sizeof *minor);
	Advance own = {0};

	minor->major = major->number;
	minor->number = number;
	minor->operators = palloc0(major->operator_count * sizeof(OperatorTotal));
	minor->worker =
		major->in_backend ? BACKEND : readable(recorded->minors[number]->worker, header);
	if (major->in_backend)
	{
		minor->operators[1].rows = recorded->rows;
		if (major->number > 0)
			total_add_metric(&minor->operators[0], METRIC_BYTES_SENT, recorded->bytes);
	}
	else if (recorded->minors[number]->status.len > 0)
	{
		ProtobufCBinaryData packed = recorded->minors[number]->status;

		minor->status =
			unpack_message(&drill__fragment_status__descriptor, packed.data, packed.len);
		minor_add_status(minor, major, &own);
	}

	/* A sender has no output of its own to count. */
	minor->operators[0].rows = minor->operators[1].rows;
	for (int i = 0; i < major->operator_count; i++)
	{
		sum_add(&minor->sum, &minor->operators[i]);
		if (major->described[i]->has_table_rows)
			own.all += major->described[i]->table_rows + 1;
	}
	minor->sum.rows = minor->operators[0].rows;
	minor->sum.peak_memory = minor->status ? minor->status->peak_memory : 0;
	minor->progress = own.all > 0 ? own.done / own.all : -1;
	query->done += own.done / (double) Max(recorded->n_minors, 1);
	query->all += own.all / (double) Max(recorded->n_minors, 1);
	return minor;
}

static MajorProfile *
major_create(const Drill__RecordedMajor *recorded, int number, const QueryHeader *header,
			 Advance *query)
{
	MajorProfile *major = palloc0(sizeof *major);

	major->number = number;
	major->in_backend = recorded->n_minors == 0;
	major->described = recorded->operators;
	major->operator_count = (int) recorded->n_operators;
	major->operators = palloc0(major->operator_count * sizeof(OperatorTotal));
	for (int i = 0; i < major->operator_count; i++)
	{
		readable(major->described[i]->details, header);
		readable(major->described[i]->table, header);
	}

	for (int position = 0; position < Max((int) recorded->n_minors, 1); position++)
	{
		MinorProfile *minor = minor_create(major, recorded, position, header, query);

		for (int i = 0; i < major->operator_count; i++)
			sum_add(&major->operators[i], &minor->operators[i]);
		sum_add(&major->sum, &minor->sum);
		major->minors = lappend(major->minors, minor);
	}
	return major;
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

static List *
list_workers(const List *majors)
{
	List *all = NIL;
	List *distinct = NIL;

	for_each_item (MajorProfile, major, majors)
		for_each_item (MinorProfile, minor, major->in_backend ? NIL : major->minors)
			all = lappend(all, (char *) minor->worker);
	list_sort(all, compare_names);
	for_each_item (char, name, all)
		if (distinct == NIL || strcmp(llast(distinct), name) != 0)
			distinct = lappend(distinct, name);
	return distinct;
}

Profile *
profile_unpack(const StoredQuery *stored)
{
	const QueryHeader *header = &stored->header;
	Drill__RecordedQuery *recorded =
		unpack_message(&drill__recorded_query__descriptor, stored->body, stored->size);
	Profile *profile = palloc0(sizeof *profile);
	Advance advance = {0};

	profile->header = *header;
	profile->statement = readable(recorded->statement, header);
	profile->error = readable(recorded->error, header);
	profile->microseconds =
		(header->ended ? header->ended : GetCurrentTimestamp()) - header->started;
	for (size_t i = 0; i < recorded->n_majors; i++)
	{
		MajorProfile *major = major_create(recorded->majors[i], (int) i, header, &advance);

		sum_add(&profile->sum, &major->sum);
		profile->majors = lappend(profile->majors, major);
	}
	profile->sum.rows = recorded->majors[0]->rows;
	profile->workers = list_workers(profile->majors);
	profile->progress = header->state == QUERY_COMPLETED ? 1 : advance.done / fmax(advance.all, 1);
	return profile;
}

const char *
profile_state_name(const Profile *profile)
{
	static const char *const names[] = {
		[QUERY_QUEUED] = "queued", [QUERY_RUNNING] = "running",		[QUERY_COMPLETED] = "completed",
		[QUERY_FAILED] = "failed", [QUERY_CANCELLED] = "cancelled",
	};

	return names[profile->header.state];
}

const char *
profile_minor_state_name(const Profile *profile, const MinorProfile *minor)
{
	const MajorProfile *major = list_nth(profile->majors, minor->major);

	if (minor->status ? minor->status->state == DRILL__FRAGMENT_STATE__FINISHED
					  : major->in_backend && profile->header.state == QUERY_COMPLETED)
		return "finished";
	if (profile->header.ended ||
		(minor->status && minor->status->state == DRILL__FRAGMENT_STATE__STOPPED))
		return "stopped";
	return minor->status ? "running" : profile_state_name(profile);
}

int64
profile_minor_start_microseconds(const Profile *profile, const MinorProfile *minor)
{
	return profile->header.dispatched - profile->header.started +
		   (int64) (minor->status->started / 1000);
}

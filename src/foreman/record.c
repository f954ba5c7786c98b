/*
 * record.c
 *		Keeps a plan's entry in the history up to date while it runs.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "foreman/record.h"
#include "plan/describe.h"
#include "plan/each.h"
#include "profile/history.h"

#define STATEMENT_MOST_BYTES 16384
#define TEXT_MOST_BYTES 500
#define PROGRESS_MICROSECONDS 100000

struct QueryRecord
{
	QueryPlan *plan;
	MemoryContext context; /* the plan's */
	MemoryContext attempt; /* holds the minor fragments */
	MemoryContextCallback callback;

	HistoryEntry entry;
	QueryHeader header;
	Drill__RecordedQuery body;
	TimestampTz published;
	bool is_publishing;
	bool has_attempt; /* in this run */
};

static char *
clipped(const char *text, int most_bytes)
{
	int length = (int) strnlen(text, most_bytes + 1);

	if (length <= most_bytes)
		return pstrdup(text);
	return psprintf("%s...", pnstrdup(text, pg_mbcliplen(text, length, most_bytes)));
}

/*
 * PostgreSQL does not always tell which statement of a string is running, and
 * another in it may give a user mapping its secret, or a role its password.
 */
static char *
statement_to_keep(const char *statement)
{
	const char *end = strchr(statement, ';');

	if (end && end[1 + strspn(end + 1, " \t\r\n")] &&
		(strcasestr(statement, "mapping") || strcasestr(statement, "password")))
		return "(not kept: one of several statements, which may hold a secret)";
	return clipped(statement, STATEMENT_MOST_BYTES);
}

static Drill__RecordedOperator *
operator_create(const char *name, const Rel *rel)
{
	Drill__RecordedOperator *described = palloc(sizeof *described);

	drill__recorded_operator__init(described);
	described->name = (char *) name;
	described->details = "";
	described->estimated_rows = rel->estimated_rows;
	return described;
}

static Drill__RecordedOperator *
operator_of_rel(const Rel *rel)
{
	Drill__RecordedOperator *described = operator_create(rel_name(rel), rel);

	described->details = clipped(rel_details(rel), TEXT_MOST_BYTES);
	described->has_sending_major = rel->kind == REL_EXCHANGE;
	described->sending_major = rel->sending_major;
	described->has_table_rows = rel->kind == REL_SCAN;
	described->table_rows = rel->scan.table_rows;
	if (rel->kind == REL_SCAN && !rel->scan.files)
		described->table = get_rel_name(rel->scan.relation);
	return described;
}

static void
describe_operators(const MajorFragment *fragment, Drill__RecordedMajor *major)
{
	major->operators = palloc((list_length(fragment->operators) + 1) * sizeof(void *));
	major->operators[0] = operator_create(fragment_sender_name(fragment), fragment->top);
	for_each_item (Rel, rel, fragment->operators)
		major->operators[rel_index + 1] = operator_of_rel(rel);
	major->n_operators = list_length(fragment->operators) + 1;
}

static void
publish(QueryRecord *record)
{
	MemoryContext caller = MemoryContextSwitchTo(record->context);

	record->is_publishing = true;
	if (!record->body.statement)
		record->body.statement = statement_to_keep(record->plan->statement);
	for_each_item (MajorFragment, fragment, record->plan->fragments)
	{
		Drill__RecordedMajor *major = record->body.majors[fragment->number];

		if (major->n_operators == 0)
			describe_operators(fragment, major);
		major->rows = fragment->backend_rows;
		major->bytes = fragment->backend_bytes;
	}
	history_put(&record->entry, &record->header, &record->body);
	record->published = GetCurrentTimestamp();
	record->is_publishing = false;
	MemoryContextSwitchTo(caller);
}

static void
retire(void *record)
{
	history_retire(&((QueryRecord *) record)->entry);
}

static QueryRecord *
record_create(QueryPlan *plan)
{
	MemoryContext context = GetMemoryChunkContext(plan);
	MemoryContext caller = MemoryContextSwitchTo(context);
	QueryRecord *record = palloc0(sizeof *record);

	record->plan = plan;
	record->context = context;
	record->attempt = AllocSetContextCreate(context, "drill record", ALLOCSET_SMALL_SIZES);
	record->header = (QueryHeader){.role = GetUserId(),
								   .database = MyDatabaseId,
								   .encoding = GetDatabaseEncoding(),
								   .pid = MyProcPid};

	drill__recorded_query__init(&record->body);
	record->body.n_majors = list_length(plan->fragments);
	record->body.majors = palloc(record->body.n_majors * sizeof(void *));
	for (size_t i = 0; i < record->body.n_majors; i++)
		drill__recorded_major__init(record->body.majors[i] = palloc(sizeof(Drill__RecordedMajor)));

	record->callback = (MemoryContextCallback){.func = retire, .arg = record};
	MemoryContextRegisterResetCallback(context, &record->callback);
	MemoryContextSwitchTo(caller);
	return record;
}

QueryRecord *
record_begin(QueryPlan *plan)
{
	QueryRecord *record = plan->record ? plan->record : record_create(plan);

	plan->record = record;
	record->header.runs++;
	record->header.started = GetCurrentTimestamp();
	record->header.ended = 0;
	record->body.error = NULL;
	record->has_attempt = false;
	return record;
}

static void
list_minors(const QueryPlan *plan, const MajorFragment *fragment, Drill__RecordedMajor *major)
{
	major->n_minors = 0;
	major->minors = palloc(fragment->width * sizeof(void *));
	for (int i = 0; i < fragment->width && !fragment->in_backend; i++)
	{
		const WorkerAddress *worker = list_nth(plan->cluster->workers, fragment->workers[i]);
		Drill__RecordedMinor *minor = palloc(sizeof *minor);

		drill__recorded_minor__init(minor);
		minor->worker = (char *) worker->name;
		major->minors[major->n_minors++] = minor;
	}
}

void
record_attempt(QueryRecord *record, int retries, uint64 worker_query_id)
{
	MemoryContext caller = MemoryContextSwitchTo(record->attempt);

	for (size_t i = 0; i < record->body.n_majors; i++)
		record->body.majors[i]->n_minors = 0;
	MemoryContextReset(record->attempt);
	for_each_item (MajorFragment, fragment, record->plan->fragments)
	{
		list_minors(record->plan, fragment, record->body.majors[fragment->number]);
		fragment->backend_rows = fragment->backend_bytes = 0;
	}
	MemoryContextSwitchTo(caller);
	record->has_attempt = true;
	record->header.state = QUERY_RUNNING;
	record->header.retries = retries;
	record->header.worker_query_id = worker_query_id;
}

void
record_dispatched(QueryRecord *record)
{
	record->header.dispatched = GetCurrentTimestamp();
	publish(record);
}

void
record_queued(bool is_queued, void *argument)
{
	QueryRecord *record = argument;

	if (record->header.ended)
		return;
	record->header.state = is_queued ? QUERY_QUEUED : QUERY_RUNNING;
	record_dispatched(record);
}

bool
record_status(QueryRecord *record, const Drill__FragmentStatus *status)
{
	const Drill__FragmentHandle *handle = status->handle;
	const MajorFragment *fragment;
	ProtobufCBinaryData *packed;

	if (handle->major >= record->body.n_majors ||
		handle->minor >= record->body.majors[handle->major]->n_minors)
		return false;
	fragment = list_nth(record->plan->fragments, (int) handle->major);
	for (size_t i = 0; i < status->n_operators; i++)
		if (status->operators[i]->id > (uint32) list_length(fragment->operators))
			return false;

	packed = &record->body.majors[handle->major]->minors[handle->minor]->status;
	if (packed->data)
		pfree(packed->data);
	*packed = (ProtobufCBinaryData){0};
	packed->data =
		MemoryContextAlloc(record->attempt, drill__fragment_status__get_packed_size(status));
	packed->len = drill__fragment_status__pack(status, packed->data);
	return true;
}

void
record_progress(QueryRecord *record)
{
	if (!record->header.ended && GetCurrentTimestamp() - record->published >= PROGRESS_MICROSECONDS)
		publish(record);
}

const Drill__RecordedMajor *
record_major(const QueryRecord *record, int number)
{
	return record->body.majors[number];
}

int64
record_milliseconds(const QueryRecord *record)
{
	return (GetCurrentTimestamp() - record->header.started) / 1000;
}

static void
end_run(QueryRecord *record, QueryState state)
{
	record->header.state = state;
	record->header.ended = GetCurrentTimestamp();
	publish(record);
}

void
record_complete(QueryRecord *record)
{
	end_run(record, QUERY_COMPLETED);
}

void
record_failure(QueryRecord *record)
{
	MemoryContext caller;
	const ErrorData *error;

	/* It would only fail again. */
	if (record->is_publishing)
		return;
	caller = MemoryContextSwitchTo(record->context);
	error = CopyErrorData();

	/* One that was never sent shows its fragments where they were to run. */
	if (!record->has_attempt)
		record_attempt(record, 0, 0);
	record->body.error = clipped(error->message, TEXT_MOST_BYTES);
	end_run(record, error->sqlerrcode == ERRCODE_QUERY_CANCELED ? QUERY_CANCELLED : QUERY_FAILED);
	MemoryContextSwitchTo(caller);
}

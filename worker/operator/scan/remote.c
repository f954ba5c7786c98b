/*
 * remote.c
 *		The scan of a table in another PostgreSQL database.
 *
 * The feed starts when a lane first asks for rows, by when the joins above
 * know their keys.  Each chunk is a window, which passes the sieve as a file's does.
 */
#include "operator/scan/remote.h"

#include "format/postgres/deparse.h"
#include "format/postgres/ranges.h"
#include "format/postgres/reader.h"
#include "format/postgres/session.h"
#include "format/postgres/sql.h"
#include "operator/exchange/switchboard.h"
#include "operator/runtime_filter.h"

typedef struct LANE_ALIGNED RemoteLane
{
	Memory *memory;
	Window window;
	CopyChunk *chunk;
	Vector *output;
} RemoteLane;

typedef struct RemoteScan
{
	const Table *table;
	Sieve *sieve;
	Arena arena;
	Deparser deparser;
	RemoteQuery query; /* without the runtime filters */
	RemoteLane *lanes;

	atomic_bool is_starting;
	Feed *_Atomic feed;
} RemoteScan;

static void
wake(void *self)
{
	fragment_wake(((Operator *) self)->fragment);
}

static void
count(void *self, const char *name, uint64_t amount)
{
	operator_count(self, name, amount);
}

static void
advance(void *self, double share)
{
	operator_advance(self, share);
}

static const char *
add_runtime_filters(Operator *self, const char *filter)
{
	RemoteScan *scan = self->state;
	const Drill__Scan *message = scan->table->message;

	for (size_t i = 0; i < message->n_runtime_filters; i++)
	{
		const Drill__FilterTarget *target = message->runtime_filters[i];
		RuntimeFilter *published = *fragment_runtime_filter(self->fragment, target->filter);
		ColumnBound bound = {.column = target->column};

		if (!published)
			continue;
		runtime_filter_bound(published, scan->table->types[target->column], &scan->arena, &bound);
		filter = deparse_both(&scan->arena, filter, deparse_bound(&scan->deparser, &bound));
	}
	return filter;
}

static bool
start_feed(Operator *self, Error *err)
{
	RemoteScan *scan = self->state;
	FeedSetup setup = {.scan = scan->table->message,
					   .query = scan->query,
					   .memory = self->memory,
					   .wake = wake,
					   .count = count,
					   .advance = advance,
					   .argument = self};
	Feed *feed;

	if (!scan->query.database->withholds_keys)
		setup.query.filter = add_runtime_filters(self, scan->query.filter);
	TRY(feed_start(&setup, &feed, err));
	scan->feed = feed;
	wake(self);
	return true;
}

static Progress
remote_next(Operator *self, int lane_number, Batch *out, Error *err)
{
	RemoteScan *scan = self->state;
	RemoteLane *lane = &scan->lanes[lane_number];
	Window *window = &lane->window;
	const uint32_t *output = scan->table->message->output;
	bool is_done;

	*out = (Batch){0, lane->output};
	if (!scan->feed && atomic_exchange(&scan->is_starting, true))
		return PROGRESS_WAIT;
	TRY(scan->feed || start_feed(self, err));

	memory_free(lane->chunk);
	TRY(feed_take(scan->feed, &lane->chunk, &is_done, err));
	if (!lane->chunk && is_done)
		memory_destroy(lane->memory);
	if (!lane->chunk)
		return is_done ? PROGRESS_DONE : PROGRESS_WAIT;

	postgres_reader_load(window->reader, lane->chunk);
	TRY(window_advance(window, err) && sieve_apply(scan->sieve, lane_number, window, err));
	TRY(window->rows == 0 || window_fetch(window, output, self->width, err));
	for (uint32_t i = 0; i < self->width; i++)
		lane->output[i] = window->columns[output[i]];
	out->rows = window->rows;
	return PROGRESS_MORE;
}

static bool
plan_query(RemoteScan *scan, const Exchanges *exchanges, Error *err)
{
	const Table *table = scan->table;
	const Drill__Scan *message = table->message;
	const Drill__Database *database = message->database;
	const char **columns = ARENA_NEW(&scan->arena, const char *, table->width);
	RemoteBinding *bindings;

	if (database->n_tables != 1 || !database->snapshot || database->range_blocks == 0)
		return error_bad_plan(err, "an incomplete scan of another database");
	TRY(binding_resolve(message, table->types, &scan->arena, &bindings, err));
	for (uint32_t i = 0; i < table->width; i++)
		columns[i] = bindings[i].sql;
	scan->deparser =
		(Deparser){bindings, table->request.environment, database->snapshot->is_utf8, &scan->arena};
	scan->query = (RemoteQuery){
		database, sql_join(&scan->arena, columns, table->width, ", "),
		deparse_conditions(&scan->deparser, message->conditions, message->n_conditions),
		exchanges_handle(exchanges)->minor, exchanges_width(exchanges)};
	return true;
}

bool
remote_scan_create(Operator *self, const Table *table, Sieve *sieve, Error *err)
{
	RemoteScan *scan = self->state = MEMORY_NEW(self->memory, RemoteScan, 1);
	ScanFile *no_file = MEMORY_NEW(self->memory, ScanFile, 1);

	*scan = (RemoteScan){.table = table, .sieve = sieve, .arena.memory = self->memory};
	TRY(plan_query(scan, fragment_setup(self->fragment)->exchanges, err));
	self->remote_sql = memory_strdup(self->home, ranges_whole_sql(&scan->query, &scan->arena));

	/* Keeps the connections of the fragment's earlier scans open for this one. */
	session_enter_for(table->message->database->session, self->memory);

	no_file->path_values = MEMORY_NEW(self->memory, const Vector *, table->width);
	scan->lanes = MEMORY_NEW(self->memory, RemoteLane, self->lanes);
	for (RemoteLane *lane = scan->lanes; lane < scan->lanes + self->lanes; lane++)
	{
		lane->memory = memory_create(self->memory, "scan", MEMORY_UNLIMITED);
		lane->output = MEMORY_NEW(self->memory, Vector, self->width);
		window_init(&lane->window, table, sieve_step_count(sieve), lane->memory);
		lane->window.file = no_file;
		lane->window.format = &postgres_format;
		lane->window.reader = postgres_reader_create(table->message, scan->deparser.bindings,
													 table->request.environment, lane->memory);
	}
	self->next = remote_next;
	return true;
}

/*
 * scan.c
 *		Reads a table's files, and outputs the rows that pass its conditions.
 *
 * Each lane claims a morsel from the queue and moves through it a window at a
 * time.  The sieve narrows the window, and only then are the other columns read.
 */
#include <stdatomic.h>

#include "base/budget.h"
#include "format/cache/cache.h"
#include "format/reject.h"
#include "operator/runtime_filter.h"
#include "operator/scan/bounds.h"
#include "operator/scan/remote.h"
#include "operator/scan/sieve.h"
#include "operator/scan/supply.h"

/* One call does so many windows, or claims, before it returns an empty batch. */
#define MOST_EMPTY_ROUNDS 8

/* A table's files may be of several formats. */
typedef struct LaneReader
{
	const Format *format;
	const Format *front; /* the same, or what stands in front of it */
	Reader *reader;
	ReadCounts reported;
	struct LaneReader *next;
} LaneReader;

typedef struct LANE_ALIGNED ScanLane
{
	Memory *memory; /* goes when the lane is done, since a union may have thousands of scans */
	Claim claim;
	bool is_reading; /* the claim has windows left */
	bool is_waiting; /* for room to read its claim */
	size_t room;	 /* its part of the scan's */
	Window window;
	Vector *output;
	LaneReader *readers;
	LaneReader *current;
} ScanLane;

typedef struct Scan
{
	Table table;
	MorselQueue *queue;
	Supply *supply;		/* in front of the queue, if the files are across a network */
	ScanLane foresight; /* has the readers that tell the supply what to fetch */
	Sieve *sieve;
	bool uses_cache;
	ColumnBound *bounds; /* those of the conditions */
	size_t bound_count;
	ScanLane *lanes;

	/* For readers that hold much: what they may take together, and have taken. */
	atomic_size_t room_taken;
} Scan;

static LaneReader *
reader_for(Operator *self, ScanLane *lane, const Format *format)
{
	const Scan *scan = self->state;
	LaneReader *entry = lane->readers;

	while (entry && entry->format != format)
		entry = entry->next;
	if (entry)
		return entry;
	entry = MEMORY_NEW(lane->memory, LaneReader, 1);
	entry->format = format;
	if (table_rejects(&scan->table, format))
	{
		entry->front = &reject_format;
		entry->reader = reject_create_reader(format, scan->table.checked_request, lane->memory);
	}
	else if (scan->uses_cache)
	{
		entry->front = &cache_format;
		entry->reader = cache_create_reader(format, &scan->table.request, lane->memory);
	}
	else
	{
		entry->front = format;
		entry->reader = format->create_reader(&scan->table.request, lane->memory);
	}
	entry->next = lane->readers;
	return lane->readers = entry;
}

static void
report_counts(Operator *self, LaneReader *entry)
{
	ReadCounts now = entry->reader->counts;
	ReadCounts before = entry->reported;

	if (now.morsels_skipped > before.morsels_skipped)
		operator_count(self, entry->format->skipped_name,
					   now.morsels_skipped - before.morsels_skipped);
	if (now.morsels_cached > before.morsels_cached)
		operator_count(self, "From Cache", now.morsels_cached - before.morsels_cached);
	if (now.pages_skipped > before.pages_skipped)
		operator_count(self, "Pages Skipped", now.pages_skipped - before.pages_skipped);
	if (now.bytes_read > before.bytes_read)
		operator_count(self, "Bytes Read", now.bytes_read - before.bytes_read);
	entry->reported = now;
}

/* The bounds on the columns that are read from this file, by their positions in the request. */
static ColumnBound *
collect_bounds(Operator *self, const ScanFile *file, Arena *arena, size_t *count)
{
	const Scan *scan = self->state;
	const Drill__Scan *message = scan->table.message;
	ColumnBound *bounds =
		ARENA_NEW(arena, ColumnBound, scan->bound_count + message->n_runtime_filters);

	*count = 0;
	for (size_t i = 0; i < scan->bound_count; i++)
		if (!file->path_values[scan->bounds[i].column])
			bounds[(*count)++] = scan->bounds[i];
	for (size_t i = 0; i < message->n_runtime_filters; i++)
	{
		const Drill__FilterTarget *target = message->runtime_filters[i];
		RuntimeFilter *filter = *fragment_runtime_filter(self->fragment, target->filter);

		if (!filter || file->path_values[target->column])
			continue;
		runtime_filter_bound(filter, scan->table.types[target->column], arena, &bounds[*count]);
		bounds[(*count)++].column = target->column;
	}
	for (size_t i = 0; i < *count; i++)
		bounds[i].column = scan->table.request_columns[bounds[i].column];
	return bounds;
}

static bool
foresee_claim(Operator *self, const Claim *claim, Buffer *ranges, Error *err)
{
	ScanLane *lane = &((Scan *) self->state)->foresight;
	LaneReader *entry = reader_for(self, lane, claim->file->format);
	const ColumnBound *bounds;
	size_t bound_count;

	arena_reset(&lane->window.arena);
	bounds = collect_bounds(self, claim->file, &lane->window.arena, &bound_count);
	return format_foresee(entry->front, entry->reader, claim->file->source, claim->morsel, bounds,
						  bound_count, ranges, err);
}

static Progress
claim_next(Scan *scan, int lane_number, Error *err)
{
	Claim *claim = &scan->lanes[lane_number].claim;

	if (scan->supply)
		return supply_next(scan->supply, lane_number, claim, err);
	return queue_next(scan->queue, claim, err);
}

static bool
start_morsel(Operator *self, ScanLane *lane, Error *err)
{
	const ScanFile *file = lane->claim.file;
	LaneReader *entry = lane->current = reader_for(self, lane, file->format);
	const ColumnBound *bounds;
	size_t bound_count;

	lane->window.file = file;
	lane->window.format = entry->front;
	lane->window.reader = entry->reader;
	lane->is_reading = true;
	bounds = collect_bounds(self, file, &lane->window.arena, &bound_count);
	TRY(lane->window.format->start(entry->reader, file->source, lane->claim.morsel, bounds,
								   bound_count, err));
	operator_count(self, file->format->morsel_name, 1);
	return true;
}

/* Sets out->rows if any row of the morsel's next window passes. */
static bool
read_window(Operator *self, int lane_number, Batch *out, Error *err)
{
	Scan *scan = self->state;
	ScanLane *lane = &scan->lanes[lane_number];
	Window *window = &lane->window;
	const uint32_t *output = scan->table.message->output;

	TRY(window_advance(window, err));
	if (window->format == &reject_format)
		fragment_collect_rejects(self->fragment, window->reader);
	if (window->rows == 0)
	{
		lane->is_reading = false;
		report_counts(self, lane->current);
		return true;
	}
	TRY(sieve_apply(scan->sieve, lane_number, window, err));
	if (window->rows == 0)
		return true;
	TRY(window_fetch(window, output, self->width, err));
	for (uint32_t i = 0; i < self->width; i++)
		lane->output[i] = window->columns[output[i]];
	out->rows = window->rows;
	return true;
}

/*
 * Where each reader holds much, fewer lanes read.  A reader keeps its buffers,
 * so a lane keeps its room to the end, and only a lane that has none waits.
 */
static bool
take_room(const Operator *self, ScanLane *lane)
{
	Scan *scan = self->state;
	size_t bytes = lane->claim.file->source->reader_bytes;
	size_t taken = scan->room_taken;

	if (bytes <= lane->room)
		return true;
	do
		if (lane->room == 0 && taken > 0 && taken + bytes > budget_buffer_room(self->memory))
			return false;
	while (!atomic_compare_exchange_weak(&scan->room_taken, &taken, taken + bytes - lane->room));
	lane->room = bytes;
	return true;
}

static void
finish_lane(Operator *self, ScanLane *lane)
{
	Scan *scan = self->state;

	memory_destroy(lane->memory);
	lane->memory = NULL;
	if (lane->room > 0)
	{
		scan->room_taken -= lane->room;
		fragment_wake(self->fragment);
	}
}

static Progress
scan_next(Operator *self, int lane_number, Batch *out, Error *err)
{
	Scan *scan = self->state;
	ScanLane *lane = &scan->lanes[lane_number];

	*out = (Batch){0, lane->output};
	for (int round = 0; round < MOST_EMPTY_ROUNDS && out->rows == 0; round++)
	{
		if (!lane->is_reading)
		{
			Progress progress =
				lane->is_waiting ? PROGRESS_MORE : claim_next(scan, lane_number, err);

			if (progress == PROGRESS_DONE)
				finish_lane(self, lane);
			if (progress != PROGRESS_MORE)
				return progress;
			if (!lane->claim.file)
				continue;
			lane->is_waiting = !take_room(self, lane);
			if (lane->is_waiting)
				return PROGRESS_WAIT;
			TRY(start_morsel(self, lane, err));
		}
		TRY(read_window(self, lane_number, out, err));
	}
	return PROGRESS_MORE;
}

static bool
check_message(Operator *self, const Table *table, Error *err)
{
	const Drill__Scan *message = table->message;

	TRY(operator_check_columns(message->output, message->n_output, table->width, err));
	if (message->n_output != self->width)
		return error_bad_plan(err, "a scan has the wrong number of columns");
	for (uint32_t i = 0; i < self->width; i++)
		if (!type_equal(self->types[i], table->types[message->output[i]]))
			return error_bad_plan(err, "a scan's column has the wrong type");
	for (size_t i = 0; i < message->n_runtime_filters; i++)
	{
		TRY(operator_check_columns(&message->runtime_filters[i]->column, 1, table->width, err));
		if (!fragment_runtime_filter(self->fragment, message->runtime_filters[i]->filter))
			return error_bad_plan(err, "a scan names an unknown runtime filter");
	}
	return true;
}

bool
scan_create(Operator *self, Error *err)
{
	const FragmentSetup *setup = fragment_setup(self->fragment);
	Scan *scan = self->state = MEMORY_NEW(self->memory, Scan, 1);
	Table *table = &scan->table;
	Arena arena = {.memory = self->memory};

	TRY(table_init(table, self->plan->scan, setup->access, setup->environment, self->memory, err));
	TRY(check_message(self, table, err));
	TRY(sieve_create(self, table, &scan->sieve, err));
	if (table->message->database)
		return remote_scan_create(self, table, scan->sieve, err);
	scan->bounds = ARENA_NEW(&arena, ColumnBound, table->width);
	scan->bound_count = bounds_derive(table, &arena, scan->bounds);
	scan->queue = queue_create(self, table);
	scan->foresight.memory = scan->foresight.window.arena.memory = self->memory;
	if (folder_path_is_remote(table->message->path))
		scan->supply = supply_create(self, table, scan->queue, foresee_claim);
	scan->uses_cache = table->message->use_cache && cache_suits(&table->request);

	scan->lanes = MEMORY_NEW(self->memory, ScanLane, self->lanes);
	for (ScanLane *lane = scan->lanes; lane < scan->lanes + self->lanes; lane++)
	{
		lane->memory = memory_create(self->memory, "scan", MEMORY_UNLIMITED);
		window_init(&lane->window, table, sieve_step_count(scan->sieve), lane->memory);
		lane->output = MEMORY_NEW(self->memory, Vector, self->width);
	}
	self->next = scan_next;
	return true;
}

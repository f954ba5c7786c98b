/*
 * queue.c
 *		Hands a scan's morsels to its lanes.
 *
 * Listing and opening happen outside the lock.  A lane that finds nothing to
 * do meanwhile waits, and is woken when that work ends.  The files are those of
 * the scan's backlog, or if it has none, all that its own listing finds.
 */
#include "operator/scan/queue.h"

#include <pthread.h>
#include <string.h>

#include "operator/exchange/backlog.h"
#include "operator/runtime_filter.h"
#include "operator/scan/path_column.h"
#include "operator/scan/prune.h"
#include "vector/vector_kernels.h"

typedef struct OpenFile
{
	ScanFile file;
	Memory *memory;
	Stock stock;
	double morsel_share;   /* of the scan's progress */
	atomic_size_t holders; /* its claims, and the list of stocks */
} OpenFile;

typedef enum Stage
{
	STAGE_NEW,
	STAGE_LOCATING,
	STAGE_READING,
	STAGE_OPENED_ALL
} Stage;

struct MorselQueue
{
	Operator *scan;
	Table *table;
	Backlog *backlog; /* or null */
	Listing listing;  /* if it is null */
	bool from_both_ends;

	pthread_mutex_t own_lock;
	pthread_mutex_t *lock; /* that or the backlog's; guards the rest */
	Stage stage;
	size_t files_taken;
	Stock *stocks;
	double unclaimed_share; /* of the scan's progress */
	int busy_lanes;
	bool has_waiter;
};

MorselQueue *
queue_create(Operator *scan, Table *table)
{
	MorselQueue *queue = MEMORY_NEW(scan->memory, MorselQueue, 1);
	const Exchanges *exchanges = fragment_setup(scan->fragment)->exchanges;

	*queue =
		(MorselQueue){.scan = scan,
					  .table = table,
					  .backlog = exchanges ? exchanges_backlog(exchanges, scan->plan->id) : NULL,
					  .own_lock = PTHREAD_MUTEX_INITIALIZER,
					  .unclaimed_share = 1};
	queue->lock =
		queue->backlog ? backlog_attach(queue->backlog, scan, &queue->stocks) : &queue->own_lock;
	return queue;
}

static bool
check_fragment(const void *fragment, Error *err)
{
	return fragment_check(fragment, err);
}

static bool
greatest_are_wanted(const MorselQueue *queue)
{
	const Drill__Scan *message = queue->table->message;

	for (size_t i = 0; i < message->n_runtime_filters; i++)
	{
		RuntimeFilter *filter =
			*fragment_runtime_filter(queue->scan->fragment, message->runtime_filters[i]->filter);

		if (filter && runtime_filter_favors_greatest(filter))
			return true;
	}
	return false;
}

/*
 * Which of so many files or morsels has this turn.  Rows are often in order,
 * so a top-N that starts at the right end can skip the rest.  Going last,
 * first, last but one and so on finds that end whichever it is.
 */
static size_t
position_in_turn(const MorselQueue *queue, size_t turn, size_t count)
{
	if (!queue->from_both_ends)
		return turn;
	return turn % 2 == 0 ? count - 1 - turn / 2 : turn / 2;
}

static bool
find_files(MorselQueue *queue, Error *err)
{
	PrunedListing found;

	queue->from_both_ends = greatest_are_wanted(queue);
	TRY(table_locate(queue->table, err));
	if (queue->backlog)
		return true;
	TRY(prune_list_files(queue->table, 0, (CancelCheck){check_fragment, queue->scan->fragment},
						 &found, err));
	if (found.folders_skipped > 0)
		operator_count(queue->scan, "Folders Skipped", found.folders_skipped);
	if (found.files_skipped > 0)
		operator_count(queue->scan, "Files Skipped", found.files_skipped);
	queue->listing = found.listing;
	return true;
}

static bool
read_path_values(const Table *table, const char *name, Arena *arena, OpenFile *open, Error *err)
{
	PathParts parts;

	path_split(name, false, arena, &parts);
	open->file.path_values = MEMORY_NEW(open->memory, const Vector *, table->width);
	for (uint32_t column = 0; column < table->width; column++)
	{
		Vector *value;

		if (!path_column_is_known(table, column, &parts))
			continue;
		open->file.path_values[column] = value = ARENA_NEW(arena, Vector, 1);
		TRY(path_column_read(table, column, &parts, arena, value, err));
	}
	return true;
}

static bool
path_passes_filters(const MorselQueue *queue, const ScanFile *file, Arena *arena)
{
	const Drill__Scan *message = queue->table->message;

	for (size_t i = 0; i < message->n_runtime_filters; i++)
	{
		const Drill__FilterTarget *target = message->runtime_filters[i];
		const Vector *value = file->path_values[target->column];
		RuntimeFilter *filter =
			value ? *fragment_runtime_filter(queue->scan->fragment, target->filter) : NULL;
		uint32_t rows[1 + SELECT_SLACK];

		if (filter && runtime_filter_select(filter, value, 1, arena, rows) == 0)
			return false;
	}
	return true;
}

/*
 * Other workers may be reading other ranges of the file, and all must see the
 * same bytes.  One with another time is this machine's copy, unless it is newer
 * than any that was here at the listing.
 */
static bool
check_unchanged(const FileEntry *entry, const Drill__FileRange *range, int64_t newest, Error *err)
{
	if (entry->size != range->size ||
		(entry->modified != range->modified && entry->changed > newest))
		return file_changed(entry->path, err);
	return true;
}

/* The ranges ascend.  The file's last one also takes a morsel that starts past its end. */
static bool
run_includes(const FileRun *run, uint64_t offset)
{
	const Drill__FileRange *range;
	size_t low = 0;

	for (size_t high = run->count; high - low > 1;)
	{
		size_t middle = (low + high) / 2;

		if (run->ranges[middle]->start <= offset)
			low = middle;
		else
			high = middle;
	}
	range = run->ranges[low];
	return offset >= range->start && (offset < range->end || range->end == range->size);
}

/* With no ranges in the run, all of the file's. */
static bool
list_morsels(const FileRun *run, const Source *source, const Morsel **out, size_t *count,
			 Error *err)
{
	if (run->count > 0 && run->ranges[0]->has_morsel)
	{
		for (size_t i = 0; i < run->count; i++)
		{
			if (run->count > source->morsel_count || run->ranges[i]->morsel >= source->morsel_count)
				return file_changed(source->file->entry.path, err);
			out[(*count)++] = &source->morsels[run->ranges[i]->morsel];
		}
		return true;
	}
	for (size_t i = 0; i < source->morsel_count; i++)
		if (run->count == 0 || run_includes(run, source->morsels[i].offset))
			out[(*count)++] = &source->morsels[i];
	return true;
}

static void
count_moved(Operator *scan, const Stock *stock)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < stock->end; i++)
		bytes += stock->morsels[i]->size;
	operator_count(scan, "Morsels Moved", stock->end);
	operator_count(scan, "Bytes Moved", bytes);
}

static bool
choose_morsels(const MorselQueue *queue, const FileRun *run, OpenFile *open, Error *err)
{
	const Source *source = open->file.source;
	size_t size = source->morsel_count * sizeof(Morsel *);
	Stock *stock = &open->stock;
	const Morsel **chosen;

	TRY(stock->morsels = memory_alloc(open->memory, 2 * size, err));
	chosen = stock->morsels + source->morsel_count;
	TRY(list_morsels(run, source, chosen, &stock->end, err));
	for (size_t turn = 0; turn < stock->end; turn++)
		stock->morsels[turn] = chosen[position_in_turn(queue, turn, stock->end)];

	/* A morsel moves once at most, so that two idle scans cannot pass it back and forth. */
	stock->range = run->count > 0 && !run->ranges[0]->has_morsel ? run->ranges[0] : NULL;
	stock->all = source->morsels;
	open->morsel_share = run->share / (double) MAX(stock->end, 1);
	if (run->has_moved)
		count_moved(queue->scan, stock);
	return true;
}

static bool
open_file(MorselQueue *queue, const char *name, const FileRun *run, OpenFile *open, Error *err)
{
	const Table *table = queue->table;
	const Drill__FileRange *range = run->count > 0 ? run->ranges[0] : NULL;
	bool is_counted_here = !range || (range->start == 0 && !range->has_morsel);
	Arena arena = {.memory = open->memory};
	const File *file;

	TRY(read_path_values(table, name, &arena, open, err));
	if (!path_passes_filters(queue, &open->file, &arena))
	{
		operator_count(queue->scan, "Files Skipped", is_counted_here);
		return true;
	}
	TRY(folder_open_file(table->location.folder, name, open->memory, &file, err));
	TRY(!range || check_unchanged(&file->entry, range, backlog_newest(queue->backlog), err));
	TRY(format_choose(&table->request, file->entry.path, &open->file.format, err));
	TRY(open->file.format->open(file, table_request(table, open->file.format), open->memory,
								&open->file.source, err));
	operator_count(queue->scan, "Files", is_counted_here);
	return choose_morsels(queue, run, open, err);
}

static void
file_release(OpenFile *open)
{
	if (open && --open->holders == 0)
		memory_destroy(open->memory);
}

/* The functions from here to queue_release need the lock. */

static bool
has_file_to_open(const MorselQueue *queue)
{
	if (queue->backlog)
		return !backlog_is_empty(queue->backlog);
	return queue->stage == STAGE_NEW ||
		   (queue->stage == STAGE_READING && queue->files_taken < queue->listing.count);
}

static const char *
next_listed_name(const MorselQueue *queue)
{
	size_t position = position_in_turn(queue, queue->files_taken, queue->listing.count);

	return queue->listing.files[position].name;
}

/* Returns the first file if that has now left the list, for the caller to release. */
static OpenFile *
claim_morsel(MorselQueue *queue, Claim *claim)
{
	Stock *stock = queue->stocks;
	OpenFile *open = (OpenFile *) ((char *) stock - offsetof(OpenFile, stock));

	if (stock->next < stock->end)
	{
		*claim = (Claim){&open->file, stock->morsels[stock->next++]};
		open->holders++;
		queue->unclaimed_share -= open->morsel_share;
		if (queue->backlog)
			backlog_note_claim(queue->backlog, claim->morsel->size);
	}
	if (stock->next < stock->end)
		return NULL;
	queue->stocks = stock->later;
	return open;
}

/* Lets go of the lock meanwhile.  After a failure the lane stays busy, so no other can finish. */
static bool
locate_unlocked(MorselQueue *queue, Error *err)
{
	bool found;

	queue->stage = STAGE_LOCATING;
	queue->busy_lanes++;
	pthread_mutex_unlock(queue->lock);
	found = find_files(queue, err);
	pthread_mutex_lock(queue->lock);
	TRY(found);
	queue->stage = STAGE_READING;
	queue->busy_lanes--;
	return true;
}

/* Likewise. */
static bool
open_unlocked(MorselQueue *queue, Error *err)
{
	FileRun run = {.share = 1.0 / (double) MAX(queue->listing.count, 1)};
	Stock **end = &queue->stocks;
	const char *name;
	Memory *memory;
	OpenFile *open;
	bool opened;

	if (queue->backlog)
		run = backlog_take(queue->backlog, queue->from_both_ends && queue->files_taken % 2 == 0);
	name = queue->backlog ? run.ranges[0]->name : next_listed_name(queue);
	queue->files_taken++;
	queue->busy_lanes++;
	pthread_mutex_unlock(queue->lock);

	memory = memory_create(queue->scan->memory, "file", MEMORY_UNLIMITED);
	open = MEMORY_NEW(memory, OpenFile, 1);
	open->memory = memory;
	open->holders = 1;
	opened = open_file(queue, name, &run, open, err);

	pthread_mutex_lock(queue->lock);
	TRY(opened);
	if (open->stock.end == 0)
	{
		queue->unclaimed_share -= run.share;
		operator_advance(queue->scan, run.share);
	}
	while (*end)
		end = &(*end)->later;
	*end = &open->stock;
	queue->busy_lanes--;
	if (queue->backlog)
		backlog_opened(queue->backlog);
	return true;
}

/* Peers are asked as soon as the last morsel is claimed, so that they answer while it is read. */
static bool
may_open_more(MorselQueue *queue)
{
	if (queue->busy_lanes > 0 || has_file_to_open(queue))
		return true;
	return queue->backlog && (queue->stocks || backlog_ask(queue->backlog));
}

/* What a lane has left to do once it has let go of the lock. */
typedef struct Chores
{
	OpenFile *spent;
	bool wakes;
	bool closes_table;
} Chores;

static Progress
take_turn(MorselQueue *queue, Claim *claim, Chores *chores, Error *err)
{
	bool has_work = queue->stocks || (queue->stage != STAGE_LOCATING && has_file_to_open(queue));

	if (has_work && !queue->stocks)
	{
		TRY(queue->stage == STAGE_NEW ? locate_unlocked(queue, err) : open_unlocked(queue, err));
		chores->wakes = queue->has_waiter;
		queue->has_waiter = false;
	}
	if (queue->stocks)
		chores->spent = claim_morsel(queue, claim);
	if (queue->stage != STAGE_OPENED_ALL && !may_open_more(queue))
	{
		queue->stage = STAGE_OPENED_ALL;
		chores->closes_table = true;
	}
	if (has_work)
		return PROGRESS_MORE;
	if (queue->stage != STAGE_OPENED_ALL)
	{
		queue->has_waiter = true;
		return PROGRESS_WAIT;
	}

	/* What has moved to other workers counts as dealt with. */
	operator_advance(queue->scan, queue->unclaimed_share);
	queue->unclaimed_share = 0;
	return PROGRESS_DONE;
}

void
queue_release(MorselQueue *queue, Claim *claim)
{
	OpenFile *open = (OpenFile *) claim->file;

	if (open)
		operator_advance(queue->scan, open->morsel_share);
	file_release(open);
	*claim = (Claim){0};
}

bool
queue_next_is_certain(MorselQueue *queue)
{
	bool is_certain;

	if (queue->backlog)
		return false;
	pthread_mutex_lock(queue->lock);

	/* A filter may rule out a file by the names of its folders. */
	is_certain = queue->table->message->n_runtime_filters == 0 || queue->stage != STAGE_READING ||
				 !has_file_to_open(queue) || !strchr(next_listed_name(queue), '/');
	pthread_mutex_unlock(queue->lock);
	return is_certain;
}

Progress
queue_next(MorselQueue *queue, Claim *claim, Error *err)
{
	Chores chores = {0};
	Progress progress;

	queue_release(queue, claim);
	pthread_mutex_lock(queue->lock);
	progress = take_turn(queue, claim, &chores, err);
	pthread_mutex_unlock(queue->lock);

	file_release(chores.spent);
	if (chores.closes_table)
		memory_destroy(queue->table->memory);
	if (chores.wakes)
		fragment_wake(queue->scan->fragment);
	return progress;
}

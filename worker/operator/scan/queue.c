/*
 * queue.c
 *		Hands a scan's morsels to its lanes.
 *
 * Listing and opening happen outside the lock.  A lane that finds nothing to
 * do meanwhile waits, and is woken when that work ends.
 */
#include "operator/scan/queue.h"

#include <pthread.h>
#include <sys/queue.h>

#include "operator/runtime_filter.h"
#include "operator/scan/path_column.h"
#include "operator/scan/prune.h"
#include "vector/vector_kernels.h"

/* By how much the clocks of two workers may differ, in nanoseconds. */
#define CLOCK_TOLERANCE INT64_C(1000000000)

typedef struct OpenFile
{
	ScanFile file;
	Memory *memory;
	const Morsel **morsels; /* those that are this scan's */
	size_t morsel_count;
	double morsel_share; /* of the scan's progress */
	size_t claimed;
	_Atomic size_t finished;
	STAILQ_ENTRY(OpenFile) in_ready;
} OpenFile;

struct MorselQueue
{
	Operator *scan;
	Table *table;
	Listing listing; /* unless the message has a share */

	bool from_both_ends;

	pthread_mutex_t lock; /* guards the rest */
	bool has_started;
	size_t file_count;
	size_t next_file;
	STAILQ_HEAD(, OpenFile) ready;
	int busy_lanes;
	bool has_waiter;
};

MorselQueue *
queue_create(Operator *scan, Table *table)
{
	MorselQueue *queue = MEMORY_NEW(scan->memory, MorselQueue, 1);

	*queue = (MorselQueue){.scan = scan, .table = table, .lock = PTHREAD_MUTEX_INITIALIZER};
	STAILQ_INIT(&queue->ready);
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

static Claim
claim_morsel(const MorselQueue *queue, OpenFile *open)
{
	return (Claim){&open->file,
				   open->morsels[position_in_turn(queue, open->claimed++, open->morsel_count)]};
}

static bool
find_files(MorselQueue *queue, size_t *count, Error *err)
{
	const Drill__FileShare *share = queue->table->message->share;
	PrunedListing found;

	queue->from_both_ends = greatest_are_wanted(queue);
	TRY(table_locate(queue->table, err));
	if (share)
	{
		*count = share->n_ranges;
		return true;
	}
	TRY(prune_list_files(queue->table, 0, (CancelCheck){check_fragment, queue->scan->fragment},
						 &found, err));
	if (found.folders_skipped > 0)
		operator_count(queue->scan, "Folders Skipped", found.folders_skipped);
	if (found.files_skipped > 0)
		operator_count(queue->scan, "Files Skipped", found.files_skipped);
	queue->listing = found.listing;
	*count = found.listing.count;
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
 * same bytes.  An old file with another time is this machine's copy of it.
 */
static bool
check_unchanged(const FileEntry *entry, const Drill__FileRange *range, int64_t listed, Error *err)
{
	if (entry->size != range->size ||
		(entry->modified != range->modified && entry->changed + CLOCK_TOLERANCE >= listed))
		return file_changed(entry->path, err);
	return true;
}

static bool
choose_morsels(OpenFile *open, const Drill__FileRange *range, Error *err)
{
	const Source *source = open->file.source;

	TRY(open->morsels = memory_alloc(open->memory, source->morsel_count * sizeof(Morsel *), err));
	for (size_t i = 0; i < source->morsel_count; i++)
	{
		const Morsel *morsel = &source->morsels[i];

		/* The file's last range also takes any morsel that claims to start past the end. */
		if (!range || (morsel->offset >= range->start &&
					   (morsel->offset < range->end || range->end == range->size)))
			open->morsels[open->morsel_count++] = morsel;
	}
	return true;
}

static bool
open_file(MorselQueue *queue, size_t position, OpenFile *open, Error *err)
{
	const Table *table = queue->table;
	const Drill__FileShare *share = table->message->share;
	const Drill__FileRange *range = share ? share->ranges[position] : NULL;
	const char *name = range ? range->name : queue->listing.files[position].name;
	Arena arena = {.memory = open->memory};
	const File *file;

	TRY(read_path_values(table, name, &arena, open, err));
	if (!path_passes_filters(queue, &open->file, &arena))
	{
		operator_count(queue->scan, "Files Skipped", !range || range->start == 0);
		return true;
	}
	TRY(folder_open_file(table->location.folder, name, open->memory, &file, err));
	TRY(!range || check_unchanged(&file->entry, range, share->listed, err));
	TRY(format_choose(&table->request, file->entry.path, &open->file.format, err));
	TRY(open->file.format->open(file, table_request(table, open->file.format), open->memory,
								&open->file.source, err));
	operator_count(queue->scan, "Files", !range || range->start == 0);
	return choose_morsels(open, range, err);
}

/* Called with the lock held, which it lets go of while it works, and at its end. */
static bool
work_unlocked(MorselQueue *queue, Claim *claim, Error *err)
{
	bool lists = !queue->has_started;
	size_t position = lists ? 0 : position_in_turn(queue, queue->next_file++, queue->file_count);
	size_t file_count = queue->file_count;
	OpenFile *open = NULL;
	bool wake;
	bool is_last;

	queue->has_started = true;
	queue->busy_lanes++;
	pthread_mutex_unlock(&queue->lock);

	/* After a failure this lane stays busy, so that no other takes the scan for complete. */
	if (lists)
		TRY(find_files(queue, &file_count, err));
	else
	{
		Memory *memory = memory_create(queue->scan->memory, "file", MEMORY_UNLIMITED);

		open = MEMORY_NEW(memory, OpenFile, 1);
		open->memory = memory;
		TRY(open_file(queue, position, open, err));
		if (open->morsel_count > 0)
		{
			open->morsel_share = 1.0 / (double) file_count / (double) open->morsel_count;
			*claim = claim_morsel(queue, open);
		}
		else
		{
			operator_advance(queue->scan, 1.0 / (double) file_count);
			memory_destroy(memory);
		}
	}

	pthread_mutex_lock(&queue->lock);
	queue->file_count = file_count;
	if (open && claim->file && open->claimed < open->morsel_count)
		STAILQ_INSERT_TAIL(&queue->ready, open, in_ready);
	queue->busy_lanes--;
	is_last = queue->busy_lanes == 0 && queue->next_file == file_count;
	wake = queue->has_waiter;
	queue->has_waiter = false;
	pthread_mutex_unlock(&queue->lock);
	if (is_last)
		memory_destroy(queue->table->memory);
	if (wake)
		fragment_wake(queue->scan->fragment);
	return true;
}

Progress
queue_next(MorselQueue *queue, Claim *claim, Error *err)
{
	OpenFile *open = (OpenFile *) claim->file;
	Progress progress = PROGRESS_MORE;

	if (open)
	{
		/* Read first: once this morsel is counted, another lane may free the file. */
		size_t morsel_count = open->morsel_count;

		operator_advance(queue->scan, open->morsel_share);
		if (++open->finished == morsel_count)
			memory_destroy(open->memory);
	}
	*claim = (Claim){0};

	pthread_mutex_lock(&queue->lock);
	open = STAILQ_FIRST(&queue->ready);
	if (open)
	{
		*claim = claim_morsel(queue, open);
		if (open->claimed == open->morsel_count)
			STAILQ_REMOVE_HEAD(&queue->ready, in_ready);
	}
	else if (!queue->has_started || queue->next_file < queue->file_count)
		return work_unlocked(queue, claim, err) ? PROGRESS_MORE : PROGRESS_FAILED;
	else
	{
		queue->has_waiter = queue->busy_lanes > 0;
		progress = queue->has_waiter ? PROGRESS_WAIT : PROGRESS_DONE;
	}
	pthread_mutex_unlock(&queue->lock);
	return progress;
}

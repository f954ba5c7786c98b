/*
 * files.c
 *		Lists a table's files with their sizes, for the Foreman to deal out.
 */
#include <time.h>

#include "base/pool.h"
#include "operator/inspect/inspection.h"

static bool
measure_file(void *argument, size_t position, Error *err)
{
	const Inspection *inspection = argument;
	const char *name = inspection->listing.files[position].name;
	Drill__FileRange *range = inspection->reply->files->ranges[position];
	Memory *memory = memory_create(inspection->table.memory, "file", MEMORY_UNLIMITED);
	const File *file;

	TRY(inspection_check(inspection, err));
	TRY(folder_open_file(inspection->table.location.folder, name, memory, &file, err));
	drill__file_range__init(range);
	range->name = (char *) name;
	range->size = range->end = file->entry.size;
	range->modified = file->entry.modified;
	memory_destroy(memory);
	return true;
}

bool
inspect_files(Inspection *inspection, Error *err)
{
	Drill__FileShare *share = ARENA_NEW(&inspection->arena, Drill__FileShare, 1);
	Drill__FileRange *ranges;
	struct timespec now;
	size_t count;

	clock_gettime(CLOCK_REALTIME, &now);
	TRY(inspection_list(inspection, 0, err));
	count = inspection->listing.count;

	drill__file_share__init(share);
	share->listed = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
	share->n_ranges = count;
	TRY(ranges = arena_alloc(&inspection->arena, count * sizeof *ranges, err));
	TRY(share->ranges = arena_alloc(&inspection->arena, count * sizeof(Drill__FileRange *), err));
	for (size_t i = 0; i < count; i++)
		share->ranges[i] = &ranges[i];
	inspection->reply->files = share;
	return pool_for_each(count, measure_file, inspection, err);
}

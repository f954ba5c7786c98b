/*
 * file.c
 *		Reads ranges of a file, wherever it is stored.
 */
#include <stdlib.h>

#include "storage/folder.h"

/* Fetching so many bytes that nobody wants costs about as much as one more request. */
#define WIDEST_GAP ((uint64_t) 384 << 10)

/* PostgreSQL's serialization_failure, which tells clients that a rerun may succeed. */
#define ERROR_FILE_CHANGED "40001"

bool
file_open(const char *path, Memory *memory, const File **out, Error *err)
{
	static const char *everywhere = "/";
	static const FileAccess access = {&everywhere, 1};
	const Folder *folder;

	TRY(folder_locate(path, &(FolderRules){&access, .follow_links = true}, memory, &folder, err));
	return folder_open_file(folder, folder->only_file ? folder->only_file : "", memory, out, err);
}

bool
file_read(const File *file, uint64_t offset, size_t size, void *out, Error *err)
{
	if (offset > file->entry.size || size > file->entry.size - offset)
		return error_set(err, ERROR_CORRUPT,
						 "cannot read %zu bytes at offset %" PRIu64
						 " of file \"%s\", which has %" PRIu64,
						 size, offset, file->entry.path, file->entry.size);
	return size == 0 || file->storage->read(file, offset, size, out, err);
}

FileLoan
file_borrow(const File *file, uint64_t offset, size_t size)
{
	return file_is_remote(file) ? file->storage->lend(file, (ByteRange){offset, size})
								: (FileLoan){0};
}

void
file_loan_return(FileLoan *loan)
{
	if (loan->bytes)
		loan->give_back(loan->lender);
	*loan = (FileLoan){0};
}

static int
compare_ranges(const void *a, const void *b)
{
	uint64_t first = ((const ByteRange *) a)->offset;
	uint64_t second = ((const ByteRange *) b)->offset;

	return (first > second) - (first < second);
}

static uint64_t
total_size(const ByteRange *ranges, size_t count)
{
	uint64_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += ranges[i].size;
	return total;
}

/* Returns how many are left. */
static size_t
merge_ranges(ByteRange *ranges, size_t count, uint64_t widest_gap)
{
	size_t merged = 0;

	for (size_t i = 0; i < count; i++)
	{
		ByteRange *last = merged > 0 ? &ranges[merged - 1] : NULL;

		if (ranges[i].size == 0)
			continue;
		if (last && ranges[i].offset <= range_end(*last) + widest_gap)
			last->size = MAX(range_end(*last), range_end(ranges[i])) - last->offset;
		else
			ranges[merged++] = ranges[i];
	}
	return merged;
}

size_t
file_plan_ranges(const File *file, ByteRange *ranges, size_t *count, size_t most_bytes)
{
	double wanted = 0;
	uint64_t widest_gap;

	if (*count == 0)
		return 0;
	for (ByteRange *range = ranges; range < ranges + *count; range++)
	{
		range->offset = MIN(range->offset, file->entry.size);
		range->size = MIN(range->size, file->entry.size - range->offset);
		wanted += (double) range->size;
	}
	for (size_t i = 0; wanted > (double) most_bytes && i < *count; i++)
		ranges[i].size = (uint64_t) ((double) ranges[i].size * (double) most_bytes / wanted);
	widest_gap = (most_bytes - MIN(most_bytes, total_size(ranges, *count))) / *count;

	qsort(ranges, *count, sizeof *ranges, compare_ranges);
	*count = merge_ranges(ranges, *count, MIN(widest_gap, WIDEST_GAP));
	return total_size(ranges, *count);
}

Fetch *
file_fetch(const File *file, const ByteRange *ranges, size_t count, Waker waker, Memory *holder)
{
	return file->storage->fetch(file, ranges, count, waker, holder);
}

bool
file_changed(const char *path, Error *err)
{
	error_set(err, ERROR_FILE_CHANGED, "file \"%s\" changed while it was being read", path);
	return error_hint(err, "Run the query again. Write files under a name that starts with \".\" "
						   "or \"_\", and rename them when they are complete.");
}

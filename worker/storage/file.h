/*
 * file.h
 *		Reads ranges of a file, wherever it is stored.
 */
#ifndef DRILL_FILE_H
#define DRILL_FILE_H

#include "base/memory.h"

/* A file as it was when opened. */
typedef struct FileEntry
{
	const char *path;
	uint64_t size;

	/* Differs whenever the contents may differ, so caches can key on it. */
	uint64_t version;

	/* Written so lately that its version will not come again: nothing is worth keeping. */
	bool unsettled;

	/*
	 * In nanoseconds since 1970.  A writer can set the first, but not the second.
	 * An object's times are too coarse to show a change, so its first is made from
	 * its version, and its second is far in the future.
	 */
	int64_t modified;
	int64_t changed;
} FileEntry;

/* An open file.  Any thread may read it. */
typedef struct File
{
	FileEntry entry;
	int descriptor;
	void *remote; /* the store's own, if the file is across a network */
	const struct Storage *storage;
} File;

typedef struct ByteRange
{
	uint64_t offset;
	uint64_t size;
} ByteRange;

/* Called on a thread of the store's, which it must not keep. */
typedef struct Waker
{
	void (*wake)(void *argument);
	void *argument;
} Waker;

/* Ranges of a remote file that are on their way into memory.  Stores extend it. */
typedef struct Fetch
{
	/* Whether reading them will take no wait.  It may still fail. */
	bool (*has_arrived)(const struct Fetch *fetch);
} Fetch;

/* Bytes of a remote file, where they were received. */
typedef struct FileLoan
{
	const void *bytes;
	void (*give_back)(void *lender);
	void *lender;
} FileLoan;

static inline uint64_t
range_end(ByteRange range)
{
	return range.offset + range.size;
}

static inline bool
file_is_remote(const File *file)
{
	return file->remote != NULL;
}

/* Opens a local file, wherever it is, until memory is destroyed.  Tables use folder.h instead. */
MUST_CHECK bool file_open(const char *path, Memory *memory, const File **out, Error *err);

/* Reads exactly size bytes.  An error names the file.  It is one if the file has changed. */
MUST_CHECK bool file_read(const File *file, uint64_t offset, size_t size, void *out, Error *err);

/* Spares a read its copy.  The loan has no bytes unless they are in memory, and in one piece. */
FileLoan file_borrow(const File *file, uint64_t offset, size_t size);
void file_loan_return(FileLoan *loan);

/*
 * Makes ranges fit for file_fetch, and returns their bytes: within the file, in
 * order, and merged where close.  If they exceed most_bytes, each keeps its start.
 */
size_t file_plan_ranges(const File *file, ByteRange *ranges, size_t *count, size_t most_bytes);

/*
 * Starts to bring ranges of a remote file into memory, as far as there is any,
 * and calls the waker as they arrive.  Reads find them there until holder is
 * destroyed, which must be before the file is closed.
 */
Fetch *file_fetch(const File *file, const ByteRange *ranges, size_t count, Waker waker,
				  Memory *holder);

/* Always false: sets the error for a file that was written to during a query. */
bool file_changed(const char *path, Error *err);

#endif

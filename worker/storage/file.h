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

	/* In nanoseconds since 1970.  A writer can set the first, but not the second. */
	int64_t modified;
	int64_t changed;
} FileEntry;

/* An open file.  Any thread may read it. */
typedef struct File
{
	FileEntry entry;
	int descriptor;
	const struct Storage *storage;
} File;

/* Opens a local file, wherever it is, until memory is destroyed.  Tables use folder.h instead. */
MUST_CHECK bool file_open(const char *path, Memory *memory, const File **out, Error *err);

/* Reads exactly size bytes.  An error names the file.  It is one if the file has changed. */
MUST_CHECK bool file_read(const File *file, uint64_t offset, size_t size, void *out, Error *err);

/* Always false: sets the error for a file that was written to during a query. */
bool file_changed(const char *path, Error *err);

#endif

/*
 * file.h
 *		Reads ranges of a file, wherever it is stored.
 */
#ifndef DRILL_FILE_H
#define DRILL_FILE_H

#include "base/memory.h"

/* A file as it was when listed. */
typedef struct FileEntry
{
	const char *path;
	uint64_t size;

	/* Differs whenever the contents may differ, so caches can key on it. */
	uint64_t version;
} FileEntry;

/* An open file.  Any thread may read it. */
typedef struct File
{
	FileEntry entry;
	int descriptor;
} File;

/* Reads exactly size bytes.  An error names the file. */
MUST_CHECK bool file_read(const File *file, uint64_t offset, size_t size, void *out, Error *err);

#endif

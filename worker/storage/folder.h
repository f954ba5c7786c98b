/*
 * folder.h
 *		The folder of a table, wherever it is stored: lists it and opens its files.
 *
 * A "name" here is a path below the folder, such as "year=2024/part-0.parquet".
 * The folder itself has the empty name.  Any thread may use a folder.
 */
#ifndef DRILL_FOLDER_H
#define DRILL_FOLDER_H

#include <stdatomic.h>

#include "base/arena.h"
#include "proto/option.h"
#include "storage/access.h"
#include "storage/file.h"

typedef struct StoreTraffic
{
	atomic_uint_fast64_t requests;
	atomic_uint_fast64_t retries; /* which are requests too */
	atomic_uint_fast64_t bytes;
} StoreTraffic;

/* What they point to must outlive the folder and its files. */
typedef struct FolderRules
{
	const FileAccess *access;
	bool follow_links; /* even those that lead out of the folder, but never out of the roots */

	/* For a store across a network: a scan's access, and where to count, if anywhere. */
	Drill__Option *const *options;
	size_t option_count;
	StoreTraffic *traffic;
} FolderRules;

/* Stores extend it. */
typedef struct Folder
{
	const struct Storage *storage;
	const char *path; /* as the user wrote it, with one slash at its end */

	/* If the user named a file, this folder is the one that holds it. */
	const char *only_file;
} Folder;

typedef struct FolderEntry
{
	const char *name; /* its last part alone */
	bool is_folder;
	bool is_empty; /* a file that is known to have no bytes */
} FolderEntry;

/* For the entries of one subfolder. */
typedef struct FolderRequest
{
	const char *name;

	/* If there are any, only names with these starts are needed.  None starts with another. */
	const char **starts;
	size_t start_count;

	/* Set once a store across a network has been asked. */
	Memory *memory;
	void *begun;
} FolderRequest;

/* A kind of store.  The functions below say what its members do. */
typedef struct Storage
{
	const char *prefix; /* of its paths */
	bool (*locate)(const char *path, const FolderRules *rules, Memory *memory, Folder **out,
				   Error *err);

	/* Appends a FolderEntry for each thing there, in any order. */
	bool (*list)(const Folder *folder, const FolderRequest *request, Arena *names, Buffer *entries,
				 Error *err);

	/* The file's path is already set. */
	bool (*open)(const Folder *folder, const char *name, Memory *memory, File *file, Error *err);
	bool (*read)(const File *file, uint64_t offset, size_t size, void *out, Error *err);

	/* Optional. */
	bool (*peek)(const Folder *folder, const char *name, FileEntry *out);

	/* Only a store across a network has these.  The first comes before each list. */
	bool (*begin_list)(const Folder *folder, FolderRequest *request, Error *err);
	Fetch *(*fetch)(const File *file, const ByteRange *ranges, size_t count, Waker waker,
					Memory *holder);
	FileLoan (*lend)(const File *file, ByteRange range);
} Storage;

extern const Storage local_storage;
extern const Storage s3_storage;

/* Whether the path's store is across a network. */
bool folder_path_is_remote(const char *path);

/* The path is that of a folder or a file.  The result lasts until memory is destroyed. */
MUST_CHECK bool folder_locate(const char *path, const FolderRules *rules, Memory *memory,
							  const Folder **out, Error *err);

/* What is directly in a subfolder, hidden or not, sorted by name.  The result is in the arena. */
MUST_CHECK bool folder_list(const Folder *folder, const char *name, Arena *arena,
							FolderEntry **entries, size_t *count, Error *err);

/* The same in two steps, of which the first is optional: it lets many requests travel at once. */
MUST_CHECK bool folder_ask(const Folder *folder, FolderRequest *request, Memory *memory,
						   Error *err);
MUST_CHECK bool folder_collect(const Folder *folder, FolderRequest *request, Arena *arena,
							   FolderEntry **entries, size_t *count, Error *err);

/* The entry that opening would give, with no path, for less.  False leaves it to opening. */
bool folder_peek_file(const Folder *folder, const char *name, FileEntry *out);

/* The file stays open until memory is destroyed. */
MUST_CHECK bool folder_open_file(const Folder *folder, const char *name, Memory *memory,
								 const File **out, Error *err);

#endif

/*
 * folder.h
 *		The folder of a table, wherever it is stored: lists it and opens its files.
 *
 * A "name" here is a path below the folder, such as "year=2024/part-0.parquet".
 * The folder itself has the empty name.  Any thread may use a folder.
 */
#ifndef DRILL_FOLDER_H
#define DRILL_FOLDER_H

#include "base/arena.h"
#include "storage/access.h"
#include "storage/file.h"

typedef struct FolderRules
{
	const FileAccess *access;
	bool follow_links; /* even those that lead out of the folder, but never out of the roots */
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
} FolderEntry;

/* A kind of store.  The functions below say what its members do. */
typedef struct Storage
{
	const char *prefix; /* of its paths */
	bool (*locate)(const char *path, const FolderRules *rules, Memory *memory, Folder **out,
				   Error *err);

	/* Appends a FolderEntry for each thing there, in any order. */
	bool (*list)(const Folder *folder, const char *name, Arena *names, Buffer *entries, Error *err);

	/* The file's path is already set. */
	bool (*open)(const Folder *folder, const char *name, Memory *memory, File *file, Error *err);
	bool (*read)(const File *file, uint64_t offset, size_t size, void *out, Error *err);
} Storage;

extern const Storage local_storage;

/* The path is that of a folder or a file.  The result lasts until memory is destroyed. */
MUST_CHECK bool folder_locate(const char *path, const FolderRules *rules, Memory *memory,
							  const Folder **out, Error *err);

/* What is directly in a subfolder, hidden or not, sorted by name.  The result is in the arena. */
MUST_CHECK bool folder_list(const Folder *folder, const char *name, Arena *arena,
							FolderEntry **entries, size_t *count, Error *err);

/* The file stays open until memory is destroyed. */
MUST_CHECK bool folder_open_file(const Folder *folder, const char *name, Memory *memory,
								 const File **out, Error *err);

#endif

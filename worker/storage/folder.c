/*
 * folder.c
 *		Hands work on folders and files to the store that their path names.
 */
#include "storage/folder.h"

#include <stdlib.h>
#include <string.h>

static const Storage *const stores[] = {&local_storage};

bool
folder_locate(const char *path, const FolderRules *rules, Memory *memory, const Folder **out,
			  Error *err)
{
	for (size_t i = 0; i < LENGTH_OF(stores); i++)
	{
		Folder *folder;

		if (strncmp(path, stores[i]->prefix, strlen(stores[i]->prefix)) != 0)
			continue;
		TRY(stores[i]->locate(path, rules, memory, &folder, err));
		folder->storage = stores[i];
		*out = folder;
		return true;
	}
	return error_set(err, ERROR_INVALID_PARAMETER, "path \"%s\" is not absolute", path);
}

static int
compare_entries(const void *a, const void *b)
{
	return strcmp(((const FolderEntry *) a)->name, ((const FolderEntry *) b)->name);
}

bool
folder_list(const Folder *folder, const char *name, Arena *arena, FolderEntry **entries,
			size_t *count, Error *err)
{
	SCOPED(buffer_free) Buffer found = {.memory = arena->memory};

	TRY(folder->storage->list(folder, name, arena, &found, err));
	*count = found.size / sizeof(FolderEntry);
	*entries = NULL;
	if (*count == 0)
		return true;
	TRY(*entries = arena_alloc(arena, found.size, err));
	memcpy(*entries, found.data, found.size);
	qsort(*entries, *count, sizeof(FolderEntry), compare_entries);
	return true;
}

bool
folder_open_file(const Folder *folder, const char *name, Memory *memory, const File **out,
				 Error *err)
{
	File *file = memory_take(memory, sizeof(File) + strlen(folder->path) + strlen(name) + 1);
	char *path = (char *) (file + 1);

	stpcpy(stpcpy(path, folder->path), name);
	file->entry.path = path;
	file->storage = folder->storage;
	*out = file;
	return folder->storage->open(folder, name, memory, file, err);
}

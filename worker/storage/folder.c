/*
 * folder.c
 *		Hands work on folders and files to the store that their path names.
 */
#include "storage/folder.h"

#include <stdlib.h>
#include <string.h>

static const Storage *const stores[] = {&local_storage, &s3_storage};

static const Storage *
find_store(const char *path)
{
	for (size_t i = 0; i < LENGTH_OF(stores); i++)
		if (strncmp(path, stores[i]->prefix, strlen(stores[i]->prefix)) == 0)
			return stores[i];
	return NULL;
}

bool
folder_path_is_remote(const char *path)
{
	const Storage *storage = find_store(path);

	return storage && storage->fetch;
}

bool
folder_locate(const char *path, const FolderRules *rules, Memory *memory, const Folder **out,
			  Error *err)
{
	const Storage *storage = find_store(path);
	Folder *folder;

	if (!storage)
		return error_set(err, ERROR_INVALID_PARAMETER, "path \"%s\" is not absolute", path);
	TRY(storage->locate(path, rules, memory, &folder, err));
	folder->storage = storage;
	*out = folder;
	return true;
}

bool
folder_ask(const Folder *folder, FolderRequest *request, Memory *memory, Error *err)
{
	if (!folder->storage->begin_list || request->begun)
		return true;
	request->memory = memory_create(memory, "listing", MEMORY_UNLIMITED);
	return folder->storage->begin_list(folder, request, err);
}

/* An object may have a folder's name, and then comes after it. */
static int
compare_entries(const void *a, const void *b)
{
	const FolderEntry *first = a;
	const FolderEntry *second = b;
	int order = strcmp(first->name, second->name);

	return order != 0 ? order : second->is_folder - first->is_folder;
}

/* A folder may be on two pages of a listing, and an empty object of its name only marks it. */
static size_t
drop_repeats(FolderEntry *entries, size_t count)
{
	size_t kept = 1;

	for (size_t i = 1; i < count; i++)
		if (!(entries[i].is_folder || entries[i].is_empty) ||
			strcmp(entries[i].name, entries[kept - 1].name) != 0)
			entries[kept++] = entries[i];
	return kept;
}

bool
folder_collect(const Folder *folder, FolderRequest *request, Arena *arena, FolderEntry **entries,
			   size_t *count, Error *err)
{
	SCOPED(buffer_free) Buffer found = {.memory = arena->memory};
	bool is_listed = folder_ask(folder, request, arena->memory, err) &&
					 folder->storage->list(folder, request, arena, &found, err);

	memory_destroy(request->memory);
	TRY(is_listed);
	*count = found.size / sizeof(FolderEntry);
	*entries = NULL;
	if (*count == 0)
		return true;
	TRY(*entries = arena_alloc(arena, found.size, err));
	memcpy(*entries, found.data, found.size);
	qsort(*entries, *count, sizeof(FolderEntry), compare_entries);
	*count = drop_repeats(*entries, *count);
	return true;
}

bool
folder_list(const Folder *folder, const char *name, Arena *arena, FolderEntry **entries,
			size_t *count, Error *err)
{
	return folder_collect(folder, &(FolderRequest){.name = name}, arena, entries, count, err);
}

bool
folder_peek_file(const Folder *folder, const char *name, FileEntry *out)
{
	return folder->storage->peek && folder->storage->peek(folder, name, out);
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

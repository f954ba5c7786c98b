/*
 * file.c
 *		Reads ranges of a file, wherever it is stored.
 */
#include "storage/folder.h"

/* PostgreSQL's serialization_failure, which tells clients that a rerun may succeed. */
#define ERROR_FILE_CHANGED "40001"

bool
file_open(const char *path, Memory *memory, const File **out, Error *err)
{
	static const char *everywhere = "/";
	static const FileAccess access = {&everywhere, 1};
	const Folder *folder;

	TRY(folder_locate(path, &(FolderRules){&access, true}, memory, &folder, err));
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

bool
file_changed(const char *path, Error *err)
{
	error_set(err, ERROR_FILE_CHANGED, "file \"%s\" changed while it was being read", path);
	return error_hint(err, "Run the query again. Write files under a name that starts with \".\" "
						   "or \"_\", and rename them when they are complete.");
}

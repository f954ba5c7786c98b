/*
 * access.c
 *		Which local files a worker serves.
 */
#include "storage/access.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool
access_add_root(FileAccess *access, const char *path, Memory *memory, Error *err)
{
	char resolved[PATH_MAX];
	struct stat status;
	const char **roots;

	if (!realpath(path, resolved) || stat(resolved, &status) != 0)
		return error_set(err, ERROR_NO_SUCH_FILE, "could not use \"%s\" as a root: %m", path);
	if (!S_ISDIR(status.st_mode))
		return error_set(err, ERROR_INVALID_PARAMETER, "root \"%s\" is not a folder", path);

	roots = MEMORY_NEW(memory, const char *, access->root_count + 1);
	for (size_t i = 0; i < access->root_count; i++)
		roots[i] = access->roots[i];
	roots[access->root_count++] = memory_strdup(memory, resolved);
	access->roots = roots;
	return true;
}

bool
access_is_within(const char *folder, const char *resolved)
{
	size_t length = strlen(folder);

	/* Only "/" ends with a slash. */
	if (length == 1)
		return true;
	return strncmp(folder, resolved, length) == 0 &&
		   (resolved[length] == '/' || resolved[length] == '\0');
}

bool
access_allows(const FileAccess *access, const char *resolved)
{
	for (size_t i = 0; i < access->root_count; i++)
		if (access_is_within(access->roots[i], resolved))
			return true;
	return false;
}

/*
 * local.c
 *		The worker's own file system.
 *
 * The kernel is never left to follow a link.  A path is resolved, checked
 * against the roots, and then opened a part at a time with O_NOFOLLOW, so a
 * link that appears after the check makes the opening fail.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "storage/folder.h"

#define SECOND INT64_C(1000000000)

/*
 * Two writes within one tick of a file system's clock leave the same times.
 * Ticks are a few milliseconds, or up to two seconds where times have no fraction.
 */
#define SETTLING_TIME (SECOND / 20)
#define COARSE_SETTLING_TIME (2 * SECOND + SETTLING_TIME)

typedef struct LocalFolder
{
	Folder folder;
	FolderRules rules;
	char resolved[PATH_MAX];
	int descriptor;
} LocalFolder;

static void
close_descriptor(void *descriptor)
{
	close(*(int *) descriptor);
}

/* Reports errno. */
static bool
system_error(const char *action, const char *folder, const char *name, Error *err)
{
	int cause = errno;
	bool denied = cause == EACCES || cause == EPERM;
	bool missing = cause == ENOENT || cause == ENOTDIR;
	struct passwd entry;
	struct passwd *user = NULL;
	char text[4096];

	error_set(err,
			  denied			? ERROR_ACCESS_DENIED
			  : missing			? ERROR_NO_SUCH_FILE
			  : cause == ENOMEM ? ERROR_OUT_OF_MEMORY
								: ERROR_IO,
			  "could not %s \"%s%s\": %m", action, folder, name);
	if (!denied)
		return false;
	if (getpwuid_r(geteuid(), &entry, text, sizeof text, &user) == 0 && user)
		error_detail(err, "The worker runs as operating-system user \"%s\".", user->pw_name);
	else
		error_detail(err, "The worker runs as operating-system user %u.", geteuid());
	return error_hint(err, "Let that user read the files, and search every folder above them.");
}

static bool
outside_roots(const char *path, Error *err)
{
	error_set(err, ERROR_ACCESS_DENIED, "path \"%s\" is outside the worker's roots", path);
	return error_hint(err, "A worker serves only the folders given to it with --root.");
}

/* What is missing outside the roots is refused like what is there, so errors reveal nothing. */
static bool
resolve(const char *path, const FileAccess *access, char resolved[PATH_MAX], Error *err)
{
	char ancestor[PATH_MAX];
	int cause;

	if (realpath(path, resolved))
		return access_allows(access, resolved) || outside_roots(path, err);

	cause = errno;
	snprintf(ancestor, sizeof ancestor, "%s", path);
	do
	{
		char *slash = strrchr(ancestor, '/');

		slash[slash == ancestor] = '\0';
	} while (!realpath(ancestor, resolved) && ancestor[1] != '\0');
	if (!access_allows(access, resolved))
		return outside_roots(path, err);
	errno = cause;
	return system_error("open", path, "", err);
}

/* As openat, but fails with ELOOP or ENOTDIR at any link or "..". */
static int
open_plainly(int start, const char *path, int flags)
{
	char copy[PATH_MAX];
	char *part = copy;
	int parent = start;

	if (snprintf(copy, sizeof copy, "%s", path) >= (int) sizeof copy)
	{
		errno = ENAMETOOLONG;
		return -1;
	}
	for (;;)
	{
		/* The first part of an absolute path keeps its slash. */
		char *slash = *part ? strchr(part + (part == copy), '/') : NULL;
		int next = -1;
		int cause = ELOOP;

		if (slash)
			*slash = '\0';
		if (strcmp(part, "..") != 0 && (*part != '/' || start == AT_FDCWD))
		{
			next = openat(parent, *part ? part : ".",
						  (slash ? O_PATH | O_DIRECTORY : flags) | O_NOFOLLOW | O_CLOEXEC);
			cause = errno;
		}
		if (parent != start)
			close(parent);
		errno = cause;
		if (next < 0 || !slash)
			return next;
		parent = next;
		part = slash + 1;
	}
}

static bool
resolve_link(const LocalFolder *local, const char *name, char resolved[PATH_MAX], Error *err)
{
	char path[2 * PATH_MAX];

	snprintf(path, sizeof path, "%s%s", local->folder.path, name);
	TRY(resolve(path, local->rules.access, resolved, err));
	if (local->rules.follow_links || access_is_within(local->resolved, resolved))
		return true;
	error_set(err, ERROR_ACCESS_DENIED, "link \"%s\" leads out of the table's folder", path);
	return error_hint(err, "A superuser can allow that with the table's option follow_links.");
}

static bool
open_below(const LocalFolder *local, const char *name, int flags, int *out, Error *err)
{
	char resolved[PATH_MAX];

	*out = open_plainly(local->descriptor, name, flags);
	if (*out < 0 && (errno == ELOOP || errno == ENOTDIR))
	{
		TRY(resolve_link(local, name, resolved, err));
		*out = open_plainly(AT_FDCWD, resolved, flags);
	}
	return *out >= 0 || system_error(flags & O_DIRECTORY ? "open folder" : "open file",
									 local->folder.path, name, err);
}

/* A data node may lack a table's path, but a link to nowhere is more likely a disk that is missing. */
static bool
blame_broken_link(const char *path, Error *err)
{
	char part[PATH_MAX];
	struct stat status;
	char *slash;

	TRY(strcmp(err->sqlstate, ERROR_NO_SUCH_FILE) == 0);
	snprintf(part, sizeof part, "%s", path);
	while (lstat(part, &status) != 0)
	{
		TRY(slash = strrchr(part, '/'));
		*slash = '\0';
	}
	TRY(stat(part, &status) != 0);
	error_set(err, ERROR_IO, "could not open \"%s\": link \"%s\" leads nowhere", path, part);
	return error_hint(err, "Mount the disk that it leads to, or remove the link.");
}

static bool
local_locate(const char *path, const FolderRules *rules, Memory *memory, Folder **out, Error *err)
{
	LocalFolder *local = MEMORY_NEW(memory, LocalFolder, 1);
	size_t length = strlen(path);
	struct stat status;
	char *shown;

	TRY(resolve(path, rules->access, local->resolved, err) || blame_broken_link(path, err));
	if (stat(local->resolved, &status) != 0)
		return system_error("open", path, "", err);
	if (!S_ISDIR(status.st_mode))
	{
		length = strrchr(path, '/') - path;
		local->folder.only_file = memory_strdup(memory, path + length + 1);
	}
	while (length > 0 && path[length - 1] == '/')
		length--;
	shown = memcpy(memory_take(memory, length + 2), path, length);
	shown[length] = '/';
	if (local->folder.only_file)
		TRY(resolve(shown, rules->access, local->resolved, err));

	local->descriptor = open_plainly(AT_FDCWD, local->resolved, O_PATH | O_DIRECTORY);
	if (local->descriptor < 0)
		return system_error("open folder", shown, "", err);
	memory_on_destroy(memory, close_descriptor, &local->descriptor);
	local->folder.path = shown;
	local->rules = *rules;
	*out = &local->folder;
	return true;
}

/* A link that leads nowhere counts as a file, so that opening it names it in an error. */
static bool
entry_is_folder(DIR *directory, const struct dirent *entry)
{
	struct stat status;

	if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return fstatat(dirfd(directory), entry->d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

static void
close_directory(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

static bool
local_list(const Folder *folder, const FolderRequest *request, Arena *names, Buffer *entries,
		   Error *err)
{
	SCOPED(close_directory) DIR *directory = NULL;
	const char *name = request->name;
	const struct dirent *found;
	int descriptor;

	TRY(open_below((const LocalFolder *) folder, name, O_RDONLY | O_DIRECTORY, &descriptor, err));
	directory = fdopendir(descriptor);
	if (!directory)
	{
		system_error("list folder", folder->path, name, err);
		close(descriptor);
		return false;
	}
	for (errno = 0; (found = readdir(directory)); errno = 0)
	{
		size_t size = strlen(found->d_name) + 1;
		FolderEntry entry;
		char *copy;

		if (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0)
			continue;
		TRY(copy = arena_alloc_bytes(names, size, err));
		entry = (FolderEntry){memcpy(copy, found->d_name, size),
							  .is_folder = entry_is_folder(directory, found)};
		TRY(buffer_append(entries, &entry, sizeof entry, err));
	}
	return errno == 0 || system_error("list folder", folder->path, name, err);
}

static int64_t
nanoseconds(struct timespec time)
{
	return (int64_t) ((uint64_t) time.tv_sec * SECOND + time.tv_nsec);
}

/* now was read before the status was, so a file that is settled by it was so already. */
static void
describe_entry(const struct stat *status, struct timespec now, FileEntry *entry)
{
	static _Atomic uint64_t unsettled_count;
	int64_t settling = status->st_ctim.tv_nsec == 0 ? COARSE_SETTLING_TIME : SETTLING_TIME;

	entry->size = status->st_size;
	entry->modified = nanoseconds(status->st_mtim);
	entry->changed = nanoseconds(status->st_ctim);
	entry->unsettled = entry->changed > nanoseconds(now) - settling;

	uint64_t identity[] = {status->st_dev, status->st_ino,
						   entry->size,	   entry->modified,
						   entry->changed, entry->unsettled ? ++unsettled_count : 0};

	entry->version = XXH3_64bits(identity, sizeof identity);
}

static bool
local_open(const Folder *folder, const char *name, Memory *memory, File *file, Error *err)
{
	struct timespec now;
	struct stat status;

	/* Without O_NONBLOCK, a named pipe would hold the thread until someone wrote to it. */
	TRY(open_below((const LocalFolder *) folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY,
				   &file->descriptor, err));
	memory_on_destroy(memory, close_descriptor, &file->descriptor);
	clock_gettime(CLOCK_REALTIME, &now);
	if (fstat(file->descriptor, &status) != 0)
		return system_error("open file", file->entry.path, "", err);
	if (!S_ISREG(status.st_mode))
		return error_set(err, ERROR_IO, "\"%s\" is not a regular file", file->entry.path);
	describe_entry(&status, now, &file->entry);
	return true;
}

/* Listing has checked the links among its folders, and one that is a link itself must be opened. */
static bool
local_peek(const Folder *folder, const char *name, FileEntry *out)
{
	int descriptor = ((const LocalFolder *) folder)->descriptor;
	struct timespec now;
	struct stat status;

	clock_gettime(CLOCK_REALTIME, &now);
	TRY(fstatat(descriptor, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode));
	describe_entry(&status, now, out);
	return true;
}

static bool
local_read(const File *file, uint64_t offset, size_t size, void *out, Error *err)
{
	struct stat status;

	for (size_t done = 0; done < size;)
	{
		ssize_t count =
			pread(file->descriptor, (char *) out + done, size - done, (off_t) (offset + done));

		if (count == 0)
			return file_changed(file->entry.path, err);
		if (count < 0 && errno != EINTR)
			return system_error("read file", file->entry.path, "", err);
		done += MAX(count, 0);
	}

	/* A file that was only renamed, removed or replaced still has its old bytes for us. */
	if (fstat(file->descriptor, &status) != 0)
		return system_error("read file", file->entry.path, "", err);
	if ((uint64_t) status.st_size != file->entry.size ||
		nanoseconds(status.st_mtim) != file->entry.modified)
		return file_changed(file->entry.path, err);
	return true;
}

const Storage local_storage = {
	.prefix = "/",
	.locate = local_locate,
	.list = local_list,
	.open = local_open,
	.read = local_read,
	.peek = local_peek,
};

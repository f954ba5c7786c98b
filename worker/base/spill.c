/*
 * spill.c
 *		Shares out a query's file in extents, and keeps all files within their limits.
 *
 * Extents come in size classes, and a discarded one is used again: writing over
 * cached pages costs less than making new ones.  The limits count the file's length.
 */
#include "base/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/pool.h"
#include "base/size_class.h"

#define LEAST_EXTENT 1024

/* Past its first few, a file grows in whole steps. */
#define STEP_BYTES ((size_t) 256 << 10)
#define LEAST_STEPPED_BYTES (4 * STEP_BYTES)

/* The system takes some milliseconds to free so large a file. */
#define SLOW_CLOSE_BYTES ((size_t) 64 << 20)

typedef struct Extent
{
	size_t offset;
	size_t size; /* of the block in it */
	int class;
	struct Extent *next_free;
} Extent;

struct SpillSpace
{
	size_t limit;

	pthread_mutex_t lock; /* guards the rest */
	int descriptor;		  /* open if length is not 0 */
	size_t length;
	size_t extents_end;
	size_t extents_in_use;
	size_t worker_limit; /* as it was when the file was made */
	Extent **free;		 /* by class */
	Arena arena;
};

struct SpillFile
{
	Memory *memory;
	SpillSpace *space;

	pthread_mutex_t lock; /* guards the rest */
	Extent **blocks;	  /* null where discarded */
	size_t count;
	size_t capacity;
	size_t bytes;
};

static const char *chosen_folder;
static atomic_size_t chosen_limit;
static atomic_size_t in_use;

void
spill_set_folder(const char *folder)
{
	chosen_folder = folder;
}

void
spill_set_limit(size_t limit)
{
	chosen_limit = limit;
}

size_t
spill_bytes_in_use(void)
{
	return in_use;
}

/* /tmp is often kept in memory. */
static const char *
folder_name(void)
{
	const char *folder = chosen_folder ? chosen_folder : getenv("TMPDIR");

	return folder && *folder ? folder : "/var/tmp";
}

static bool
fail_on_file(const char *action, int cause, Error *err)
{
	bool is_full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;

	error_write(err, is_full ? ERROR_DISK_FULL : ERROR_IO,
				"could not %s a spill file in \"%s\" on a worker: %s", action, folder_name(),
				strerror(cause));
	return is_full && error_hint(err, "Free some disk space, or raise drill.query_memory.");
}

static bool
open_nameless(int *out, Error *err)
{
	char path[PATH_MAX];

	*out = open(folder_name(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
	if (*out < 0 && (errno == EOPNOTSUPP || errno == EISDIR))
	{
		snprintf(path, sizeof path, "%s/drill-spill-XXXXXX", folder_name());
		*out = mkostemp(path, O_CLOEXEC);
		if (*out >= 0)
			unlink(path);
	}
	return *out >= 0 || fail_on_file("create", errno, err);
}

bool
spill_check_folder(Error *err)
{
	int descriptor;

	TRY(open_nameless(&descriptor, err));
	close(descriptor);
	return true;
}

void
spill_allow(Memory *query, size_t limit)
{
	SpillSpace *space;

	if (limit == 0)
		return;
	space = MEMORY_NEW(query, SpillSpace, 1);
	space->limit = limit;
	space->arena.memory = query;
	pthread_mutex_init(&space->lock, NULL);
	memory_set_spill_space(query, space);
}

static bool
find_worker_limit(size_t *out, Error *err)
{
	struct statvfs disk;

	*out = chosen_limit;
	if (*out > 0)
		return true;
	if (statvfs(folder_name(), &disk) != 0)
		return fail_on_file("create", errno, err);
	if (disk.f_blocks > 0 && disk.f_bavail == 0)
		return fail_on_file("create", ENOSPC, err);

	/* Some file systems tell no size. */
	*out = disk.f_blocks > 0 ? (disk.f_bavail * disk.f_frsize + in_use) / 2 : SIZE_MAX;
	return true;
}

static bool
fail_on_limit(const char *whose, size_t limit, const char *hint, Error *err)
{
	error_write(err, ERROR_SPILL_LIMIT, "spill limit exceeded on a worker");
	(void) error_detail(err, "%s more than the limit of %zu kB on disk.", whose, limit >> 10);
	return error_hint(err, "%s", hint);
}

/* The worker's last eighth is for small users, so that those who fill it are the ones who fail. */
static bool
charge(const SpillSpace *space, size_t size, Error *err)
{
	size_t length = space->length + size;
	size_t shared = space->worker_limit;
	size_t own = space->limit == SPILL_DEFAULT_LIMIT ? shared / 5 * 4 : space->limit;
	const char *hint = "Raise the worker's --spill-limit, or drill.local_spill_limit.";

	if (length > own)
		return fail_on_limit("The query needs", own,
							 own == space->limit ? "Raise drill.spill_limit." : hint, err);
	if (atomic_fetch_add(&in_use, size) + size <= shared - (length > shared / 16 ? shared / 8 : 0))
		return true;
	in_use -= size;
	return fail_on_limit("The worker's queries need", shared, hint, err);
}

/*
 * Linux caches one aligned write in one large page, which the small blocks then
 * share.  Writing, reading and freeing it cost less than half as much.
 */
static void
cache_last_step(const SpillSpace *space)
{
	static char zeros[STEP_BYTES];
	off_t offset = (off_t) (space->length - STEP_BYTES);

	/* A block's own write reports any failure. */
	(void) !pwrite(space->descriptor, zeros, STEP_BYTES, offset);
}

static bool
space_lengthen(SpillSpace *space, size_t length, Error *err)
{
	bool is_stepped = length > LEAST_STEPPED_BYTES;
	size_t size = length + (is_stepped ? -length % STEP_BYTES : 0) - space->length;

	if (space->length == 0)
		TRY(find_worker_limit(&space->worker_limit, err));
	TRY(charge(space, size, err));
	if (space->length == 0)
	{
		if (!open_nameless(&space->descriptor, err))
		{
			in_use -= size;
			return NULL;
		}
		space->free = MEMORY_NEW(space->arena.memory, Extent *, SIZE_CLASSES);
	}
	space->length += size;
	if (is_stepped)
		cache_last_step(space);
	return true;
}

static Extent *
space_grow(SpillSpace *space, int class, Error *err)
{
	size_t end = space->extents_end + size_class_bytes(class);
	Extent *extent;

	TRY(end <= space->length || space_lengthen(space, end, err));
	extent = ARENA_NEW(&space->arena, Extent, 1);
	*extent = (Extent){.offset = space->extents_end, .class = class};
	space->extents_end = end;
	return extent;
}

static Extent *
space_reuse(SpillSpace *space, int least)
{
	for (int class = least; space->free && class <= least + SIZE_CLASSES_PER_DOUBLING; class ++)
		if (space->free[class])
		{
			Extent *extent = space->free[class];

			space->free[class] = extent->next_free;
			return extent;
		}
	return NULL;
}

static Extent *
space_take(SpillSpace *space, size_t size, Error *err)
{
	int class = size_class_of(MAX(size, LEAST_EXTENT));
	Extent *extent;

	pthread_mutex_lock(&space->lock);
	extent = space_reuse(space, class);
	if (!extent)
		extent = space_grow(space, class, err);
	if (extent)
	{
		extent->size = size;
		space->extents_in_use++;
	}
	pthread_mutex_unlock(&space->lock);
	return extent;
}

static void
close_file(int descriptor, size_t length)
{
	if (length >= SLOW_CLOSE_BYTES)
		pool_step_aside();
	close(descriptor);
	in_use -= length;
	if (length >= SLOW_CLOSE_BYTES)
		pool_step_back();
}

static void
space_give_back(SpillSpace *space, Extent *extent)
{
	size_t emptied = 0;
	int descriptor;

	pthread_mutex_lock(&space->lock);
	descriptor = space->descriptor;
	extent->next_free = space->free[extent->class];
	space->free[extent->class] = extent;
	if (--space->extents_in_use == 0)
	{
		emptied = space->length;
		space->length = space->extents_end = 0;
		memory_free(space->free);
		space->free = NULL;
		arena_free(&space->arena);
	}
	pthread_mutex_unlock(&space->lock);

	if (emptied > 0)
		close_file(descriptor, emptied);
}

static void
discard_all(void *argument)
{
	SpillFile *file = argument;

	for (size_t number = 0; number < file->count; number++)
		spill_discard(file, number);
}

SpillFile *
spill_file_create(Memory *memory)
{
	Memory *own = memory_create(memory, "spill file", MEMORY_UNLIMITED);
	SpillFile *file = MEMORY_NEW(own, SpillFile, 1);

	file->memory = own;
	file->space = memory_spill_space(memory);
	pthread_mutex_init(&file->lock, NULL);
	memory_on_destroy(own, discard_all, file);
	return file;
}

void
spill_file_destroy(SpillFile *file)
{
	if (file)
		memory_destroy(file->memory);
}

/* The descriptor cannot change while the caller has an extent. */
static bool
transfer(const SpillSpace *space, const Extent *extent, char *bytes, bool is_write, Error *err)
{
	for (size_t done = 0; done < extent->size;)
	{
		off_t offset = (off_t) (extent->offset + done);
		size_t rest = extent->size - done;
		ssize_t moved = is_write ? pwrite(space->descriptor, bytes + done, rest, offset)
								 : pread(space->descriptor, bytes + done, rest, offset);

		if (moved > 0)
			done += moved;
		else if (moved == 0 || errno != EINTR)
			return fail_on_file(is_write ? "write to" : "read", moved == 0 ? EIO : errno, err);
	}
	return true;
}

static size_t
add_block(SpillFile *file, Extent *extent)
{
	size_t number;

	pthread_mutex_lock(&file->lock);
	if (file->count == file->capacity)
	{
		Extent **blocks;

		file->capacity = MAX(8, file->capacity * 2);
		blocks = MEMORY_NEW(file->memory, Extent *, file->capacity);
		if (file->blocks)
			memcpy(blocks, file->blocks, file->count * sizeof(Extent *));
		memory_free(file->blocks);
		file->blocks = blocks;
	}
	number = file->count++;
	file->blocks[number] = extent;
	file->bytes += extent->size;
	pthread_mutex_unlock(&file->lock);
	return number;
}

bool
spill_write(SpillFile *file, const void *bytes, size_t size, size_t *number, Error *err)
{
	Extent *extent;
	size_t added;

	if (!file->space)
		return fail_on_limit("The query needs", 0, "Raise drill.spill_limit.", err);
	TRY(extent = space_take(file->space, size, err));
	if (!transfer(file->space, extent, (char *) bytes, true, err))
	{
		space_give_back(file->space, extent);
		return false;
	}
	added = add_block(file, extent);
	if (number)
		*number = added;
	memory_count_spilled(file->memory, size);
	return true;
}

static size_t
read_locked(SpillFile *file, const size_t *field)
{
	size_t value;

	pthread_mutex_lock(&file->lock);
	value = *field;
	pthread_mutex_unlock(&file->lock);
	return value;
}

size_t
spill_block_count(SpillFile *file)
{
	return read_locked(file, &file->count);
}

size_t
spill_file_bytes(SpillFile *file)
{
	return read_locked(file, &file->bytes);
}

static Extent *
find_block(SpillFile *file, size_t number, bool forget)
{
	Extent *extent;

	pthread_mutex_lock(&file->lock);
	extent = file->blocks[number];
	if (forget)
		file->blocks[number] = NULL;
	pthread_mutex_unlock(&file->lock);
	return extent;
}

size_t
spill_block_size(SpillFile *file, size_t number)
{
	return find_block(file, number, false)->size;
}

bool
spill_read(SpillFile *file, size_t number, void *out, Error *err)
{
	return transfer(file->space, find_block(file, number, false), out, false, err);
}

bool
spill_read_buffer(SpillFile *file, size_t number, Buffer *out, Error *err)
{
	size_t size = spill_block_size(file, number);

	if (size > out->capacity)
		buffer_free(out);
	TRY(buffer_reserve(out, size, err));
	out->size = size;
	return spill_read(file, number, out->data, err);
}

void
spill_discard(SpillFile *file, size_t number)
{
	Extent *extent = find_block(file, number, true);

	if (extent)
		space_give_back(file->space, extent);
}

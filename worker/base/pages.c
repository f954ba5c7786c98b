/*
 * pages.c
 *		Keeps large blocks for reuse, in size classes, while there is room for them.
 */
#include "base/pages.h"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/reserve.h"
#include "base/size_class.h"

/* The sanitizer sees only what comes from the heap. */
#ifdef __SANITIZE_ADDRESS__
#define LEAST_MAPPED SIZE_MAX
#else
#define LEAST_MAPPED ((size_t) 32 << 10)
#endif

#define HUGE_PAGE ((size_t) 2 << 20)

/* Beyond this, kept blocks that fit no request make way for new mappings. */
#define KEPT_WHILE_GROWING ((size_t) 96 << 20)

/* Code, stacks and the buffers of libraries. */
#define PROGRAM_BYTES ((size_t) 32 << 20)

/* A spare end of less than this is not worth a system call. */
#define LEAST_CUT ((size_t) 16 << 10)

/* Clearing more at once would hold up a cancel, so the system does it as pages are touched. */
#define LEAST_CLEARED_LAZILY ((size_t) 256 << 20)

/* Parts of the limit: what spare ends or holes may take, and how much comes between two measurements. */
#define SPARE_PARTS 32
#define MEASURE_PARTS 64

typedef struct Kept
{
	struct Kept *next;
} Kept;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Kept *kept[SIZE_CLASSES];
static atomic_size_t kept_bytes;

static atomic_size_t limit = SIZE_MAX;
static atomic_size_t mapped_bytes; /* in use, with the spare ends that may be resident */
static atomic_size_t spare_bytes;
static atomic_size_t unmeasured_bytes;

static atomic_size_t heap_bytes; /* in use */
static atomic_size_t heap_peak;	 /* since the last trim, so about what is resident */

/* Takes a kept block of the first class from first to last, in either direction, that has one. */
static Pages
take_kept(int first, int last)
{
	Pages pages = {0};
	int step = first <= last ? 1 : -1;

	pthread_mutex_lock(&lock);
	for (int class = first; class != last + step && !pages.start; class += step)
		if (kept[class])
		{
			pages = (Pages){.start = kept[class], .size = size_class_bytes(class)};
			kept[class] = kept[class]->next;
			kept_bytes -= pages.size;
		}
	pthread_mutex_unlock(&lock);
	return pages;
}

static void
unmap_kept(size_t keep)
{
	while (kept_bytes > keep)
	{
		Pages pages = take_kept(SIZE_CLASSES - 1, 0);

		if (pages.start)
			munmap(pages.start, pages.size);
	}
}

static void
trim_heap(void)
{
	heap_peak = heap_bytes;
	malloc_trim(0);
}

/* 0 if the system does not tell. */
static size_t
resident_bytes(void)
{
	char text[128] = "";
	int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	const char *second;

	if (file < 0)
		return 0;
	second = read(file, text, sizeof text - 1) > 0 ? strchr(text, ' ') : NULL;
	close(file);
	return second ? strtoull(second, NULL, 10) * getpagesize() : 0;
}

/*
 * For before the process grows.  Only the system knows what the heap and the
 * libraries hold, so it is asked now and then.
 */
static void
make_room(size_t size)
{
	size_t most = limit;
	size_t resident;
	size_t held;

	if (atomic_fetch_add(&unmeasured_bytes, size) + size < most / MEASURE_PARTS)
		return;
	unmeasured_bytes = 0;
	resident = resident_bytes() + size;
	if (resident <= most)
		return;
	held = kept_bytes;
	unmap_kept(held - MIN(held, resident - most));
	if (resident - most > held)
		trim_heap();
}

/* Blocks that are in use but not yet touched are in no measurement. */
static size_t
most_to_keep(size_t coming)
{
	size_t most = limit;
	size_t taken = MAX(most / 8, PROGRAM_BYTES) + mapped_bytes + heap_peak + coming;

	return most - MIN(most, taken);
}

static void *
map_pages(size_t size)
{
	size_t margin = size >= HUGE_PAGE ? HUGE_PAGE : 0;
	char *start =
		mmap(NULL, size + margin, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t lead;

	if (start == MAP_FAILED)
		return NULL;
	if (margin == 0)
		return start;

	/* Huge pages make faults and TLB misses rare, but only cover aligned ranges. */
	lead = -(uintptr_t) start % HUGE_PAGE;
	if (lead > 0)
		munmap(start, lead);
	munmap(start + lead + size, margin - lead);
	madvise(start + lead, size, MADV_HUGEPAGE);
	return start + lead;
}

static Pages
map_new(size_t size)
{
	size_t held = kept_bytes;
	size_t keep = MAX(KEPT_WHILE_GROWING, held - MIN(held, size));
	size_t most = most_to_keep(size);

	unmap_kept(MIN(keep, most));
	if (most == 0 && heap_peak > heap_bytes + limit / SPARE_PARTS)
		trim_heap();
	make_room(size);
	return (Pages){.start = map_pages(size), .size = size};
}

/* Counts the end that was not asked for, or gives it back if such ends come to too much. */
static void
settle_spare_end(Pages *pages, bool is_new)
{
	size_t page = getpagesize();
	size_t end = (pages->used + page - 1) / page * page;

	/* Only a huge page makes untouched memory resident. */
	if (is_new && pages->size < HUGE_PAGE)
		return;
	pages->spare = pages->size - pages->used;
	if (pages->spare >= LEAST_CUT + page && spare_bytes + pages->spare > limit / SPARE_PARTS)
	{
		if (pages->size >= HUGE_PAGE)
			madvise((char *) pages->start + end, pages->size - end, MADV_NOHUGEPAGE);
		madvise((char *) pages->start + end, pages->size - end, MADV_DONTNEED);
		pages->spare = 0;
	}
	spare_bytes += pages->spare;
}

static void
clear(void *start, size_t size)
{
	if (size < LEAST_CLEARED_LAZILY || madvise(start, size, MADV_DONTNEED) != 0)
		memset(start, 0, size);
}

static Pages
get_from_heap(size_t size, bool zeroed)
{
	size_t in_use;
	void *start;

	make_room(size);
	start = aligned_alloc(64, size);
	if (!start)
		return (Pages){0};
	in_use = atomic_fetch_add(&heap_bytes, size) + size;
	if (in_use > heap_peak)
		heap_peak = in_use;
	if (zeroed)
		memset(start, 0, size);
	return (Pages){.start = start, .size = size, .used = size};
}

static Pages
try_to_get(size_t size, bool zeroed)
{
	Pages pages;
	bool is_new;
	int class;

	size = (size + 63) & ~(size_t) 63;
	if (size < LEAST_MAPPED)
		return get_from_heap(size, zeroed);

	class = size_class_of(size);
	pages = take_kept(class, class + SIZE_CLASSES_PER_DOUBLING / 2);
	is_new = !pages.start;
	if (is_new)
		pages = map_new(size_class_bytes(class));
	if (!pages.start)
		return pages;
	pages.used = size;
	settle_spare_end(&pages, is_new);
	mapped_bytes += pages.used + pages.spare;
	if (zeroed && !is_new)
		clear(pages.start, size);
	return pages;
}

Pages
pages_get(size_t size, bool zeroed)
{
	Pages pages = try_to_get(size, zeroed);

	if (pages.start || kept_bytes == 0)
		return pages;
	unmap_kept(0);
	return try_to_get(size, zeroed);
}

void
pages_put(Pages pages)
{
	Kept *block = pages.start;
	int class;

	if (pages.size < LEAST_MAPPED)
	{
		heap_bytes -= pages.size;
		reserve_free(pages.start);
		return;
	}
	class = size_class_of(pages.size);
	mapped_bytes -= pages.used + pages.spare;
	spare_bytes -= pages.spare;
	pthread_mutex_lock(&lock);
	block->next = kept[class];
	kept[class] = block;
	kept_bytes += pages.size;
	pthread_mutex_unlock(&lock);
}

void
pages_set_limit(size_t bytes)
{
	limit = bytes;
}

void
pages_trim(void)
{
	unmap_kept(0);
	trim_heap();
}

/*
 * pages.c
 *		Keeps large blocks for reuse, in size classes.
 */
#include "base/pages.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/error.h"

/* The sanitizer sees only what comes from the heap. */
#ifdef __SANITIZE_ADDRESS__
#define LEAST_MAPPED SIZE_MAX
#else
#define LEAST_MAPPED ((size_t) 32 << 10)
#endif

#define HUGE_PAGE ((size_t) 2 << 20)
#define CLASSES_PER_DOUBLING 4
#define CLASSES (64 * CLASSES_PER_DOUBLING)

/* Beyond this, kept blocks that fit no request make way for new mappings. */
#define KEPT_WHILE_GROWING ((size_t) 96 << 20)

typedef struct Kept
{
	struct Kept *next;
} Kept;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Kept *kept[CLASSES];
static size_t kept_bytes;

static size_t
class_size(int class)
{
	return (size_t) (CLASSES_PER_DOUBLING + class % CLASSES_PER_DOUBLING)
		   << (class / CLASSES_PER_DOUBLING);
}

/* The smallest class that holds the size. */
static int
class_of(size_t size)
{
	int shift = 61 - __builtin_clzll(size - 1);

	return shift * CLASSES_PER_DOUBLING + (int) ((size - 1) >> shift) - CLASSES_PER_DOUBLING + 1;
}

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
			pages = (Pages){kept[class], class_size(class), false};
			kept[class] = kept[class]->next;
			__atomic_sub_fetch(&kept_bytes, pages.size, __ATOMIC_RELAXED);
		}
	pthread_mutex_unlock(&lock);
	return pages;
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

Pages
pages_get(size_t size)
{
	Pages pages;
	size_t held;
	int class;

	size = (size + 63) & ~(size_t) 63;
	if (size < LEAST_MAPPED)
		return (Pages){aligned_alloc(64, size), size, false};

	class = class_of(size);
	pages = take_kept(class, class + CLASSES_PER_DOUBLING / 2);
	if (pages.start)
		return pages;

	size = class_size(class);
	held = __atomic_load_n(&kept_bytes, __ATOMIC_RELAXED);
	pages_trim(MAX(KEPT_WHILE_GROWING, held - MIN(held, size)));
	return (Pages){map_pages(size), size, true};
}

void
pages_put(void *start, size_t size)
{
	Kept *block = start;

	if (size < LEAST_MAPPED)
	{
		free(start);
		return;
	}
	pthread_mutex_lock(&lock);
	block->next = kept[class_of(size)];
	kept[class_of(size)] = block;
	__atomic_add_fetch(&kept_bytes, size, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&lock);
}

void
pages_trim(size_t keep)
{
	while (__atomic_load_n(&kept_bytes, __ATOMIC_RELAXED) > keep)
	{
		Pages pages = take_kept(CLASSES - 1, 0);

		if (pages.start)
			munmap(pages.start, pages.size);
	}
}

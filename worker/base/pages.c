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

typedef struct Kept
{
	struct Kept *next;
} Kept;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Kept *kept[SIZE_CLASSES];
static size_t kept_bytes;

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
			pages = (Pages){kept[class], size_class_bytes(class), false};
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

	class = size_class_of(size);
	pages = take_kept(class, class + SIZE_CLASSES_PER_DOUBLING / 2);
	if (pages.start)
		return pages;

	size = size_class_bytes(class);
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
	block->next = kept[size_class_of(size)];
	kept[size_class_of(size)] = block;
	__atomic_add_fetch(&kept_bytes, size, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&lock);
}

void
pages_trim(size_t keep)
{
	while (__atomic_load_n(&kept_bytes, __ATOMIC_RELAXED) > keep)
	{
		Pages pages = take_kept(SIZE_CLASSES - 1, 0);

		if (pages.start)
			munmap(pages.start, pages.size);
	}
}

/*
 * size_class.h
 *		Rounds sizes up to a few per doubling, so that freed room suits later requests.
 */
#ifndef DRILL_SIZE_CLASS_H
#define DRILL_SIZE_CLASS_H

#include <stddef.h>

#define SIZE_CLASSES_PER_DOUBLING 4
#define SIZE_CLASSES (64 * SIZE_CLASSES_PER_DOUBLING)

static inline size_t
size_class_bytes(int class)
{
	return (size_t) (SIZE_CLASSES_PER_DOUBLING + class % SIZE_CLASSES_PER_DOUBLING)
		   << (class / SIZE_CLASSES_PER_DOUBLING);
}

/* The smallest class that holds the size, which is more than 4. */
static inline int
size_class_of(size_t size)
{
	int shift = 61 - __builtin_clzll(size - 1);

	return (shift - 1) * SIZE_CLASSES_PER_DOUBLING + (int) ((size - 1) >> shift) + 1;
}

#endif

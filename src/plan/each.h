/*
 * each.h
 *		Loops over a List of pointers, with a typed variable.
 */
#ifndef DRILL_EACH_H
#define DRILL_EACH_H

#include "nodes/pg_list.h"

/* The list is evaluated once.  break and continue work, and item##_index counts from 0. */
#define for_each_item(Type, item, list)                                                            \
	for (const List *item##_list = (list), *item##_once = (const List *) 1; item##_once;           \
		 item##_once = NULL)                                                                       \
		for (int item##_index = 0; item##_once; item##_once = NULL)                                \
			for (Type * item; item##_index < list_length(item##_list) &&                           \
							  ((item) = list_nth(item##_list, item##_index), true);                \
				 item##_index++)

/* The position of a pointer in a list, or -1. */
static inline int
list_position(const List *list, const void *pointer)
{
	for (int i = 0; i < list_length(list); i++)
		if (list_nth(list, i) == pointer)
			return i;
	return -1;
}

#endif

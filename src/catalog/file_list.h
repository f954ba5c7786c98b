/*
 * file_list.h
 *		Turns a worker's list of files into ranges.
 */
#ifndef DRILL_FILE_LIST_H
#define DRILL_FILE_LIST_H

#include "proto/table.pb-c.h"

/* These take a null pointer for an empty list. */
extern size_t file_list_range_count(const Drill__FileList *list);

/* Writes that many, whose names stay the list's.  Raises an error if the list is malformed. */
extern void file_list_expand(const Drill__FileList *list, Drill__FileRange *out);

/* Room for so many, in the current memory context. */
extern Drill__FileRange *file_ranges_alloc(size_t count);

#endif

/*
 * file_index.h
 *		Finds a listed file by its name, and tells whether two workers' copies are alike.
 */
#ifndef DRILL_FILE_INDEX_H
#define DRILL_FILE_INDEX_H

#include "cluster/roster.h"
#include "proto/table.pb-c.h"

typedef struct file_index_hash FileIndex;

extern FileIndex *file_index_make(size_t expected);

/* Returns the range that was added under the same name before, or else adds this one. */
extern Drill__FileRange *file_index_add(FileIndex *index, Drill__FileRange *range);

/* Has the CPU fetch what adding the range will need: a large index is in no cache. */
extern void file_index_expect(const FileIndex *index, const Drill__FileRange *range);

/* Null if there is none. */
extern Drill__FileRange *file_index_find(FileIndex *index, const Drill__FileRange *namesake);

extern bool files_are_alike(const Drill__FileRange *a, const Drill__FileRange *b);

/* For errdetail: how two workers' files of one name differ.  The second may be null. */
extern char *files_describe_difference(const WorkerAddress *first, const Drill__FileRange *a,
									   const WorkerAddress *second, const Drill__FileRange *b);

#endif

/*
 * spill.h
 *		Blocks of bytes that wait on disk, for want of memory.
 *
 * All that a query spills goes into one file, which only the worker's user can
 * read and which has no name, so that it is gone after a crash too.  The file
 * is open only while it holds something.  A SpillFile is a numbered list of
 * blocks in it, and costs no descriptor.
 */
#ifndef DRILL_SPILL_H
#define DRILL_SPILL_H

#include <stdint.h>

#include "base/memory.h"

#define ERROR_DISK_FULL "53100"
#define ERROR_SPILL_LIMIT "53400"

/* As a query's limit: four fifths of the worker's. */
#define SPILL_DEFAULT_LIMIT SIZE_MAX

/* For the server. */

/* Before any query.  folder must last.  A null pointer is $TMPDIR, or else /var/tmp. */
void spill_set_folder(const char *folder);

/* Fails if no file can be made in the folder. */
MUST_CHECK bool spill_check_folder(Error *err);

/* For all queries together.  0 is half of the room that the disk would have without them. */
void spill_set_limit(size_t limit);

/* Lets a query's account, and those below it, spill so many bytes.  With 0, they do not spill. */
void spill_allow(Memory *query, size_t limit);

/* What all queries have on disk now. */
size_t spill_bytes_in_use(void);

/* For operators.  Any threads may write and read one SpillFile at once. */

typedef struct SpillFile SpillFile;

/* It ends with the account, whose operator reports what is written as "Spilled Bytes". */
SpillFile *spill_file_create(Memory *memory);

/* Ends it early.  Accepts null. */
void spill_file_destroy(SpillFile *file);

/* Adds a block; they are numbered from 0.  number may be null.  Blocks take at least 1 kB. */
MUST_CHECK bool spill_write(SpillFile *file, const void *bytes, size_t size, size_t *number,
							Error *err);

/* These count a block once its write has ended. */
size_t spill_block_count(SpillFile *file);
size_t spill_file_bytes(SpillFile *file);

size_t spill_block_size(SpillFile *file, size_t number);

/* out has room for spill_block_size bytes. */
MUST_CHECK bool spill_read(SpillFile *file, size_t number, void *out, Error *err);

/* Replaces the buffer's contents with the block. */
MUST_CHECK bool spill_read_buffer(SpillFile *file, size_t number, Buffer *out, Error *err);

/* Lets the query use a block's room again.  The others keep their numbers. */
void spill_discard(SpillFile *file, size_t number);

#endif

/*
 * spill_run.h
 *		Record batches in a spill file.
 *
 * Each block of the file is a frame.  Any number of writers may add to one
 * file; a lone writer's batches come back in order.  They come back as they
 * went in, or cut smaller, so gather small ones first where speed matters.
 */
#ifndef DRILL_SPILL_RUN_H
#define DRILL_SPILL_RUN_H

#include "base/arena.h"
#include "base/spill.h"
#include "proto/batch.h"

/* For one thread at a time. */
typedef struct SpillWriter
{
	SpillFile *file; /* may be changed after a flush */
	uint32_t width;
	size_t frame_bytes;
	Buffer frame;
} SpillWriter;

/* The writer and each reader hold about frame_bytes; less than 32 kB is slow. */
SpillWriter spill_writer(SpillFile *file, uint32_t width, size_t frame_bytes, Memory *memory);

MUST_CHECK bool spill_writer_add(SpillWriter *writer, const Batch *batch, Error *err);

/* Writes what is buffered.  The writer can go on. */
MUST_CHECK bool spill_writer_flush(SpillWriter *writer, Error *err);

/* The same, and frees the buffer. */
MUST_CHECK bool spill_writer_finish(SpillWriter *writer, Error *err);

/* For one thread at a time.  It may be moved between calls. */
typedef struct SpillReader
{
	SpillFile *file;

	/* These may be set before reading. */
	bool discards; /* each block, once it is read */
	size_t next;   /* block */
	size_t end;	   /* the block to stop before, if the file has more */

	FrameReader decoder;
	Buffer frame;
	Arena arena;
} SpillReader;

/* types must last. */
SpillReader spill_reader(SpillFile *file, const DataType *types, uint32_t width, Memory *memory);

/* The batch lasts until the next call.  It has no rows at the end. */
MUST_CHECK bool spill_reader_next(SpillReader *reader, Batch *out, Error *err);

/* Whether the next batch would have no rows. */
bool spill_reader_is_done(const SpillReader *reader);

/* Frees its buffers, but not the file. */
void spill_reader_free(SpillReader *reader);

#endif

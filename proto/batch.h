/*
 * batch.h
 *		Record batches as they travel between fragments.
 *
 * A frame is a run of encoded batches, so that small ones share a message.
 * Both ends know the types.  A frame is untrusted: decoding checks each
 * length, code and layout.  Frames start at a multiple of 8 bytes.
 */
#ifndef DRILL_BATCH_H
#define DRILL_BATCH_H

#include "proto/vector.h"

/* A frame is larger only if one row is. */
#define FRAME_BYTES (1 << 20)

/* The most that a single row may take. */
#define FRAME_MOST_BYTES 0x7f000000

/* What a frame costs in credit; the constant keeps tiny ones from piling up. */
static inline int64_t
frame_cost(size_t size)
{
	return (int64_t) size + 256;
}

/* Credit goes back in lumps, so that a short stream needs none. */
static inline bool
credit_is_due(int64_t owed, uint32_t window)
{
	return owed >= window / 4;
}

/* Some consecutive rows of a batch, to be encoded as one. */
typedef struct BatchPiece
{
	const Vector *columns;
	uint32_t width;
	uint32_t first;
	uint32_t rows;
	size_t most_bytes; /* of its encoding */
} BatchPiece;

/* The rows from first on, or as many as keep within the budget, but at least one. */
BatchPiece batch_piece(const Batch *batch, uint32_t width, uint32_t first, size_t budget);

/*
 * Returns the bytes written, a multiple of 8.  With squeeze, it takes the time
 * to store integers in fewer bytes, which pays where frames are encrypted.
 */
size_t batch_encode(const BatchPiece *piece, bool squeeze, char *out);

typedef struct FrameReader
{
	const DataType *types;
	uint32_t width;

	/* Gives memory that lasts as long as the batch.  BATCH_ROWS bounds the sizes. */
	void *(*take)(void *argument, size_t size);
	void *argument;

	char *next;
	size_t remaining;
} FrameReader;

/*
 * Decodes the next batch, which has at least one row and points into the
 * frame.  False if the frame is malformed.
 */
bool batch_decode(FrameReader *reader, Batch *out);

#endif

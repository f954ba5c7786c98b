/*
 * codec.h
 *		Decompresses blocks whose size is known beforehand.
 */
#ifndef DRILL_CODEC_H
#define DRILL_CODEC_H

#include <stdint.h>

#include "base/memory.h"

typedef enum Codec
{
	CODEC_NONE,
	CODEC_SNAPPY,
	CODEC_GZIP, /* one member or several */
	CODEC_BROTLI,
	CODEC_ZSTD,
	CODEC_LZ4,		 /* one bare block */
	CODEC_LZ4_HADOOP /* blocks behind their sizes, or whatever else went by the name LZ4 */
} Codec;

/* The libraries' state, for one thread.  It lasts until memory is destroyed. */
typedef struct Decompressor Decompressor;

Decompressor *decompressor_create(Memory *memory);

/* Room for input that is needed only until it is decompressed.  The next call takes it back. */
MUST_CHECK uint8_t *decompressor_stage(Decompressor *decompressor, size_t size, Error *err);

/*
 * Fails unless the input gives exactly output_size bytes.  Both sizes are
 * below 2 GB.  Errors name no file.
 */
MUST_CHECK bool codec_decompress(Decompressor *decompressor, Codec codec, const uint8_t *input,
								 size_t input_size, uint8_t *output, size_t output_size,
								 Error *err);

#endif

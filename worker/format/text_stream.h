/*
 * text_stream.h
 *		Reads a text file from start to end, through gzip or zstd if it needs that.
 */
#ifndef DRILL_TEXT_STREAM_H
#define DRILL_TEXT_STREAM_H

#include "format/codec.h"
#include "storage/file.h"

/* What a file's first bytes say of it. */
typedef struct TextShape
{
	Codec codec;	/* none, gzip or zstd */
	uint32_t start; /* of the text: past a byte order mark */
} TextShape;

typedef struct TextStream TextStream;

/* Refuses text in UTF-16 or UTF-32. */
MUST_CHECK bool text_stream_shape(const File *file, Memory *memory, TextShape *out, Error *err);

/* For one thread.  It lasts until memory is destroyed. */
TextStream *text_stream_create(Memory *memory);

/* Offsets count bytes of text.  With a codec, the stream runs to the file's end. */
MUST_CHECK bool text_stream_start(TextStream *stream, const File *file, Codec codec, uint64_t start,
								  uint64_t end, Error *err);

/* *got is less than size only at the end. */
MUST_CHECK bool text_stream_read(TextStream *stream, char *out, size_t size, size_t *got,
								 Error *err);

/* The bytes of the file that have been read since the last call. */
uint64_t text_stream_take_bytes_read(TextStream *stream);

/* The line, from 1, of an offset in the text.  It reads all before that, so it is for errors. */
MUST_CHECK bool text_stream_line_number(const File *file, Codec codec, uint64_t offset,
										Memory *memory, uint64_t *out, Error *err);

#endif

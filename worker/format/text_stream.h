/*
 * text_stream.h
 *		Reads a text file from start to end, as UTF-8, through gzip or zstd if it needs that.
 */
#ifndef DRILL_TEXT_STREAM_H
#define DRILL_TEXT_STREAM_H

#include "format/codec.h"
#include "storage/file.h"

/* What a file's first bytes say of it. */
typedef struct TextShape
{
	Codec codec;		  /* none, gzip or zstd */
	uint32_t start;		  /* of the text: past a byte order mark */
	const char *encoding; /* null for UTF-8 */
} TextShape;

#define TEXT_ENDINGS(ending) ending, ending ".gz", ending ".zst"

/* Whether offsets in the text are offsets in the file, so that reading can start anywhere. */
static inline bool
text_is_seekable(TextShape shape)
{
	return shape.codec == CODEC_NONE && !shape.encoding;
}

typedef struct TextStream TextStream;

/* A byte order mark overrules the encoding, which has PostgreSQL's name, or is null for UTF-8. */
MUST_CHECK bool text_stream_shape(const File *file, const char *encoding, Memory *memory,
								  TextShape *out, Error *err);

/* For one thread.  It lasts until memory is destroyed. */
TextStream *text_stream_create(Memory *memory);

/* Offsets count bytes of UTF-8.  With a codec or an encoding, the stream runs to the file's end. */
MUST_CHECK bool text_stream_start(TextStream *stream, const File *file, TextShape shape,
								  uint64_t start, uint64_t end, Error *err);

/* *got is less than size only at the end. */
MUST_CHECK bool text_stream_read(TextStream *stream, char *out, size_t size, size_t *got,
								 Error *err);

/* The bytes of the file that have been read since the last call. */
uint64_t text_stream_take_bytes_read(TextStream *stream);

/* The error of a record that passes its format's limit. */
void text_record_is_too_long(size_t limit, Error *err);

/* Rewords the error of a refused allocation, when so many bytes of the record had been read. */
void text_record_does_not_fit(size_t size, Error *err);

typedef struct TextPlace
{
	const File *file;
	TextShape shape;
	uint64_t offset;
	const char *part_kind; /* such as "field" */
	const char *part;	   /* its name, or null */
} TextPlace;

/* Always false: puts the file, line and part before the message.  It reads all text up to there. */
bool text_stream_locate(const TextPlace *place, Memory *memory, Error *err);

#endif

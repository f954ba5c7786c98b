/*
 * text_stream.c
 *		Reads a text file from start to end, through gzip or zstd if it needs that.
 */
#include "format/text_stream.h"

#include <string.h>
#include <zlib.h>
#include <zstd.h>

#define INPUT_SIZE ((size_t) 64 << 10)

/* Makes zlib expect a gzip header. */
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct TextStream
{
	Memory *memory;
	const File *file;
	Codec codec;
	uint64_t next; /* in the file */
	uint64_t end;
	uint64_t bytes_read;

	ZSTD_inBuffer input; /* of either codec */
	bool inside_frame;
	z_stream gzip;
	ZSTD_DCtx *zstd;
};

static void
release(void *argument)
{
	TextStream *stream = argument;

	inflateEnd(&stream->gzip);
	ZSTD_freeDCtx(stream->zstd);
}

TextStream *
text_stream_create(Memory *memory)
{
	TextStream *stream = MEMORY_NEW(memory, TextStream, 1);

	stream->memory = memory;
	memory_on_destroy(memory, release, stream);
	return stream;
}

static bool
read_plain(TextStream *stream, void *out, size_t size, size_t *got, Error *err)
{
	*got = MIN(size, stream->end - MIN(stream->next, stream->end));
	if (*got > 0)
		TRY(file_read(stream->file, stream->next, *got, out, err));
	stream->next += *got;
	stream->bytes_read += *got;
	return true;
}

/* Returns what is wrong with the data, or null. */
static const char *
decompress_some(TextStream *stream, ZSTD_outBuffer *output)
{
	z_stream *gzip = &stream->gzip;
	int status;

	if (stream->codec == CODEC_ZSTD)
	{
		size_t hint = ZSTD_decompressStream(stream->zstd, output, &stream->input);

		stream->inside_frame = hint != 0;
		return ZSTD_isError(hint) ? ZSTD_getErrorName(hint) : NULL;
	}
	gzip->next_in = (Bytef *) stream->input.src + stream->input.pos;
	gzip->avail_in = stream->input.size - stream->input.pos;
	gzip->next_out = (Bytef *) output->dst + output->pos;
	gzip->avail_out = output->size - output->pos;
	status = inflate(gzip, Z_NO_FLUSH);
	stream->input.pos = stream->input.size - gzip->avail_in;
	output->pos = output->size - gzip->avail_out;

	/* A file may hold several members. */
	stream->inside_frame = status != Z_STREAM_END;
	if (status == Z_STREAM_END)
		status = inflateReset(gzip);
	if (status == Z_OK || status == Z_BUF_ERROR)
		return NULL;
	return gzip->msg ? gzip->msg : zError(status);
}

bool
text_stream_read(TextStream *stream, char *out, size_t size, size_t *got, Error *err)
{
	ZSTD_outBuffer output = {out, size, 0};

	if (stream->codec == CODEC_NONE)
		return read_plain(stream, out, size, got, err);
	while (output.pos < size)
	{
		size_t before = output.pos;
		const char *problem;

		if (stream->input.pos == stream->input.size)
		{
			stream->input.pos = 0;
			TRY(read_plain(stream, (void *) stream->input.src, INPUT_SIZE, &stream->input.size,
						   err));
		}
		if (stream->input.size == 0 && !stream->inside_frame)
			break;
		problem = decompress_some(stream, &output);
		if (!problem && stream->input.size == 0 && output.pos == before && stream->inside_frame)
			problem = "it is cut short";
		if (problem)
			return error_set(err, ERROR_CORRUPT, "cannot decompress file \"%s\": %s",
							 stream->file->entry.path, problem);
	}
	*got = output.pos;
	return true;
}

static bool
reset_codec(TextStream *stream)
{
	if (stream->codec == CODEC_GZIP && stream->gzip.state)
		return inflateReset(&stream->gzip) == Z_OK;
	if (stream->codec == CODEC_GZIP)
		return inflateInit2(&stream->gzip, GZIP_WINDOW_BITS) == Z_OK;
	if (!stream->zstd)
		stream->zstd = ZSTD_createDCtx();
	return stream->zstd && !ZSTD_isError(ZSTD_DCtx_reset(stream->zstd, ZSTD_reset_session_only));
}

bool
text_stream_start(TextStream *stream, const File *file, Codec codec, uint64_t start, uint64_t end,
				  Error *err)
{
	stream->file = file;
	stream->codec = codec;
	stream->next = codec == CODEC_NONE ? start : 0;
	stream->end = codec == CODEC_NONE ? MIN(end, file->entry.size) : file->entry.size;
	if (codec == CODEC_NONE)
		return true;

	if (!stream->input.src)
		stream->input.src = memory_take_unzeroed(stream->memory, INPUT_SIZE);
	stream->input.pos = stream->input.size = 0;
	stream->inside_frame = false;
	if (!reset_codec(stream))
		return error_set(err, ERROR_OUT_OF_MEMORY, "out of memory on a worker");
	for (size_t got = 1; start > 0 && got > 0; start -= got)
	{
		char skipped[256];

		TRY(text_stream_read(stream, skipped, MIN(start, sizeof skipped), &got, err));
	}
	return true;
}

uint64_t
text_stream_take_bytes_read(TextStream *stream)
{
	uint64_t bytes = stream->bytes_read;

	stream->bytes_read = 0;
	return bytes;
}

static bool
read_head(const File *file, Codec codec, Memory *memory, char head[4], Error *err)
{
	TextStream *stream = text_stream_create(memory);
	size_t got;

	return text_stream_start(stream, file, codec, 0, UINT64_MAX, err) &&
		   text_stream_read(stream, head, 4, &got, err);
}

bool
text_stream_shape(const File *file, Memory *memory, TextShape *out, Error *err)
{
	char head[4] = "";

	TRY(read_head(file, CODEC_NONE, memory, head, err));
	out->codec = CODEC_NONE;
	if (memcmp(head, "\x1f\x8b", 2) == 0 || memcmp(head, "\x28\xb5\x2f\xfd", 4) == 0)
	{
		Memory *scratch = memory_create(memory, "decompressor", MEMORY_UNLIMITED);
		bool read;

		out->codec = head[0] == '\x1f' ? CODEC_GZIP : CODEC_ZSTD;
		read = read_head(file, out->codec, scratch, memset(head, 0, sizeof head), err);
		memory_destroy(scratch);
		TRY(read);
	}
	out->start = memcmp(head, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	if (memcmp(head, "\xff\xfe", 2) != 0 && memcmp(head, "\xfe\xff", 2) != 0 &&
		memcmp(head, "\0\0\xfe\xff", 4) != 0)
		return true;
	error_write(err, ERROR_BAD_ENCODING, "file \"%s\" is in UTF-16 or UTF-32", file->entry.path);
	return error_hint(err, "Save it as UTF-8.");
}

bool
text_stream_line_number(const File *file, Codec codec, uint64_t offset, Memory *memory,
						uint64_t *out, Error *err)
{
	TextStream *stream = text_stream_create(memory);
	char *block = memory_take_unzeroed(memory, INPUT_SIZE);

	*out = 1;
	TRY(text_stream_start(stream, file, codec, 0, offset, err));
	for (size_t got = 1; offset > 0 && got > 0; offset -= got)
	{
		TRY(text_stream_read(stream, block, MIN(offset, INPUT_SIZE), &got, err));
		for (const char *next = block; (next = memchr(next, '\n', block + got - next)); next++)
			++*out;
	}
	return true;
}

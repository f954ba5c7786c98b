/*
 * text_stream.c
 *		Reads a text file from start to end, through gzip or zstd if it needs that.
 */
#include "format/text_stream.h"

#include <ctype.h>
#include <iconv.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "base/cancel.h"

#define INPUT_SIZE ((size_t) 64 << 10)
#define ENCODING_NAME_SIZE 32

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

	iconv_t converter; /* null for UTF-8 */
	Buffer raw;		   /* what it has yet to convert */
	size_t unit;	   /* the bytes of its shortest character */
	Buffer converted;
	size_t delivered; /* of the converted bytes */
};

static void
close_converter(TextStream *stream)
{
	if (stream->converter)
		iconv_close(stream->converter);
	stream->converter = NULL;
}

static void
release(void *argument)
{
	TextStream *stream = argument;

	inflateEnd(&stream->gzip);
	ZSTD_freeDCtx(stream->zstd);
	close_converter(stream);
}

TextStream *
text_stream_create(Memory *memory)
{
	TextStream *stream = MEMORY_NEW(memory, TextStream, 1);

	stream->memory = stream->raw.memory = stream->converted.memory = memory;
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

static bool
read_raw(TextStream *stream, char *out, size_t size, size_t *got, Error *err)
{
	ZSTD_outBuffer output = {out, size, 0};

	/* Whoever reads may go through any amount of text without finding a row. */
	if (stream->codec == CODEC_NONE)
		return cancel_check(err) && read_plain(stream, out, size, got, err);
	while (output.pos < size)
	{
		size_t before = output.pos;
		const char *problem;

		TRY(cancel_check(err));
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

/* Leaves nothing converted only at the end. */
static bool
convert_more(TextStream *stream, Error *err)
{
	Buffer *raw = &stream->raw;
	char *input = raw->data;
	char *output = stream->converted.data;
	size_t room = stream->converted.capacity;
	size_t got;

	TRY(read_raw(stream, raw->data + raw->size, INPUT_SIZE - raw->size, &got, err));
	raw->size += got;
	(void) iconv(stream->converter, &input, &raw->size, &output, &room);
	memmove(raw->data, input, raw->size);
	stream->converted.size = output - stream->converted.data;
	stream->delivered = 0;
	if (stream->converted.size > 0 || raw->size == 0)
		return true;

	/* A byte that is never UTF-8 takes a bad one's place, so that the reader can tell where it is. */
	stream->converted.data[stream->converted.size++] = '\xff';
	got = MIN(raw->size, stream->unit);
	memmove(raw->data, raw->data + got, raw->size -= got);
	return true;
}

bool
text_stream_read(TextStream *stream, char *out, size_t size, size_t *got, Error *err)
{
	if (!stream->converter)
		return read_raw(stream, out, size, got, err);
	for (*got = 0; *got < size;)
	{
		size_t part;

		TRY(stream->delivered < stream->converted.size || convert_more(stream, err));
		part = MIN(size - *got, stream->converted.size - stream->delivered);
		if (part == 0)
			break;
		memcpy(out + *got, stream->converted.data + stream->delivered, part);
		stream->delivered += part;
		*got += part;
	}
	return true;
}

/* PostgreSQL ignores case and punctuation in these names, and says WIN where iconv says CP. */
static void
spell_for_iconv(const char *encoding, char name[ENCODING_NAME_SIZE])
{
	size_t length = 0;

	if (strncasecmp(encoding, "win", 3) == 0)
	{
		encoding += strcspn(encoding, "0123456789");
		length = stpcpy(name, "CP") - name;
	}
	for (; *encoding && length < ENCODING_NAME_SIZE - 1; encoding++)
		if (isalnum((unsigned char) *encoding))
			name[length++] = (char) toupper((unsigned char) *encoding);
	name[length] = '\0';
}

static bool
open_converter(TextStream *stream, const char *encoding, Error *err)
{
	char name[ENCODING_NAME_SIZE];
	iconv_t converter;

	TRY(buffer_reserve(&stream->raw, INPUT_SIZE, err));
	TRY(buffer_reserve(&stream->converted, 2 * INPUT_SIZE, err));
	stream->raw.size = stream->converted.size = stream->delivered = 0;
	spell_for_iconv(encoding, name);
	stream->unit = strncmp(name, "UTF16", 5) == 0 ? 2 : strncmp(name, "UTF32", 5) == 0 ? 4 : 1;
	converter = iconv_open("UTF-8", name);
	if ((intptr_t) converter == -1)
		return error_set(err, ERROR_UNSUPPORTED, "cannot read file \"%s\" in encoding \"%s\"",
						 stream->file->entry.path, encoding);
	stream->converter = converter;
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

static bool
start_codec(TextStream *stream, Error *err)
{
	if (!stream->input.src)
		stream->input.src = memory_take_unzeroed(stream->memory, INPUT_SIZE);
	stream->input.pos = stream->input.size = 0;
	stream->inside_frame = false;
	return reset_codec(stream) || error_set(err, ERROR_OUT_OF_MEMORY, "out of memory on a worker");
}

bool
text_stream_start(TextStream *stream, const File *file, TextShape shape, uint64_t start,
				  uint64_t end, Error *err)
{
	close_converter(stream);
	stream->file = file;
	stream->codec = shape.codec;
	stream->next = text_is_seekable(shape) ? start : 0;
	stream->end = text_is_seekable(shape) ? MIN(end, file->entry.size) : file->entry.size;
	if (text_is_seekable(shape))
		return true;

	TRY(shape.codec == CODEC_NONE || start_codec(stream, err));
	TRY(!shape.encoding || open_converter(stream, shape.encoding, err));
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

	return text_stream_start(stream, file, (TextShape){.codec = codec}, 0, UINT64_MAX, err) &&
		   text_stream_read(stream, head, 4, &got, err);
}

bool
text_stream_shape(const File *file, const char *encoding, Memory *memory, TextShape *out,
				  Error *err)
{
	char head[4] = "\1\1\1\1";
	char name[ENCODING_NAME_SIZE];

	TRY(read_head(file, CODEC_NONE, memory, head, err));
	out->codec = CODEC_NONE;
	if (memcmp(head, "\x1f\x8b", 2) == 0 || memcmp(head, "\x28\xb5\x2f\xfd", 4) == 0)
	{
		Memory *scratch = memory_create(memory, "decompressor", MEMORY_UNLIMITED);
		bool read;

		out->codec = head[0] == '\x1f' ? CODEC_GZIP : CODEC_ZSTD;
		read = read_head(file, out->codec, scratch, memset(head, 1, sizeof head), err);
		memory_destroy(scratch);
		TRY(read);
	}
	spell_for_iconv(encoding ? encoding : "UTF8", name);
	out->start = memcmp(head, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	out->encoding = out->start > 0 || strcmp(name, "UTF8") == 0 ? NULL : encoding;
	if (memcmp(head, "\xff\xfe\0\0", 4) == 0 || memcmp(head, "\0\0\xfe\xff", 4) == 0)
		out->encoding = "UTF32";
	else if (memcmp(head, "\xff\xfe", 2) == 0 || memcmp(head, "\xfe\xff", 2) == 0)
		out->encoding = "UTF16";
	return true;
}

void
text_record_is_too_long(size_t limit, Error *err)
{
	error_write(err, ERROR_LIMIT_EXCEEDED, "a record is longer than the limit of %zu MB",
				limit >> 20);
}

void
text_record_does_not_fit(size_t size, Error *err)
{
	error_write_part(err->message, sizeof err->message,
					 "a record does not fit in memory, with %zu kB of it read", size >> 10);
}

static uint64_t
count_byte(const char *text, size_t size, char byte)
{
	uint64_t count = 0;

	for (const char *next = text; (next = memchr(next, byte, text + size - next)); next++)
		count++;
	return count;
}

/* Lines end in "\r" only where there is no "\n". */
static bool
find_line(const TextPlace *place, Memory *memory, uint64_t *out, Error *err)
{
	TextStream *stream = text_stream_create(memory);
	char *block = memory_take_unzeroed(memory, INPUT_SIZE);
	uint64_t feeds = 0;
	uint64_t returns = 0;
	size_t got = 1;

	TRY(text_stream_start(stream, place->file, place->shape, 0, place->offset, err));
	for (uint64_t left = place->offset; left > 0 && got > 0; left -= got)
	{
		TRY(text_stream_read(stream, block, MIN(left, INPUT_SIZE), &got, err));
		feeds += count_byte(block, got, '\n');
		returns += feeds > 0 ? 0 : count_byte(block, got, '\r');
	}
	*out = 1 + (feeds > 0 ? feeds : returns);
	return true;
}

bool
text_stream_locate(const TextPlace *place, Memory *memory, Error *err)
{
	Memory *scratch = memory_create(memory, "line count", MEMORY_UNLIMITED);
	const char *path = place->file->entry.path;
	uint64_t line;
	bool is_found = find_line(place, scratch, &line, err);

	memory_destroy(scratch);
	if (is_found && place->part)
		return ERROR_PART(err->message, "file \"%s\", line %" PRIu64 ", %s \"%s\": %s", path, line,
						  place->part_kind, place->part, err->message);
	return is_found &&
		   ERROR_PART(err->message, "file \"%s\", line %" PRIu64 ": %s", path, line, err->message);
}

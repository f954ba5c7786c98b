/*
 * page.c
 *		Reads page headers and bodies.  Field numbers are those of parquet.thrift.
 */
#include "format/parquet/page.h"

#include <libdeflate.h>

#include "format/parquet/verbatim.h"

#define LEAST_STAGED (64 << 10)
#define VALUE_ALIGNMENT 16

enum
{
	STORED_LZO = 3
};

static bool
find_codec(int64_t number, Codec *out, Error *err)
{
	static const Codec codecs[] = {
		[0] = CODEC_NONE,		[1] = CODEC_SNAPPY, [2] = CODEC_GZIP, [4] = CODEC_BROTLI,
		[5] = CODEC_LZ4_HADOOP, [6] = CODEC_ZSTD,	[7] = CODEC_LZ4,
	};

	if (number == STORED_LZO)
		return error_set(err, ERROR_UNSUPPORTED, "LZO compression is not supported") ||
			   error_hint(err, "Write the file with snappy, zstd, gzip, lz4 or brotli.");
	if (number < 0 || number >= (int64_t) LENGTH_OF(codecs))
		return error_set(err, ERROR_UNSUPPORTED, "unknown compression codec %" PRId64, number);
	*out = codecs[number];
	return true;
}

bool
page_stream_start(PageStream *stream, const File *file, const Footer *footer, const Chunk *chunk,
				  Error *err)
{
	if (chunk->is_encrypted)
		return error_set(err, ERROR_UNSUPPORTED, "encrypted columns are not supported");
	if (chunk->is_elsewhere)
		return error_set(err, ERROR_UNSUPPORTED, "columns stored in other files are not supported");
	stream->file = file;
	stream->next = chunk->pages.offset;
	stream->data_end = footer->data_end;
	stream->chunk_end = MIN(stream->next + chunk->pages.size, footer->data_end);
	stream->input.size = 0;
	return find_codec(chunk->codec, &stream->codec, err);
}

/* Empties a buffer and makes room in it.  A huge one never exists twice, or larger than need be. */
static bool
replace_contents(Buffer *buffer, size_t size, Error *err)
{
	if (size > buffer->capacity && size > PAGE_HUGE_BYTES)
		buffer_free(buffer);
	buffer->size = 0;
	return buffer_reserve(buffer, size, err);
}

/* Gives at least size bytes from offset, which the caller has checked against data_end. */
static bool
fetch(PageStream *stream, uint64_t offset, size_t size, Bytes *out, Error *err)
{
	Buffer *input = &stream->input;

	if (offset < stream->input_offset || offset + size > stream->input_offset + input->size)
	{
		uint64_t generous_end = offset + MAX(size + PAGE_HEADER_GUESS, PAGE_LEAST_READ);
		uint64_t end =
			MIN(generous_end, MIN(stream->chunk_end + PAGE_HEADER_GUESS, stream->data_end));

		size = MAX(end, offset + size) - offset;
		TRY(replace_contents(input, size + 1, err));
		TRY(file_read(stream->file, offset, size, input->data, err));
		stream->counts->bytes_read += size;
		stream->input_offset = offset;
		input->size = size;
	}
	*out = (Bytes){(uint8_t *) input->data + (offset - stream->input_offset),
				   (uint8_t *) input->data + input->size};
	return true;
}

static bool
is_size(int64_t number)
{
	return number >= 0 && number <= INT32_MAX;
}

/* Takes the members of whichever header goes with the page's type. */
static bool
apply_members(PageHeader *header, const int64_t *members)
{
	header->value_count = (uint32_t) members[1];
	header->encoding = members[header->type == PAGE_DATA_V2 ? 4 : 2];
	header->is_compressed = true;
	if (header->type == PAGE_DATA)
	{
		header->definition_encoding = members[3];
		header->repetition_encoding = members[4];
	}
	else if (header->type == PAGE_DATA_V2)
	{
		TRY(is_size(members[3]) && is_size(members[5]) && is_size(members[6]));
		TRY(members[5] + members[6] <= MIN(header->size, header->stored_size));
		header->row_count = (uint32_t) members[3];
		header->definition_size = (uint32_t) members[5];
		header->repetition_size = (uint32_t) members[6];

		/* Arrow 2 compressed pages and said that it had not. */
		header->is_compressed = members[7] != 0 || header->stored_size != header->size;
	}
	return is_size(members[1]);
}

static bool
has_values(PageType type)
{
	return type == PAGE_DATA || type == PAGE_DICTIONARY || type == PAGE_DATA_V2;
}

static bool
parse_header(Thrift *thrift, PageHeader *out)
{
	int64_t numbers[5] = {-1, -1, -1, -1, 0}; /* type, size, stored size and checksum */
	int64_t members[8] = {-1, -1, -1, -1, -1, -1, -1, -1};

	*out = (PageHeader){0};
	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		out->has_checksum |= field.id == 4;
		if (field.id >= 1 && field.id <= 4)
			numbers[field.id] = thrift_integer(thrift, field);
		else if (field.id >= 5 && field.id - 5 == numbers[1])
			thrift_integers(thrift, field, members, LENGTH_OF(members));
		else
			thrift_skip(thrift, field);
	}
	TRY(!thrift->failed && is_size(numbers[1]) && is_size(numbers[2]) && is_size(numbers[3]));
	out->type = (PageType) numbers[1];
	out->size = (uint32_t) numbers[2];
	out->stored_size = (uint32_t) numbers[3];
	out->checksum = (uint32_t) numbers[4];
	return !has_values(out->type) || apply_members(out, members);
}

/* A header does not tell its own size, so one that runs out of bytes is tried with more. */
static bool
read_header(PageStream *stream, PageHeader *out, Error *err)
{
	uint64_t most = MIN(stream->data_end - stream->next, PAGE_HEADER_MOST_BYTES);

	for (uint64_t size = PAGE_HEADER_GUESS;; size *= 16)
	{
		Thrift thrift = {0};
		const uint8_t *start;

		TRY(fetch(stream, stream->next, MIN(size, most), &thrift.input, err));
		start = thrift.input.next;
		if (parse_header(&thrift, out))
		{
			out->offset = stream->next + (thrift.input.next - start);
			return true;
		}
		if (!thrift.failed || size >= most)
			return error_damaged(err, "invalid page header at byte %" PRIu64, stream->next);
	}
}

bool
page_next(PageStream *stream, PageHeader *out, Error *err)
{
	do
	{
		/* Old writers leave the dictionary's header out of the chunk's size. */
		if (stream->next >= stream->chunk_end + PAGE_HEADER_GUESS)
			return error_damaged(err, "its pages hold fewer rows than the row group");
		TRY(read_header(stream, out, err));
		if (out->stored_size > stream->data_end - out->offset)
			return error_damaged(err, "the page at byte %" PRIu64 " runs past the end of the data",
								 stream->next);
		stream->next = out->offset + out->stored_size;
	} while (!has_values(out->type));
	return true;
}

/* Values end the page, so aligning its end lets PLAIN ones be used where they are. */
static bool
make_room(const PageHeader *header, Buffer *buffer, Bytes *out, Error *err)
{
	TRY(replace_contents(buffer, (size_t) header->size + VERBATIM_LEAD + VALUE_ALIGNMENT, err));
	out->next = (uint8_t *) buffer->data + VERBATIM_LEAD + -header->size % VALUE_ALIGNMENT;
	out->end = out->next + header->size;
	return true;
}

static bool
decompress(PageStream *stream, const PageHeader *header, Codec codec, Bytes stored, Buffer *buffer,
		   Bytes *out, Error *err)
{
	uint32_t levels_size = header->definition_size + header->repetition_size;

	TRY(make_room(header, buffer, out, err));
	memcpy(out->next, stored.next, levels_size);
	return header->size == levels_size ||
		   codec_decompress(stream->decompressor, codec, stored.next + levels_size,
							header->stored_size - levels_size, out->next + levels_size,
							header->size - levels_size, err);
}

/* All columns read their large compressed pages into one buffer, which so stays in cache. */
static bool
stage_body(PageStream *stream, const PageHeader *header, Bytes *out, Error *err)
{
	TRY(out->next = decompressor_stage(stream->decompressor, header->stored_size, err));
	return file_read(stream->file, header->offset, header->stored_size, out->next, err);
}

static bool
fetch_body(PageStream *stream, const PageHeader *header, Codec codec, FileLoan *loan, Bytes *out,
		   Error *err)
{
	if (codec == CODEC_NONE || header->stored_size < LEAST_STAGED)
		TRY(fetch(stream, header->offset, header->stored_size, out, err));
	else
	{
		*loan = file_borrow(stream->file, header->offset, header->stored_size);
		out->next = (uint8_t *) loan->bytes;
		TRY(out->next || stage_body(stream, header, out, err));
		stream->counts->bytes_read += header->stored_size;
	}
	out->end = out->next + header->stored_size;
	return true;
}

static bool
may_be_verbatim(const PageHeader *header)
{
	return header->size > PAGE_LEAST_READ && !header->has_checksum &&
		   header->definition_size + header->repetition_size == 0 &&
		   header->stored_size == verbatim_stored_size(header->size);
}

bool
page_load(PageStream *stream, const PageHeader *header, Buffer *buffer, Bytes *out, Error *err)
{
	Codec codec = header->is_compressed ? stream->codec : CODEC_NONE;
	SCOPED(file_loan_return) FileLoan loan = {0};
	Bytes stored;

	if (codec == CODEC_SNAPPY && may_be_verbatim(header))
	{
		bool is_read;

		TRY(make_room(header, buffer, out, err));
		TRY(verbatim_read(stream->file, header->offset, *out, &is_read, err));
		stream->counts->bytes_read += header->stored_size;
		if (is_read)
			return true;
	}
	TRY(fetch_body(stream, header, codec, &loan, &stored, err));
	if (header->has_checksum &&
		libdeflate_crc32(0, stored.next, header->stored_size) != header->checksum)
		return error_damaged(err, "the page at byte %" PRIu64 " does not match its checksum",
							 header->offset);
	if (codec == CODEC_NONE && header->type != PAGE_DICTIONARY)
	{
		*out = stored;
		return true;
	}
	return decompress(stream, header, codec, stored, buffer, out, err);
}

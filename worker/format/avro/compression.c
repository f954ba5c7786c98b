/*
 * compression.c
 *		Decompresses Avro blocks.
 *
 * Each library is called once per block, and again with more room if that ran
 * out.  The buffer is reused, so this happens for a file's first block at most
 * a few times.
 */
#include "format/avro/compression.h"

#include <bzlib.h>
#include <endian.h>
#include <libdeflate.h>
#include <lzma.h>
#include <snappy-c.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "format/snappy_kernels.h"

/* Twice what the highest preset needs. */
#define XZ_MOST_MEMORY ((uint64_t) 130 << 20)

/* No Snappy element of three bytes gives more than 64. */
#define SNAPPY_MOST_RATIO 22

#define LEAST_ROOM ((size_t) 256 << 10)

struct AvroExpander
{
	struct libdeflate_decompressor *deflate;
	ZSTD_DCtx *zstd;
};

typedef enum Outcome
{
	EXPANDED,
	NEEDS_ROOM,
	NEEDS_MEMORY,
	INVALID
} Outcome;

struct AvroCodec
{
	const char *name;

	/* *size is the room in out, and then what was written. */
	Outcome (*expand)(AvroExpander *expander, ProtobufCBinaryData in, char *out, size_t *size);
};

static Outcome
expand_null(AvroExpander *expander, ProtobufCBinaryData in, char *out, size_t *size)
{
	if (in.len > *size)
		return NEEDS_ROOM;
	memcpy(out, in.data, *size = in.len);
	return EXPANDED;
}

static Outcome
expand_deflate(AvroExpander *expander, ProtobufCBinaryData in, char *out, size_t *size)
{
	enum libdeflate_result result;

	if (!expander->deflate && !(expander->deflate = libdeflate_alloc_decompressor()))
		return NEEDS_MEMORY;
	result = libdeflate_deflate_decompress(expander->deflate, in.data, in.len, out, *size, size);
	if (result == LIBDEFLATE_INSUFFICIENT_SPACE)
		return NEEDS_ROOM;
	return result == LIBDEFLATE_SUCCESS ? EXPANDED : INVALID;
}

/* A checksum of the result follows the data. */
static Outcome
expand_snappy(AvroExpander *expander, ProtobufCBinaryData in, char *out, size_t *size)
{
	size_t room = *size;
	uint32_t checksum;

	if (in.len < sizeof checksum)
		return INVALID;
	in.len -= sizeof checksum;
	memcpy(&checksum, in.data + in.len, sizeof checksum);
	if (snappy_uncompressed_length((const char *) in.data, in.len, size) != SNAPPY_OK ||
		*size > in.len * SNAPPY_MOST_RATIO)
		return INVALID;
	if (*size > room)
		return NEEDS_ROOM;
	if (!snappy_kernels()->expand(in.data, in.len, (uint8_t *) out, *size))
		return INVALID;
	return libdeflate_crc32(0, out, *size) == be32toh(checksum) ? EXPANDED : INVALID;
}

static Outcome
expand_zstandard(AvroExpander *expander, ProtobufCBinaryData in, char *out, size_t *size)
{
	if (!expander->zstd && !(expander->zstd = ZSTD_createDCtx()))
		return NEEDS_MEMORY;
	*size = ZSTD_decompressDCtx(expander->zstd, out, *size, in.data, in.len);
	if (ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall)
		return NEEDS_ROOM;
	return ZSTD_isError(*size) ? INVALID : EXPANDED;
}

static Outcome
expand_bzip2(AvroExpander *expander, ProtobufCBinaryData in, char *out, size_t *size)
{
	unsigned written = *size;
	int result = BZ2_bzBuffToBuffDecompress(out, &written, (char *) in.data, in.len, 0, 0);

	*size = written;
	if (result == BZ_OUTBUFF_FULL || result == BZ_MEM_ERROR)
		return result == BZ_MEM_ERROR ? NEEDS_MEMORY : NEEDS_ROOM;
	return result == BZ_OK ? EXPANDED : INVALID;
}

static Outcome
expand_xz(AvroExpander *expander, ProtobufCBinaryData in, char *out, size_t *size)
{
	uint64_t most_memory = XZ_MOST_MEMORY;
	size_t room = *size;
	size_t consumed = 0;
	lzma_ret result;

	*size = 0;
	result = lzma_stream_buffer_decode(&most_memory, 0, NULL, in.data, &consumed, in.len,
									   (uint8_t *) out, size, room);
	if (result == LZMA_MEM_ERROR || result == LZMA_MEMLIMIT_ERROR)
		return NEEDS_MEMORY;
	if (result == LZMA_BUF_ERROR)
		return NEEDS_ROOM;
	return result == LZMA_OK ? EXPANDED : INVALID;
}

const AvroCodec *
avro_codec_by_name(ProtobufCBinaryData name)
{
	static const AvroCodec codecs[] = {
		{"null", expand_null},			 {"deflate", expand_deflate}, {"snappy", expand_snappy},
		{"zstandard", expand_zstandard}, {"bzip2", expand_bzip2},	  {"xz", expand_xz},
	};

	for (const AvroCodec *codec = codecs; codec < codecs + LENGTH_OF(codecs); codec++)
		if (strlen(codec->name) == name.len && memcmp(codec->name, name.data, name.len) == 0)
			return codec;
	return NULL;
}

static void
release(void *argument)
{
	AvroExpander *expander = argument;

	libdeflate_free_decompressor(expander->deflate);
	ZSTD_freeDCtx(expander->zstd);
}

AvroExpander *
avro_expander_create(Memory *memory)
{
	AvroExpander *expander = MEMORY_NEW(memory, AvroExpander, 1);

	memory_on_destroy(memory, release, expander);
	return expander;
}

bool
avro_expand(AvroExpander *expander, const AvroCodec *codec, ProtobufCBinaryData block, Buffer *out,
			Error *err)
{
	Outcome outcome = NEEDS_ROOM;
	size_t room = 0;
	size_t size = 0;

	while (outcome == NEEDS_ROOM && room < AVRO_MOST_BLOCK_BYTES)
	{
		room = MIN(MAX(MAX(room * 4, LEAST_ROOM), block.len), AVRO_MOST_BLOCK_BYTES);
		TRY(buffer_reserve(out, out->size + room, err));
		size = room = MIN(out->capacity - out->size, AVRO_MOST_BLOCK_BYTES);
		outcome = codec->expand(expander, block, out->data + out->size, &size);
	}
	if (outcome == NEEDS_ROOM)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "a block expands to more than %zu MB",
						 AVRO_MOST_BLOCK_BYTES >> 20);
	if (outcome == NEEDS_MEMORY)
		return error_set(err, ERROR_OUT_OF_MEMORY, "out of memory for %s data", codec->name);
	if (outcome == INVALID)
		return error_set(err, ERROR_CORRUPT, "invalid %s data", codec->name);
	out->size += size;
	return true;
}

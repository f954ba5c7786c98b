/*
 * codec.c
 *		Decompresses blocks whose size is known beforehand.
 */
#include "format/codec.h"

#include <brotli/decode.h>
#include <endian.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4frame.h>
#include <string.h>
#include <zstd.h>

#include "format/snappy_kernels.h"

struct Decompressor
{
	ZSTD_DCtx *zstd;
	struct libdeflate_decompressor *deflate;
	LZ4F_dctx *lz4_frame;
	Buffer staged;
};

typedef struct Block
{
	const uint8_t *input;
	size_t input_size;
	uint8_t *output;
	size_t output_size;
} Block;

static void
decompressor_release(void *argument)
{
	Decompressor *decompressor = argument;

	ZSTD_freeDCtx(decompressor->zstd);
	libdeflate_free_decompressor(decompressor->deflate);
	LZ4F_freeDecompressionContext(decompressor->lz4_frame);
}

Decompressor *
decompressor_create(Memory *memory)
{
	Decompressor *decompressor = MEMORY_NEW(memory, Decompressor, 1);

	decompressor->staged.memory = memory;
	memory_on_destroy(memory, decompressor_release, decompressor);
	return decompressor;
}

uint8_t *
decompressor_stage(Decompressor *decompressor, size_t size, Error *err)
{
	TRY(buffer_reserve(&decompressor->staged, size, err));
	return (uint8_t *) decompressor->staged.data;
}

/* Makes the state that a codec needs, on its first use. */
static bool
decompressor_prepare(Decompressor *decompressor, Codec codec)
{
	if (codec == CODEC_ZSTD && !decompressor->zstd)
		TRY(decompressor->zstd = ZSTD_createDCtx());
	if (codec == CODEC_GZIP && !decompressor->deflate)
		TRY(decompressor->deflate = libdeflate_alloc_decompressor());
	if (codec == CODEC_LZ4_HADOOP && !decompressor->lz4_frame)
		TRY(!LZ4F_isError(LZ4F_createDecompressionContext(&decompressor->lz4_frame, LZ4F_VERSION)));
	return true;
}

static void
block_advance(Block *block, size_t consumed, size_t produced)
{
	block->input += consumed;
	block->input_size -= consumed;
	block->output += produced;
	block->output_size -= produced;
}

static bool
expand_none(Decompressor *decompressor, Block block)
{
	TRY(block.input_size == block.output_size);
	memcpy(block.output, block.input, block.input_size);
	return true;
}

static bool
expand_snappy(Decompressor *decompressor, Block block)
{
	return snappy_kernels()->expand(block.input, block.input_size, block.output, block.output_size);
}

static bool
expand_gzip(Decompressor *decompressor, Block block)
{
	while (block.output_size > 0)
	{
		size_t consumed;
		size_t produced;

		TRY(libdeflate_gzip_decompress_ex(decompressor->deflate, block.input, block.input_size,
										  block.output, block.output_size, &consumed,
										  &produced) == LIBDEFLATE_SUCCESS);
		block_advance(&block, consumed, produced);
	}
	return true;
}

static bool
expand_brotli(Decompressor *decompressor, Block block)
{
	size_t size = block.output_size;

	return BrotliDecoderDecompress(block.input_size, block.input, &size, block.output) ==
			   BROTLI_DECODER_RESULT_SUCCESS &&
		   size == block.output_size;
}

static bool
expand_zstd(Decompressor *decompressor, Block block)
{
	return ZSTD_decompressDCtx(decompressor->zstd, block.output, block.output_size, block.input,
							   block.input_size) == block.output_size;
}

static bool
expand_lz4(Decompressor *decompressor, Block block)
{
	return LZ4_decompress_safe((const char *) block.input, (char *) block.output,
							   (int) block.input_size,
							   (int) block.output_size) == (int) block.output_size;
}

static bool
take_hadoop_size(Block *block, uint32_t *size)
{
	TRY(block->input_size >= sizeof *size);
	memcpy(size, block->input, sizeof *size);
	*size = be32toh(*size);
	block_advance(block, sizeof *size, 0);
	return true;
}

/* Each group is its expanded size, then blocks behind their own sizes until that is reached. */
static bool
expand_lz4_groups(Block block)
{
	while (block.input_size > 0)
	{
		uint32_t missing;

		TRY(take_hadoop_size(&block, &missing) && missing <= block.output_size);
		while (missing > 0)
		{
			uint32_t size;
			int produced;

			TRY(take_hadoop_size(&block, &size) && size <= block.input_size);
			produced = LZ4_decompress_safe((const char *) block.input, (char *) block.output,
										   (int) size, (int) missing);
			TRY(produced > 0);
			block_advance(&block, size, produced);
			missing -= produced;
		}
	}
	return block.output_size == 0;
}

static bool
expand_lz4_frame(Decompressor *decompressor, Block block)
{
	size_t size = block.output_size;

	LZ4F_resetDecompressionContext(decompressor->lz4_frame);
	return LZ4F_decompress(decompressor->lz4_frame, block.output, &size, block.input,
						   &block.input_size, NULL) == 0 &&
		   size == block.output_size;
}

/* Writers have meant three layouts by one name, and nothing but trying tells them apart. */
static bool
expand_lz4_hadoop(Decompressor *decompressor, Block block)
{
	return expand_lz4_groups(block) || expand_lz4(decompressor, block) ||
		   expand_lz4_frame(decompressor, block);
}

static const struct
{
	const char *name;
	bool (*expand)(Decompressor *decompressor, Block block);
} codecs[] = {
	[CODEC_NONE] = {"uncompressed", expand_none},
	[CODEC_SNAPPY] = {"snappy", expand_snappy},
	[CODEC_GZIP] = {"gzip", expand_gzip},
	[CODEC_BROTLI] = {"brotli", expand_brotli},
	[CODEC_ZSTD] = {"zstd", expand_zstd},
	[CODEC_LZ4] = {"lz4", expand_lz4},
	[CODEC_LZ4_HADOOP] = {"lz4", expand_lz4_hadoop},
};

bool
codec_decompress(Decompressor *decompressor, Codec codec, const uint8_t *input, size_t input_size,
				 uint8_t *output, size_t output_size, Error *err)
{
	if (!decompressor_prepare(decompressor, codec))
		return error_set(err, ERROR_OUT_OF_MEMORY, "out of memory for %s data", codecs[codec].name);
	if (!codecs[codec].expand(decompressor, (Block){input, input_size, output, output_size}))
		return error_set(err, ERROR_CORRUPT, "invalid %s data", codecs[codec].name);
	return true;
}

/*
 * transcode.c
 *		Decodes the DELTA encodings, BYTE_STREAM_SPLIT and ALP.
 */
#include "format/parquet/transcode.h"

#define ALP_HEADER_SIZE 7

typedef struct Job
{
	const Leaf *leaf;
	Bytes input;
	uint32_t most;
	Arena *arena;
	Error *err;
} Job;

static bool
error_invalid(Job *job, const char *encoding)
{
	return error_damaged(job->err, "invalid %s data", encoding);
}

static bool
allocate(Job *job, uint64_t size, Bytes *out)
{
	if (size > INT32_MAX)
		return error_set(job->err, ERROR_LIMIT_EXCEEDED, "a page decodes to more than 2 GB");
	TRY(out->next = arena_alloc(job->arena, size, job->err));
	out->end = out->next + size;
	return true;
}

typedef struct DeltaHeader
{
	uint64_t block_size;
	uint64_t miniblocks;
	uint64_t count;
	uint64_t first;
} DeltaHeader;

static bool
take_delta_header(Bytes *input, DeltaHeader *out)
{
	TRY(bytes_take_varint(input, &out->block_size) && bytes_take_varint(input, &out->miniblocks) &&
		bytes_take_varint(input, &out->count) && bytes_take_varint(input, &out->first));
	return out->miniblocks > 0 && out->block_size >= out->miniblocks &&
		   out->block_size <= INT32_MAX && out->block_size % out->miniblocks == 0 &&
		   out->block_size / out->miniblocks % 8 == 0;
}

static ALWAYS_INLINE bool
add_deltas(Bytes *input, const DeltaHeader *header, size_t size, uint8_t *out)
{
	uint64_t miniblock_size = header->block_size / header->miniblocks;
	uint64_t value = zigzag_decode(header->first);

	memcpy(out, &value, size);
	for (uint64_t done = 1; done < header->count;)
	{
		uint64_t least;
		Bytes widths;

		TRY(bytes_take_varint(input, &least) && bytes_take(input, header->miniblocks, &widths));
		least = zigzag_decode(least);
		for (; widths.next < widths.end && done < header->count; widths.next++)
		{
			uint32_t width = *widths.next;
			uint64_t count = MIN(miniblock_size, header->count - done);
			Bytes packed;

			/* The last miniblock of a page may lack its padding. */
			TRY(width <= 64 && (count * width + 7) / 8 <= bytes_size(*input) &&
				bytes_take(input, MIN(miniblock_size * width / 8, bytes_size(*input)), &packed));
			for (uint64_t i = 0; i < count; i++, done++)
			{
				value += least + load_packed(packed.next, i, width);
				memcpy(out + done * size, &value, size);
			}
		}
	}
	return true;
}

/* Takes one DELTA_BINARY_PACKED sequence, as integers of 4 or 8 bytes. */
static bool
take_deltas(Job *job, size_t size, Bytes *out)
{
	DeltaHeader header;

	if (!take_delta_header(&job->input, &header) || header.count > job->most)
		return error_invalid(job, "DELTA_BINARY_PACKED");
	TRY(allocate(job, header.count * size, out));
	if (header.count == 0 || (size == 4 ? add_deltas(&job->input, &header, 4, out->next)
										: add_deltas(&job->input, &header, 8, out->next)))
		return true;
	return error_invalid(job, "DELTA_BINARY_PACKED");
}

/* The size of the strings as PLAIN, if their lengths agree with each other and the input. */
static bool
measure_strings(const Job *job, const uint32_t *shared, const uint32_t *own, size_t count,
				uint64_t *size)
{
	uint64_t own_size = 0;
	uint64_t length = 0;

	*size = 0;
	for (size_t i = 0; i < count; i++)
	{
		TRY(!shared || shared[i] <= length);
		length = (uint64_t) (shared ? shared[i] : 0) + own[i];
		own_size += own[i];
		TRY(own_size <= bytes_size(job->input));
		TRY(job->leaf->width == 0 || length == job->leaf->width);
		*size += length + (job->leaf->width == 0 ? sizeof(uint32_t) : 0);
	}
	return true;
}

/* With has_prefixes, each string starts with some bytes of the one before. */
static bool
decode_delta_strings(Job *job, bool has_prefixes, Bytes *out)
{
	Bytes prefixes = {0};
	Bytes suffixes;
	const uint32_t *shared;
	const uint32_t *own;
	size_t count;
	uint64_t size;
	uint8_t *next;
	const uint8_t *previous;

	TRY(!has_prefixes || take_deltas(job, sizeof *shared, &prefixes));
	TRY(take_deltas(job, sizeof *own, &suffixes));
	shared = (const uint32_t *) prefixes.next;
	own = (const uint32_t *) suffixes.next;
	count = bytes_size(suffixes) / sizeof *own;
	if ((has_prefixes && bytes_size(prefixes) != bytes_size(suffixes)) ||
		!measure_strings(job, shared, own, count, &size))
		return error_invalid(job, has_prefixes ? "DELTA_BYTE_ARRAY" : "DELTA_LENGTH_BYTE_ARRAY");

	TRY(allocate(job, size, out));
	previous = next = out->next;
	for (size_t i = 0; i < count; i++)
	{
		uint32_t prefix = shared ? shared[i] : 0;
		uint32_t length = prefix + own[i];

		if (job->leaf->width == 0)
			next = mempcpy(next, &length, sizeof length);
		previous = memcpy(next, previous, prefix);
		next = mempcpy(next + prefix, job->input.next, own[i]);
		job->input.next += own[i];
	}
	return true;
}

static ALWAYS_INLINE void
join_streams(const uint8_t *streams, size_t count, size_t width, uint8_t *restrict out)
{
	for (size_t i = 0; i < count; i++)
#pragma GCC unroll 8
		for (size_t byte = 0; byte < width; byte++)
			out[i * width + byte] = streams[byte * count + i];
}

static bool
decode_byte_streams(Job *job, Bytes *out)
{
	size_t width = job->leaf->width;
	size_t count = bytes_size(job->input) / width;

	if (bytes_size(job->input) % width != 0 || count > job->most)
		return error_invalid(job, "BYTE_STREAM_SPLIT");
	TRY(allocate(job, bytes_size(job->input), out));
	if (width == 4)
		join_streams(job->input.next, count, 4, out->next);
	else if (width == 8)
		join_streams(job->input.next, count, 8, out->next);
	else
		join_streams(job->input.next, count, width, out->next);
	return true;
}

/* The format prescribes these very constants, and two multiplications by them. */
static void
scale_alp_value(uint64_t digits, int exponent, int factor, size_t size, void *out)
{
	static const double powers[] = {1e0,  1e1,	1e2,  1e3,	1e4,  1e5,	1e6,  1e7,	1e8, 1e9,
									1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
	static const double inverses[] = {1e0,	 1e-1,	1e-2,  1e-3,  1e-4,	 1e-5,	1e-6,
									  1e-7,	 1e-8,	1e-9,  1e-10, 1e-11, 1e-12, 1e-13,
									  1e-14, 1e-15, 1e-16, 1e-17, 1e-18};
	static const float float_inverses[] = {1e0F,  1e-1F, 1e-2F, 1e-3F, 1e-4F, 1e-5F,
										   1e-6F, 1e-7F, 1e-8F, 1e-9F, 1e-10F};

	if (size == sizeof(float))
		*(float *) out =
			(float) (int32_t) digits * (float) powers[factor] * float_inverses[exponent];
	else
		*(double *) out = (double) (int64_t) digits * powers[factor] * inverses[exponent];
}

static bool
decode_alp_vector(Bytes input, uint64_t count, size_t size, uint8_t *out)
{
	Bytes header, packed, positions, exceptions;
	uint64_t reference = 0;
	uint64_t exception_count;
	uint32_t width;

	TRY(bytes_take(&input, 4 + size + 1, &header));
	exception_count = load_uint16(header.next + 2);
	memcpy(&reference, header.next + 4, size);
	width = header.next[4 + size];
	TRY(header.next[0] <= (size == sizeof(float) ? 10 : 18) && header.next[1] <= header.next[0] &&
		width <= 8 * size);
	TRY(bytes_take(&input, (count * width + 7) / 8, &packed) &&
		bytes_take(&input, exception_count * sizeof(uint16_t), &positions) &&
		bytes_take(&input, exception_count * size, &exceptions));

	for (uint64_t i = 0; i < count; i++)
		scale_alp_value(reference + load_packed(packed.next, i, width), header.next[0],
						header.next[1], size, out + i * size);
	for (uint64_t i = 0; i < exception_count; i++)
	{
		uint16_t position = load_uint16(positions.next + i * sizeof position);

		TRY(position < count);
		memcpy(out + position * size, exceptions.next + i * size, size);
	}
	return true;
}

static bool
decode_alp(Job *job, Bytes *out)
{
	size_t size = job->leaf->width;
	Bytes header;
	uint64_t count;
	uint64_t vector_size;

	if (!bytes_take(&job->input, ALP_HEADER_SIZE, &header) || header.next[2] < 3 ||
		header.next[2] > 15 || (count = load_uint32(header.next + 3)) > job->most)
		return error_invalid(job, "ALP");
	if (header.next[0] != 0 || header.next[1] != 0)
		return error_set(job->err, ERROR_UNSUPPORTED, "unknown variant of the ALP encoding");
	vector_size = UINT64_C(1) << header.next[2];
	TRY(allocate(job, count * size, out));
	for (Bytes offsets = job->input, rest = *out; rest.next < rest.end;)
	{
		Bytes vector = job->input;
		Bytes offset, skipped, values;

		if (!bytes_take(&offsets, sizeof(uint32_t), &offset) ||
			!bytes_take(&vector, load_uint32(offset.next), &skipped) ||
			!bytes_take(&rest, MIN(vector_size * size, bytes_size(rest)), &values) ||
			!decode_alp_vector(vector, bytes_size(values) / size, size, values.next))
			return error_invalid(job, "ALP");
	}
	return true;
}

bool
transcode_to_plain(const Leaf *leaf, int64_t encoding, Bytes input, uint32_t most, Arena *arena,
				   Bytes *out, Error *err)
{
	Job job = {leaf, input, most, arena, err};
	bool is_integer = leaf->physical == PHYSICAL_INT32 || leaf->physical == PHYSICAL_INT64;
	bool is_float = leaf->physical == PHYSICAL_FLOAT || leaf->physical == PHYSICAL_DOUBLE;
	bool is_string = leaf->physical == PHYSICAL_BYTE_ARRAY || leaf->physical == PHYSICAL_FIXED;

	if (encoding == ENCODING_DELTA_BINARY_PACKED && is_integer)
		return take_deltas(&job, leaf->width, out);
	if ((encoding == ENCODING_DELTA_LENGTH_BYTE_ARRAY || encoding == ENCODING_DELTA_BYTE_ARRAY) &&
		is_string)
		return decode_delta_strings(&job, encoding == ENCODING_DELTA_BYTE_ARRAY, out);
	if (encoding == ENCODING_BYTE_STREAM_SPLIT && leaf->width > 0)
		return decode_byte_streams(&job, out);
	if (encoding == ENCODING_ALP && is_float)
		return decode_alp(&job, out);
	return error_set(err, ERROR_UNSUPPORTED, "encoding %" PRId64 " is not known for its type",
					 encoding);
}

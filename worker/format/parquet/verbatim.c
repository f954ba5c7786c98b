/*
 * verbatim.c
 *		Reads a page that Snappy could not compress straight into its place.
 */
#include "format/parquet/verbatim.h"

#define FRAGMENT 65536

/* A literal's tag holds its length less one, or from this value on, how many bytes do. */
#define TAG_OF_LONG_LITERAL 60

/* What comes before the bytes of the fragment at start, the first of which has the stream's size. */
static size_t
write_lead(uint32_t size, uint32_t start, uint8_t out[VERBATIM_LEAD])
{
	uint32_t last = MIN(size - start, FRAGMENT) - 1;
	size_t extra = last < TAG_OF_LONG_LITERAL ? 0 : last <= UINT8_MAX ? 1 : 2;
	size_t count = 0;

	for (uint32_t rest = size; start == 0 && rest > 0; rest >>= 7)
		out[count++] = (rest & 0x7f) | (rest > 0x7f ? 0x80 : 0);
	out[count++] = (extra == 0 ? last : TAG_OF_LONG_LITERAL - 1 + extra) << 2;
	memcpy(out + count, &last, extra);
	return count + extra;
}

uint64_t
verbatim_stored_size(uint32_t size)
{
	uint8_t lead[VERBATIM_LEAD];
	uint64_t stored_size = size;

	for (uint32_t start = 0; start < size; start += FRAGMENT)
		stored_size += write_lead(size, start, lead);
	return stored_size;
}

/* From the last fragment back, so that each overwrites the lead of the one after it. */
bool
verbatim_read(const File *file, uint64_t offset, Bytes out, bool *is_read, Error *err)
{
	uint32_t size = (uint32_t) bytes_size(out);
	uint64_t stored_end = offset + verbatim_stored_size(size);

	*is_read = true;
	for (uint32_t end = size, start; end > 0 && *is_read; end = start)
	{
		uint8_t lead[VERBATIM_LEAD];
		size_t lead_size;
		uint8_t *place;

		start = (end - 1) / FRAGMENT * FRAGMENT;
		lead_size = write_lead(size, start, lead);
		place = out.next + start - lead_size;
		stored_end -= lead_size + end - start;
		TRY(file_read(file, stored_end, lead_size + end - start, place, err));
		*is_read = memcmp(place, lead, lead_size) == 0;
	}
	return true;
}

/*
 * source.c
 *		Cuts a JSON file into morsels.
 */
#include "format/json/source.h"

#include "expr/nested/json_text.h"
#include "format/remembered.h"

#define MORSEL_BYTES ((uint64_t) 8 << 20)
#define SAMPLE_BYTES 32768
#define TYPICAL_COMPRESSION 6

/* Counts the objects that start at the top, or in an array there. */
static double
estimate_record_bytes(const char *text, size_t size)
{
	JsonCursor cursor = {text, text + size};
	double records = 0;
	Json record;

	if (json_next(&cursor, &record))
		cursor.start = record.start + (json_kind(record) == JSON_ARRAY);
	while (json_next(&cursor, &record))
		records++;
	return MAX((double) size, 1) / MAX(records, 1);
}

static bool
sample_start(const File *file, Memory *memory, JsonFile *facts, bool *is_array, Error *err)
{
	TextStream *stream = text_stream_create(memory);
	char *text = memory_take_unzeroed(memory, SAMPLE_BYTES);
	size_t first = 0;
	size_t size;

	TRY(text_stream_shape(file, NULL, memory, &facts->shape, err));
	TRY(text_stream_start(stream, file, facts->shape, facts->shape.start, UINT64_MAX, err));
	TRY(text_stream_read(stream, text, SAMPLE_BYTES, &size, err));
	while (first < size && json_is_space(text[first]))
		first++;
	*is_array = first < size && text[first] == '[';
	facts->record_bytes = estimate_record_bytes(text, size);
	if (facts->shape.codec != CODEC_NONE)
		facts->record_bytes /= TYPICAL_COMPRESSION;
	return true;
}

static bool
load_facts(const File *file, Memory *memory, void **out, Error *err)
{
	JsonFile *facts = *out = MEMORY_NEW(memory, JsonFile, 1);
	Memory *scratch = memory_create(memory, "file's sample", MEMORY_UNLIMITED);
	uint64_t size = file->entry.size;
	uint64_t step;
	bool is_array;

	TRY(sample_start(file, scratch, facts, &is_array, err));
	memory_destroy(scratch);

	step = is_array || !text_is_seekable(facts->shape) ? MAX(size, 1) : MORSEL_BYTES;
	facts->morsel_count = (size + step - 1) / step;
	TRY(facts->morsels = memory_alloc(memory, sizeof(Morsel) * facts->morsel_count, err));
	TRY(facts->checked =
			memory_alloc_zeroed(memory, sizeof *facts->checked * facts->morsel_count, err));
	for (uint64_t i = 0; i < facts->morsel_count; i++)
		facts->morsels[i] = (Morsel){i * step, MIN(step, size - i * step), i};
	return true;
}

bool
json_source_open(const File *file, const ReadRequest *request, Memory *memory, Source **out,
				 Error *err)
{
	JsonSource *source = MEMORY_NEW(memory, JsonSource, 1);

	TRY(remembered_get(file, load_facts, memory, (void **) &source->facts, err));
	source->source = (Source){file, source->facts->morsels, source->facts->morsel_count, 0};
	*out = &source->source;
	return true;
}

/* The "{" of the first gap whose "}" is from offset on and before limit; else the file's end. */
static bool
find_gap(const File *file, uint64_t offset, uint64_t limit, uint64_t *out, Error *err)
{
	bool after_record = false;
	bool after_break = false;
	char block[4096];

	for (size_t size; offset < file->entry.size && (offset < limit || after_record); offset += size)
	{
		size = MIN(sizeof block, file->entry.size - offset);
		TRY(file_read(file, offset, size, block, err));
		for (size_t i = 0; i < size; i++)
		{
			*out = offset + i;
			if (block[i] == '{' && after_record && after_break)
				return true;
			after_break = block[i] == '\n' || (after_break && json_is_space(block[i]));
			if (!json_is_space(block[i]))
				after_record = block[i] == '}' && *out < limit;
		}
	}
	*out = file->entry.size;
	return true;
}

bool
json_source_range(const JsonSource *source, const Morsel *morsel, uint64_t *start, uint64_t *end,
				  Error *err)
{
	const File *file = source->source.file;
	uint64_t next_offset = morsel->offset + morsel->size;

	*start = source->facts->shape.start;
	*end = file->entry.size;
	if (morsel->offset > 0)
		TRY(find_gap(file, morsel->offset, next_offset, start, err));
	return *start == *end || find_gap(file, next_offset, UINT64_MAX, end, err);
}

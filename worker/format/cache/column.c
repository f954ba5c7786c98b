/*
 * column.c
 *		One column of one morsel, decoded, in a form that is quick to read.
 */
#include "format/cache/column.h"

#include "vector/hash.h"
#include "vector/vector_kernels.h"

/* Flat strings get a dictionary of at most so many, if their first segment has enough rows. */
#define MOST_OWN_CODES 1024
#define FEWEST_CODED_ROWS 1024

/* Shorter entries cannot make a window too wide, so their rows' bytes are not counted. */
#define LONG_ENTRY 1024

typedef struct StringCodes
{
	Vector dictionary;
	Arena bytes;
	uint16_t slots[4 * MOST_OWN_CODES]; /* a code plus 1, or 0 */
} StringCodes;

static bool
is_integer_layout(Layout layout)
{
	return layout == LAYOUT_INT32 || layout == LAYOUT_INT64;
}

static size_t
long_string_bytes(const StringView *views, uint32_t count)
{
	size_t bytes = 0;

	for (uint32_t i = 0; i < count; i++)
		bytes += views[i].length > STRING_INLINE ? views[i].length : 0;
	return bytes;
}

/* Copies values and then the bytes of their long strings, in order, into one block. */
static bool
copy_values(const void *values, Layout layout, uint32_t count, Memory *memory, void **out,
			size_t *string_bytes_out, Error *err)
{
	size_t size = layout_width(layout) * count;
	size_t extra = layout == LAYOUT_STRING ? long_string_bytes(values, count) : 0;
	StringView *views;
	char *next;

	TRY(views = *out = memory_alloc(memory, size + extra, err));
	next = mempcpy(views, values, size);
	for (uint32_t i = 0; extra > 0 && i < count; i++)
		if (views[i].length > STRING_INLINE)
		{
			views[i].pointer = memcpy(next, views[i].pointer, views[i].length);
			next += views[i].length;
		}
	*string_bytes_out = extra;
	return true;
}

static Packing
choose_packing(IntegerRange range, size_t width)
{
	bool is_empty = range.least > range.greatest;
	uint64_t span = is_empty ? 0 : (uint64_t) range.greatest - (uint64_t) range.least;
	uint8_t packed_width = span <= UINT8_MAX	? 1
						   : span <= UINT16_MAX ? 2
						   : span <= UINT32_MAX ? 4
												: 8;

	return (Packing){is_empty || packed_width == width ? 0 : range.least, width, packed_width};
}

/* Leaves *in_place null if the integers could be narrowed. */
static bool
pack_integers(Segment *segment, const void *values, size_t width, Memory *memory, void **in_place,
			  Error *err)
{
	const uint8_t *nulls = segment->vector.nulls;
	void *packed;

	segment->range = pack_kernels()->range(values, width, nulls, segment->rows);
	segment->packing = choose_packing(segment->range, width);
	TRY(packed = memory_alloc(memory, (size_t) segment->rows * segment->packing.packed_width, err));
	pack_kernels()->pack(values, nulls, segment->rows, segment->packing, packed);
	*in_place = segment->packing.packed_width == width ? packed : NULL;
	segment->packed = *in_place ? NULL : packed;
	return true;
}

static bool
keep_integers(Segment *segment, const void *values, Memory *memory, Error *err)
{
	Vector *vector = &segment->vector;
	int64_t extremes[2] = {0};

	TRY(pack_integers(segment, values, layout_width(vector->layout), memory, &vector->values, err));
	segment->has_range = true;
	if (segment->range.least <= segment->range.greatest)
		memcpy(extremes, &segment->range, sizeof extremes);
	vector->magnitude_bits = vector_kernels()->magnitude_bits(extremes, LENGTH_OF(extremes));
	return true;
}

static void
use_dictionary(Vector *vector, const Vector *dictionary)
{
	vector->form = VECTOR_DICTIONARY;
	vector->values = dictionary->values;
	vector->dictionary_size = dictionary->dictionary_size;
	vector->dictionary_id = dictionary->dictionary_id;
}

static bool
keep_codes(Segment *segment, const Vector *dictionary, const uint32_t *codes,
		   const ColumnBuilder *builder, Error *err)
{
	void *in_place;

	use_dictionary(&segment->vector, dictionary);
	for (uint32_t row = 0; builder->has_long_entries && row < segment->rows; row++)
		segment->bytes += long_string_bytes((StringView *) dictionary->values + codes[row], 1);
	TRY(pack_integers(segment, codes, sizeof *codes, builder->memory, &in_place, err));
	segment->vector.codes = in_place;
	return true;
}

static bool
keep_dictionary(ColumnBuilder *builder, const Vector *vector, Error *err)
{
	Vector *copy = &builder->given_dictionary;
	size_t bytes;

	if (vector->dictionary_id == builder->given_dictionary_id)
		return true;
	*copy = (Vector){.layout = vector->layout,
					 .dictionary_size = vector->dictionary_size,
					 .dictionary_id = vector_new_dictionary_id()};
	builder->given_dictionary_id = vector->dictionary_id;
	for (uint32_t i = 0; vector->layout == LAYOUT_STRING && i < vector->dictionary_size; i++)
		builder->has_long_entries |= ((const StringView *) vector->values)[i].length > LONG_ENTRY;
	return copy_values(vector->values, vector->layout, vector->dictionary_size, builder->memory,
					   &copy->values, &bytes, err);
}

/* False if the dictionary is full, the value is long, or memory is short. */
static bool
find_code(StringCodes *codes, const StringView *value, uint32_t *out)
{
	StringView *entries = codes->dictionary.values;
	size_t slot = hash_string(value) % LENGTH_OF(codes->slots);
	Error ignored;

	while (codes->slots[slot] && !string_equal(&entries[codes->slots[slot] - 1], value))
		slot = (slot + 1) % LENGTH_OF(codes->slots);
	if (!codes->slots[slot])
	{
		StringView entry = *value;

		TRY(codes->dictionary.dictionary_size < MOST_OWN_CODES && entry.length <= LONG_ENTRY);
		TRY(string_keep(&entry, &codes->bytes, &ignored));
		entries[codes->dictionary.dictionary_size++] = entry;
		codes->slots[slot] = (uint16_t) codes->dictionary.dictionary_size;
	}
	*out = codes->slots[slot] - 1;
	return true;
}

static void
drop_unused_codes(ColumnBuilder *builder)
{
	arena_free(&builder->codes->bytes);
	memory_free(builder->codes->dictionary.values);
	memory_free(builder->codes);
	builder->codes = NULL;
}

/* False if too many of the strings differ. */
static bool
assign_codes(ColumnBuilder *builder, const Vector *flat, uint32_t rows, uint32_t *out)
{
	bool is_new = !builder->codes;
	Vector *dictionary;
	uint32_t size_before;

	TRY(!builder->has_many_strings && (!is_new || rows >= FEWEST_CODED_ROWS));
	if (is_new)
	{
		builder->codes = MEMORY_NEW(builder->memory, StringCodes, 1);
		builder->codes->bytes.memory = builder->memory;
		builder->codes->dictionary.layout = LAYOUT_STRING;
		builder->codes->dictionary.values = MEMORY_NEW(builder->memory, StringView, MOST_OWN_CODES);
	}
	dictionary = &builder->codes->dictionary;
	size_before = dictionary->dictionary_size;
	for (uint32_t row = 0; row < rows && !builder->has_many_strings; row++)
		builder->has_many_strings =
			!find_code(builder->codes, (const StringView *) flat->values + row, &out[row]);

	if (dictionary->dictionary_size > size_before)
		dictionary->dictionary_id = vector_new_dictionary_id();
	if (is_new && (builder->has_many_strings || dictionary->dictionary_size > rows / 2))
	{
		builder->has_many_strings = true;
		drop_unused_codes(builder);
	}
	return !builder->has_many_strings;
}

/* Integers leave their dictionaries: packed, they are as small, and need no look-up. */
static bool
keep_values(ColumnBuilder *builder, Segment *segment, const Vector *vector, Arena *scratch,
			Error *err)
{
	Vector flat;
	uint32_t *codes;

	if (vector->form == VECTOR_CONSTANT)
	{
		segment->vector.form = VECTOR_CONSTANT;
		return copy_values(vector->values, vector->layout, 1, builder->memory,
						   &segment->vector.values, &segment->bytes, err);
	}
	if (vector->form == VECTOR_DICTIONARY && vector->dictionary_id &&
		!is_integer_layout(vector->layout))
		return keep_dictionary(builder, vector, err) &&
			   keep_codes(segment, &builder->given_dictionary, vector->codes, builder, err);

	flat = vector_flatten(vector, segment->rows, scratch);
	if (is_integer_layout(flat.layout))
		return keep_integers(segment, flat.values, builder->memory, err);
	codes = ARENA_NEW(scratch, uint32_t, segment->rows);
	if (flat.layout == LAYOUT_STRING && assign_codes(builder, &flat, segment->rows, codes))
		return keep_codes(segment, &builder->codes->dictionary, codes, builder, err);
	return copy_values(flat.values, flat.layout, segment->rows, builder->memory,
					   &segment->vector.values, &segment->bytes, err);
}

bool
column_append(ColumnBuilder *builder, const Vector *vector, uint32_t rows, Arena *scratch,
			  Error *err)
{
	size_t null_count = vector->form == VECTOR_CONSTANT ? 1 : rows;
	bool has_nulls = vector->nulls && memchr(vector->nulls, 1, null_count);
	Segment *segment;

	TRY(segment =
			memory_alloc(builder->memory, sizeof *segment + (has_nulls ? null_count : 0), err));
	*segment = (Segment){
		.rows = rows,
		.vector = {.layout = vector->layout,
				   .scale = vector->scale,
				   .magnitude_bits = vector->magnitude_bits,
				   .nulls = has_nulls ? memcpy(segment + 1, vector->nulls, null_count) : NULL},
	};
	TRY(keep_values(builder, segment, vector, scratch, err));
	segment->upcoming = segment->packed;
	if (builder->last && segment->packed)
		builder->last->upcoming = segment->packed;
	*(builder->last ? &builder->last->next : &builder->first) = segment;
	builder->last = segment;
	return true;
}

void
column_finish(ColumnBuilder *builder)
{
	if (!builder->codes)
		return;

	/* With one id, what a query works out for each entry holds for the whole column. */
	for (Segment *segment = builder->first; segment; segment = segment->next)
		if (segment->vector.values == builder->codes->dictionary.values)
			use_dictionary(&segment->vector, &builder->codes->dictionary);
	memory_free(builder->codes);
	builder->codes = NULL;
}

Vector
segment_read(const Segment *segment, uint32_t first, const uint32_t *picks, uint32_t count,
			 Arena *arena)
{
	Packing packing = segment->packing;
	Vector vector = segment->vector;
	const char *packed;
	void *unpacked;

	if (!segment->packed)
	{
		vector = vector_slice(&vector, first);
		return picks ? vector_gather(&vector, picks, count, arena) : vector;
	}

	unpacked = arena_take(arena, (size_t) count * packing.width);
	packed = (const char *) segment->packed + (size_t) first * packing.packed_width;
	if (picks)
		pack_kernels()->pick(packed, picks, count, packing, segment->upcoming, unpacked);
	else
		pack_kernels()->unpack(packed, count, packing, segment->upcoming, unpacked);
	if (vector.form == VECTOR_DICTIONARY)
		vector.codes = unpacked;
	else
		vector.values = unpacked;
	if (vector.nulls)
		vector.nulls += first;
	if (vector.nulls && picks)
	{
		uint8_t *nulls = arena_take(arena, count);

		vector_kernels()->gather(vector.nulls, 1, picks, count, nulls);
		vector.nulls = nulls;
	}
	return vector;
}

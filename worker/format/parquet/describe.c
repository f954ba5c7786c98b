/*
 * describe.c
 *		Sums up a footer's statistics per field.
 */
#include "format/parquet/describe.h"

#include <math.h>

#include "base/cancel.h"
#include "format/facts.h"
#include "format/parquet/binding.h"
#include "format/parquet/extents.h"
#include "format/parquet/range.h"
#include "format/parquet/tally.h"
#include "format/remembered.h"

/* So many row groups have their dictionary's header read, where the footer lacks its size. */
#define SAMPLED_GROUPS 4
#define MOST_SAMPLE_BYTES ((size_t) 32 << 20)

/*
 * Integers with no dictionary are the likely keys of joins, and their range
 * says little: so the first row group of a few such columns is counted.  That
 * takes about a millisecond each, which only a large file repays.
 */
#define MOST_COUNTED_COLUMNS 8
#define LEAST_COUNTED_GROUPS 8

typedef struct Describer
{
	const File *file;
	const Footer *footer;
	Cursor cursor;
	bool reads_pages;
	int counted_columns;
	Arena scratch;
} Describer;

static bool
cell_as_number(const Cell *cell, DataType type, double *out)
{
	switch (type_layout(type))
	{
		case LAYOUT_INT32:
			*out = cell->int32;
			break;
		case LAYOUT_INT64:
			*out = (double) cell->int64;
			break;
		case LAYOUT_INT128:
			*out = (double) cell->int128;
			break;
		case LAYOUT_FLOAT32:
			*out = cell->float32;
			break;
		case LAYOUT_FLOAT64:
			*out = cell->float64;
			break;
		default:
			return false;
	}
	if (type.id == TYPE_NUMERIC)
		*out /= pow(10, type.scale);
	return true;
}

/*
 * A dictionary counts the distinct values unless the writer gave up on it.
 * Where the footer does not say, data pages as small as codes show that it did not.
 */
static void
sample_dictionary(Describer *describer, const Leaf *leaf, const Chunk *chunk, double values,
				  FieldFacts *out)
{
	PageHeader header;
	Error ignored;
	double entry_size;

	if (!page_stream_start(&describer->cursor.pages, describer->file, describer->footer, chunk,
						   &ignored) ||
		!page_next(&describer->cursor.pages, &header, &ignored) || header.type != PAGE_DICTIONARY ||
		header.value_count == 0)
		return;
	entry_size = (double) header.size / header.value_count;
	if (leaf->width == 0)
		out->bytes = MAX(out->bytes, values * entry_size);
	if (chunk->is_all_coded || (double) chunk->uncompressed_size - header.size < values * 3)
		out->distinct = header.value_count;
}

static FieldFacts
describe_chunk(Describer *describer, const Declared *declared, const Chunk *chunk, bool is_sampled)
{
	const Statistics *statistics = &chunk->statistics;
	const Leaf *leaf = &declared->leaf;
	Layout layout = type_layout(leaf->type);
	double rows = (double) chunk->value_count;
	FieldFacts facts = {
		.nulls = leaf->max_definition > 0 ? (double) statistics->nulls : 0,
		.distinct = statistics->distinct > 0 ? (double) statistics->distinct : -1,
		.bytes = layout == LAYOUT_STRING ? (double) chunk->uncompressed_size
										 : rows * (double) layout_width(layout),
	};
	Range range;

	if (is_sampled && (facts.distinct < 0 || layout == LAYOUT_STRING))
		sample_dictionary(describer, leaf, chunk, rows - MAX(facts.nulls, 0), &facts);
	else if (layout == LAYOUT_STRING)
		facts.bytes = -1;
	facts.has_range = range_from_statistics(describer->footer, declared, statistics,
											&describer->scratch, &range) &&
					  cell_as_number(&range.least, leaf->type, &facts.least) &&
					  cell_as_number(&range.greatest, leaf->type, &facts.greatest);
	arena_reset(&describer->scratch);
	return facts;
}

static FieldFacts
describe_nested(const RowGroup *group, const Field *field)
{
	FieldFacts facts = {.nulls = -1, .distinct = -1};

	for (uint32_t i = 0; i < field->leaf_count; i++)
		facts.bytes += (double) group->chunks[field->first_leaf + i].uncompressed_size;
	return facts;
}

/* Values often come in runs, and it is the runs that are like random draws. */
static void
count_distinct(Describer *describer, const Declared *declared, uint32_t leaf, double rows,
			   FieldFacts *facts)
{
	const Footer *footer = describer->footer;
	const Chunk *chunk;
	FieldFacts part = {.type = facts->type};
	FactsSum sum = {0};
	Tally tally;
	Error ignored;

	if (!describer->reads_pages || footer->row_group_count < LEAST_COUNTED_GROUPS)
		return;
	chunk = &footer->row_groups->chunks[leaf];
	if (chunk->value_count < BATCH_ROWS || chunk->value_count > TALLY_MOST_ROWS ||
		describer->counted_columns++ >= MOST_COUNTED_COLUMNS)
		return;
	if (!cursor_start(&describer->cursor, describer->file, footer, chunk, declared, &ignored) ||
		!tally_integers(&describer->cursor, chunk->value_count, &describer->scratch, &tally,
						&ignored))
		return;
	part.distinct = tally.distinct;
	facts_add(&sum, &part, tally.runs, rows / (double) chunk->value_count);
	facts_total(&sum, &part);
	if (part.distinct > 0 && (facts->distinct < 0 || part.distinct < facts->distinct))
		facts->distinct = part.distinct;
}

static bool
is_sampled_group(const Describer *describer, uint32_t number)
{
	uint32_t stride = (describer->footer->row_group_count + SAMPLED_GROUPS - 1) / SAMPLED_GROUPS;

	return describer->reads_pages && number % stride == 0;
}

static FieldFacts
describe_field(Describer *describer, const Field *field)
{
	const Footer *footer = describer->footer;
	const Leaf *leaf = &footer->schema.leaves[field->first_leaf];
	FieldFacts facts = {.type = binding_inferred_type(&footer->schema, field)};
	Declared declared = {.leaf = *leaf, .type = leaf->type};
	FactsSum sum = {0};

	for (uint32_t i = 0; i < footer->row_group_count; i++)
	{
		const RowGroup *group = &footer->row_groups[i];
		FieldFacts part =
			field->kind == FIELD_SCALAR
				? describe_chunk(describer, &declared, &group->chunks[field->first_leaf],
								 is_sampled_group(describer, i))
				: describe_nested(group, field);

		facts_add(&sum, &part, (double) group->rows, 1);
	}
	facts_total(&sum, &facts);
	if (sum.parts_with_distinct == 0 && type_is_integer(facts.type))
		count_distinct(describer, &declared, field->first_leaf, sum.rows, &facts);
	facts.type_name = facts.type.id == TYPE_OPAQUE ? "timetz" : NULL;
	facts.untyped = leaf->annotation == ANNOTATION_NULL &&
					(field->kind == FIELD_SCALAR || facts.type.id == TYPE_ARRAY);
	if (facts.untyped)
		facts.type = field->kind == FIELD_SCALAR ? type_plain(TYPE_TEXT)
												 : type_array_of(type_plain(TYPE_TEXT));
	return facts;
}

static bool
describe_fields(Describer *describer, Memory *memory, FileFacts *out, Error *err)
{
	const Footer *footer = describer->footer;
	const Field *root = &footer->schema.root;
	Arena names = {.memory = memory};

	for (uint32_t i = 0; i < footer->row_group_count; i++)
		out->rows += (double) footer->row_groups[i].rows;
	out->field_count = root->child_count;
	TRY(out->fields = memory_alloc(memory, root->child_count * sizeof(FieldFacts), err));
	for (uint32_t i = 0; i < root->child_count; i++)
	{
		size_t size = strlen(root->child_names[i]) + 1;
		char *name;

		TRY(name = arena_alloc_bytes(&names, size, err));
		out->fields[i] = describe_field(describer, &root->children[i]);
		out->fields[i].name = memcpy(name, root->child_names[i], size);
	}
	return true;
}

/* All at once, and not a round trip for each. */
static bool
fetch_samples(const Describer *describer, Memory *memory, Error *err)
{
	const Footer *footer = describer->footer;
	Buffer ranges = {.memory = memory};
	size_t count;

	for (uint32_t i = 0; i < footer->row_group_count; i++)
		for (uint32_t leaf = 0; is_sampled_group(describer, i) && leaf < footer->schema.leaf_count;
			 leaf++)
			TRY(extents_add_first_header(&footer->row_groups[i].chunks[leaf], &ranges, err));
	count = ranges.size / sizeof(ByteRange);
	file_plan_ranges(describer->file, (ByteRange *) ranges.data, &count, MOST_SAMPLE_BYTES);
	file_fetch(describer->file, (ByteRange *) ranges.data, count, (Waker){0}, memory);
	return true;
}

/* A cancel makes reads of samples fail, and facts that lack them should not be kept. */
static bool
load(const File *file, bool reads_pages, Memory *memory, void **out, Error *err)
{
	Memory *scratch = memory_create(memory, "Parquet statistics", MEMORY_UNLIMITED);
	ReadCounts counts = {0};
	Describer describer = {.file = file, .reads_pages = reads_pages, .scratch.memory = scratch};
	bool is_done;

	cursor_init(&describer.cursor, decompressor_create(scratch), &counts, scratch);
	*out = MEMORY_NEW(memory, FileFacts, 1);
	is_done = footer_get(file, scratch, &describer.footer, err) &&
			  (!file_is_remote(file) || fetch_samples(&describer, scratch, err)) &&
			  describe_fields(&describer, memory, *out, err);
	memory_destroy(scratch);
	return is_done && cancel_check(err);
}

static bool
load_facts(const File *file, Memory *memory, void **out, Error *err)
{
	return load(file, true, memory, out, err);
}

static bool
load_footer_facts(const File *file, Memory *memory, void **out, Error *err)
{
	return load(file, false, memory, out, err);
}

bool
describe_file(const File *file, bool is_for_types, Memory *memory, FileFacts *out, Error *err)
{
	FactLoader loader = is_for_types && file_is_remote(file) ? load_footer_facts : load_facts;
	FileFacts *kept;

	TRY(remembered_get(file, loader, memory, (void **) &kept, err));
	*out = *kept;
	TRY(out->fields = memory_alloc(memory, kept->field_count * sizeof(FieldFacts), err));
	memcpy(out->fields, kept->fields, kept->field_count * sizeof(FieldFacts));
	return true;
}

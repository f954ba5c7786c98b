/*
 * estimate.c
 *		Estimates a table's size and its columns' values from a sample of its files.
 */
#include <stdlib.h>

#include "format/facts.h"
#include "operator/inspect/inspection.h"
#include "operator/scan/path_column.h"

#define SAMPLED_FILES 32

typedef struct SampledFile
{
	bool is_read;
	double rows;
	double bytes;
	FieldFacts *columns; /* by the scan's positions */
} SampledFile;

typedef struct Estimator
{
	const Inspection *inspection;
	SampledFile *files;
} Estimator;

static const FieldFacts unknown_facts = {.nulls = -1, .distinct = -1, .bytes = -1};

static bool
is_number(DataType type)
{
	return type_is_integer(type) || type.id == TYPE_NUMERIC || type.id == TYPE_FLOAT4 ||
		   type.id == TYPE_FLOAT8;
}

static FieldFacts
facts_of_column(const Drill__ScanColumn *column, DataType declared, const FileFacts *file,
				const char *const *names)
{
	FieldFacts facts = unknown_facts;
	int position;

	if (column->meta || column->n_field != 1 || file->field_count == 0)
		return facts;
	position = format_match_name(column->field[0], names, file->field_count);
	if (position < 0)
	{
		facts.nulls = file->rows;
		return facts;
	}
	facts = file->fields[position];
	facts.has_range &=
		facts.type.id == declared.id || (is_number(facts.type) && is_number(declared));
	return facts;
}

static bool
read_sample(const Inspection *inspection, size_t position, Memory *memory, SampledFile *out,
			Error *err)
{
	const Table *table = &inspection->table;
	const File *file;
	const Format *format;
	FileFacts facts;
	const char **names;

	TRY(inspection_describe(inspection, position, false, memory, &file, &format, &facts, err));
	TRY(names = memory_alloc(memory, facts.field_count * sizeof *names, err));
	for (uint32_t i = 0; i < facts.field_count; i++)
		names[i] = facts.fields[i].name;
	out->rows = MAX(facts.rows, 0);
	out->bytes = (double) file->entry.size;
	out->columns = MEMORY_NEW(table->memory, FieldFacts, table->width);
	for (uint32_t i = 0; i < table->width; i++)
		out->columns[i] =
			facts_of_column(table->message->columns[i], table->types[i], &facts, names);
	return true;
}

/* A file that cannot be read is for the scan to report, if its conditions leave that file. */
static bool
sample_file(void *argument, size_t position, Error *err)
{
	const Estimator *estimator = argument;
	const Inspection *inspection = estimator->inspection;
	Memory *memory = memory_create(inspection->table.memory, "file", MEMORY_UNLIMITED);
	SampledFile *sample = &estimator->files[position];

	sample->is_read = read_sample(inspection, position, memory, sample, err);
	memory_destroy(memory);
	return inspection_check(inspection, err);
}

static int
compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *) a, *(const char *const *) b);
}

/* Negative unless the paths give the column.  Values seen only once hint at unseen ones. */
static double
count_path_values(Inspection *inspection, uint32_t column, const PathParts *paths)
{
	const Listing *listing = &inspection->listing;
	const char **texts = ARENA_NEW(&inspection->arena, const char *, listing->count);
	size_t count = 0;
	size_t distinct = 1;
	double files = 0;

	for (size_t i = 0; i < listing->count; i++)
	{
		if (!path_column_is_known(&inspection->table, column, &paths[i]))
			continue;
		texts[count] = path_column_text(&inspection->table, column, &paths[i], &inspection->arena);
		count += texts[count] != NULL;
		files += listing->files[i].weight;
	}
	if (count == 0)
		return -1;
	qsort(texts, count, sizeof *texts, compare_texts);
	for (size_t i = 1; i < count; i++)
		distinct += strcmp(texts[i - 1], texts[i]) != 0;
	return distinct == count ? files : (double) distinct;
}

static Drill__ColumnFacts *
total_column(Inspection *inspection, const SampledFile *files, const PathParts *paths,
			 uint32_t column)
{
	Drill__ColumnFacts *message = ARENA_NEW(&inspection->arena, Drill__ColumnFacts, 1);
	double path_values = count_path_values(inspection, column, paths);
	FieldFacts total = unknown_facts;
	FactsSum sum = {0};

	for (size_t i = 0; path_values < 0 && i < inspection->listing.count; i++)
		if (files[i].is_read)
			facts_add(&sum, &files[i].columns[column], files[i].rows,
					  inspection->listing.files[i].weight);
	total.type = inspection->table.types[column];
	if (sum.rows > 0)
		facts_total(&sum, &total);
	else
		total.distinct = path_values;

	drill__column_facts__init(message);
	message->has_distinct = total.distinct >= 0;
	message->distinct = total.distinct;
	message->has_null_fraction = total.nulls >= 0;
	message->null_fraction = total.nulls / MAX(sum.rows, 1);
	message->has_width = total.bytes >= 0;
	message->width = total.bytes / MAX(sum.rows, 1);
	message->has_least = message->has_greatest = total.has_range;
	message->least = total.least;
	message->greatest = total.greatest;
	return message;
}

bool
inspect_estimate(Inspection *inspection, Error *err)
{
	const Listing *listing = &inspection->listing;
	Drill__InspectReply *reply = inspection->reply;
	Estimator estimator = {inspection, NULL};
	PathParts *paths;

	TRY(inspection_list(inspection, SAMPLED_FILES, err));
	TRY(estimator.files = memory_alloc_zeroed(inspection->table.memory,
											  listing->count * sizeof(SampledFile), err));
	TRY(paths = arena_alloc(&inspection->arena, listing->count * sizeof *paths, err));
	TRY(inspection_for_each(inspection, listing->count, sample_file, &estimator, err));

	reply->has_rows = reply->has_bytes = true;
	for (size_t i = 0; i < listing->count; i++)
	{
		reply->rows += estimator.files[i].rows * listing->files[i].weight;
		reply->bytes += estimator.files[i].bytes * listing->files[i].weight;
		path_split(listing->files[i].name, false, &inspection->arena, &paths[i]);
	}
	reply->n_facts = inspection->table.width;
	reply->facts = ARENA_NEW(&inspection->arena, Drill__ColumnFacts *, reply->n_facts);
	for (uint32_t column = 0; column < reply->n_facts; column++)
		reply->facts[column] = total_column(inspection, estimator.files, paths, column);
	return true;
}

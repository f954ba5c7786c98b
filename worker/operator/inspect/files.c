/*
 * files.c
 *		Lists a table's files, for the Foreman to compare with other workers' and to deal out.
 *
 * What is wrong with a file's contents is left for the scan to report, which
 * may never need that file.  Every worker does this for every query, so a file
 * that has not changed since the last one is not even opened.
 */
#include <xxhash.h>

#include "format/remembered.h"
#include "operator/inspect/inspection.h"

/* Of each end of a file.  Headers, footers and the first and last records are there. */
#define SAMPLE_BYTES 4096

/* Where the Foreman's estimate is too low, ranges grow so that about so many files are cut. */
#define MOST_CUTS 65536

typedef struct FoundFile
{
	const char *name;
	FileEntry entry; /* but for its path; all zeros if it has gone */
	uint64_t sample; /* or 0 */
	uint64_t *cuts;	 /* where its second and later ranges start */
	size_t cut_count;
} FoundFile;

typedef struct Lister
{
	const Inspection *inspection;
	FoundFile *files;
	uint64_t range_bytes;
	size_t *large; /* the positions of the files that are longer than that */
} Lister;

static bool
load_sample(const File *file, Memory *memory, void **out, Error *err)
{
	char bytes[2 * SAMPLE_BYTES];
	uint64_t size = file->entry.size;
	size_t head = size <= sizeof bytes ? size : SAMPLE_BYTES;
	size_t tail = size <= sizeof bytes ? 0 : SAMPLE_BYTES;
	uint64_t *sample;

	TRY(file_read(file, 0, head, bytes, err));
	TRY(file_read(file, size - tail, tail, bytes + head, err));
	TRY(*out = sample = memory_alloc(memory, sizeof *sample, err));
	*sample = XXH3_64bits(bytes, head + tail) | 1;
	return true;
}

/* False if it takes an open file. */
static bool
measure_unopened(const Inspection *inspection, FoundFile *found)
{
	TRY(folder_peek_file(inspection->table.location.folder, found->name, &found->entry));
	return !inspection->request->is_compared ||
		   remembered_copy(&found->entry, load_sample, &found->sample, sizeof found->sample);
}

static bool
measure_file(void *argument, size_t position, Error *err)
{
	const Lister *lister = argument;
	const Inspection *inspection = lister->inspection;
	FoundFile *found = &lister->files[position];
	Memory *memory;
	const File *file;
	void *sample;
	Error ignored;
	bool opened;

	TRY(inspection_check(inspection, err));
	found->name = inspection->listing.files[position].name;
	if (measure_unopened(inspection, found))
		return true;

	memory = memory_create(inspection->table.memory, "file", MEMORY_UNLIMITED);
	opened = folder_open_file(inspection->table.location.folder, found->name, memory, &file, err);
	found->entry = opened ? file->entry : (FileEntry){0};
	if (opened && inspection->request->is_compared &&
		remembered_get(file, load_sample, memory, &sample, &ignored))
		found->sample = *(uint64_t *) sample;
	memory_destroy(memory);
	return opened || strcmp(err->sqlstate, ERROR_NO_SUCH_FILE) == 0;
}

/* At the first morsel after each multiple of range_bytes.  Any cuts are right, if not even. */
static bool
find_cuts(const Lister *lister, FoundFile *found, Memory *memory, Error *err)
{
	const Table *table = &lister->inspection->table;
	const File *file;
	const Format *format;
	Source *source;
	uint64_t last = 0;

	TRY(folder_open_file(table->location.folder, found->name, memory, &file, err));
	TRY(format_choose(&table->request, file->entry.path, &format, err));
	TRY(format->open(file, table_request(table, format), memory, &source, err));
	TRY(found->cuts = memory_alloc(table->memory, source->morsel_count * sizeof(uint64_t), err));
	for (size_t i = 1; i < source->morsel_count; i++)
	{
		uint64_t offset = source->morsels[i].offset;

		if (offset < found->entry.size && offset / lister->range_bytes > last / lister->range_bytes)
			found->cuts[found->cut_count++] = last = offset;
	}
	return true;
}

static bool
cut_file(void *argument, size_t position, Error *err)
{
	const Lister *lister = argument;
	FoundFile *found = &lister->files[lister->large[position]];
	Memory *memory = memory_create(lister->inspection->table.memory, "file", MEMORY_UNLIMITED);
	Error ignored;

	if (!find_cuts(lister, found, memory, &ignored))
		found->cut_count = 0;
	memory_destroy(memory);
	return inspection_check(lister->inspection, err);
}

static bool
cut_large_files(Lister *lister, Error *err)
{
	const Inspection *inspection = lister->inspection;
	size_t count = inspection->listing.count;
	size_t large_count = 0;
	uint64_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += lister->files[i].entry.size;
	lister->range_bytes = inspection->request->range_bytes;
	while (lister->range_bytes < total / MOST_CUTS)
		lister->range_bytes *= 2;

	TRY(lister->large = memory_alloc(inspection->table.memory, count * sizeof(size_t), err));
	for (size_t i = 0; i < count; i++)
		if (lister->files[i].entry.size > lister->range_bytes)
			lister->large[large_count++] = i;
	return inspection_for_each(inspection, large_count, cut_file, lister, err);
}

static bool
list_alloc(const Lister *lister, Arena *arena, Drill__FileList *list, Error *err)
{
	size_t count = lister->inspection->listing.count;

	for (size_t i = 0; i < count; i++)
	{
		list->names.len += strlen(lister->files[i].name) + 1;
		list->n_cuts += lister->files[i].cut_count;
	}
	list->n_sizes = list->n_modified = list->n_samples = list->n_cut_counts = count;
	TRY(list->names.data = arena_alloc(arena, list->names.len, err));
	TRY(list->sizes = arena_alloc(arena, count * sizeof(uint64_t), err));
	TRY(list->modified = arena_alloc(arena, count * sizeof(int64_t), err));
	TRY(list->samples = arena_alloc(arena, count * sizeof(uint64_t), err));
	TRY(list->cut_counts = arena_alloc(arena, count * sizeof(uint32_t), err));
	TRY(list->cuts = arena_alloc(arena, list->n_cuts * sizeof(uint64_t), err));
	return true;
}

static void
list_fill(const Lister *lister, Drill__FileList *list)
{
	char *name = (char *) list->names.data;
	uint64_t *cut = list->cuts;

	for (size_t i = 0; i < list->n_sizes; i++)
	{
		const FoundFile *file = &lister->files[i];

		name = stpcpy(name, file->name) + 1;
		list->sizes[i] = file->entry.size;
		list->modified[i] = file->entry.modified;
		list->samples[i] = file->sample;
		list->cut_counts[i] = (uint32_t) file->cut_count;
		for (size_t j = 0; j < file->cut_count; j++)
			*cut++ = file->cuts[j];
	}
}

/* Times are left out of the digest, since copies of a file differ in them. */
static void
reply_digest(const Lister *lister, Drill__InspectReply *reply)
{
	reply->has_digest = true;
	for (size_t i = 0; i < lister->inspection->listing.count; i++)
	{
		const FoundFile *file = &lister->files[i];
		uint64_t parts[] = {XXH3_64bits(file->name, strlen(file->name)), file->entry.size,
							file->sample};

		reply->digest = XXH3_64bits_withSeed(parts, sizeof parts, reply->digest);
		reply->files->newest = MAX(reply->files->newest, file->entry.changed);
	}
}

bool
inspect_files(Inspection *inspection, Error *err)
{
	const Drill__InspectRequest *request = inspection->request;
	Drill__FileList *list = ARENA_NEW(&inspection->arena, Drill__FileList, 1);
	Lister lister = {.inspection = inspection};

	TRY(inspection_list(inspection, 0, err));
	TRY(lister.files = memory_alloc_zeroed(inspection->table.memory,
										   inspection->listing.count * sizeof(FoundFile), err));
	TRY(inspection_for_each(inspection, inspection->listing.count, measure_file, &lister, err));

	drill__file_list__init(list);
	inspection->reply->files = list;
	if (request->is_survey)
		reply_digest(&lister, inspection->reply);
	if (request->kind == DRILL__INSPECT_KIND__DIGEST_FILES)
		return true;
	TRY(request->range_bytes == 0 || cut_large_files(&lister, err));
	TRY(list_alloc(&lister, &inspection->arena, list, err));
	list_fill(&lister, list);
	return true;
}

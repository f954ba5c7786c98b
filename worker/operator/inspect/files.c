/*
 * files.c
 *		Lists a table's files, for the Foreman to compare with other workers' and to deal out.
 *
 * What is wrong with a file's contents is left for the scan to report, which
 * may never need that file.
 */
#include <xxhash.h>

#include "operator/inspect/inspection.h"

/* Of each end of a file.  Headers, footers and the first and last records are there. */
#define SAMPLE_BYTES 4096

/* Where the Foreman's estimate is too low, ranges grow so that about so many files are cut. */
#define MOST_CUTS 65536

typedef struct FoundFile
{
	Drill__FileRange whole;
	int64_t changed;
	uint64_t *cuts; /* where its second and later ranges start */
	size_t cut_count;
} FoundFile;

typedef struct Lister
{
	const Inspection *inspection;
	FoundFile *files;
	uint64_t range_bytes;
	size_t *large; /* the positions of the files that are longer than that */
} Lister;

static void
take_sample(const File *file, Drill__FileRange *range)
{
	char bytes[2 * SAMPLE_BYTES];
	size_t head = range->size <= sizeof bytes ? range->size : SAMPLE_BYTES;
	size_t tail = range->size <= sizeof bytes ? 0 : SAMPLE_BYTES;
	Error ignored;

	range->has_sample =
		file_read(file, 0, head, bytes, &ignored) &&
		(tail == 0 || file_read(file, range->size - tail, tail, bytes + head, &ignored));
	if (range->has_sample)
		range->sample = XXH3_64bits(bytes, head + tail);
}

static bool
measure_file(void *argument, size_t position, Error *err)
{
	const Lister *lister = argument;
	const Inspection *inspection = lister->inspection;
	FoundFile *found = &lister->files[position];
	Memory *memory;
	const File *file;
	bool opened;

	TRY(inspection_check(inspection, err));
	drill__file_range__init(&found->whole);
	found->whole.name = (char *) inspection->listing.files[position].name;
	memory = memory_create(inspection->table.memory, "file", MEMORY_UNLIMITED);
	opened =
		folder_open_file(inspection->table.location.folder, found->whole.name, memory, &file, err);
	if (opened)
	{
		found->whole.size = found->whole.end = file->entry.size;
		found->whole.modified = file->entry.modified;
		found->changed = file->entry.changed;
		if (inspection->request->is_survey)
			take_sample(file, &found->whole);
	}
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

	TRY(folder_open_file(table->location.folder, found->whole.name, memory, &file, err));
	TRY(format_choose(&table->request, file->entry.path, &format, err));
	TRY(format->open(file, table_request(table, format), memory, &source, err));
	TRY(found->cuts = memory_alloc(table->memory, source->morsel_count * sizeof(uint64_t), err));
	for (size_t i = 1; i < source->morsel_count; i++)
	{
		uint64_t offset = source->morsels[i].offset;

		if (offset < found->whole.size && offset / lister->range_bytes > last / lister->range_bytes)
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
		total += lister->files[i].whole.size;
	lister->range_bytes = inspection->request->range_bytes;
	while (lister->range_bytes < total / MOST_CUTS)
		lister->range_bytes *= 2;

	TRY(lister->large = memory_alloc(inspection->table.memory, count * sizeof(size_t), err));
	for (size_t i = 0; i < count; i++)
		if (lister->files[i].whole.size > lister->range_bytes)
			lister->large[large_count++] = i;
	return inspection_for_each(inspection, large_count, cut_file, lister, err);
}

static bool
reply_ranges(const Lister *lister, Arena *arena, Drill__FileShare *share, Error *err)
{
	const FoundFile *end = lister->files + lister->inspection->listing.count;
	Drill__FileRange *range;
	size_t count = 0;

	for (const FoundFile *file = lister->files; file < end; file++)
		count += file->cut_count + 1;
	TRY(range = arena_alloc(arena, count * sizeof *range, err));
	TRY(share->ranges = arena_alloc(arena, count * sizeof(Drill__FileRange *), err));
	for (const FoundFile *file = lister->files; file < end; file++)
		for (size_t i = 0; i <= file->cut_count; i++)
		{
			*range = file->whole;
			range->start = i > 0 ? file->cuts[i - 1] : 0;
			range->end = i < file->cut_count ? file->cuts[i] : range->size;
			share->ranges[share->n_ranges++] = range++;
		}
	return true;
}

/* Times are left out of the digest, since copies of a file differ in them. */
static void
reply_digest(const Lister *lister, Drill__InspectReply *reply)
{
	reply->has_digest = true;
	for (size_t i = 0; i < lister->inspection->listing.count; i++)
	{
		const Drill__FileRange *file = &lister->files[i].whole;
		uint64_t parts[] = {XXH3_64bits(file->name, strlen(file->name)), file->size, file->sample};

		reply->digest = XXH3_64bits_withSeed(parts, sizeof parts, reply->digest);
		reply->files->newest = MAX(reply->files->newest, lister->files[i].changed);
	}
}

bool
inspect_files(Inspection *inspection, Error *err)
{
	const Drill__InspectRequest *request = inspection->request;
	Drill__FileShare *share = ARENA_NEW(&inspection->arena, Drill__FileShare, 1);
	Lister lister = {.inspection = inspection};

	TRY(inspection_list(inspection, 0, err));
	TRY(lister.files = memory_alloc_zeroed(inspection->table.memory,
										   inspection->listing.count * sizeof(FoundFile), err));
	TRY(inspection_for_each(inspection, inspection->listing.count, measure_file, &lister, err));

	drill__file_share__init(share);
	inspection->reply->files = share;
	if (request->is_survey)
		reply_digest(&lister, inspection->reply);
	if (request->kind == DRILL__INSPECT_KIND__DIGEST_FILES)
		return true;
	TRY(request->range_bytes == 0 || cut_large_files(&lister, err));
	return reply_ranges(&lister, &inspection->arena, share, err);
}

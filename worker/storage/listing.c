/*
 * listing.c
 *		Walks a table's folders.
 */
#include "storage/listing.h"

#include <stdlib.h>
#include <string.h>

/* So many subfolders are asked for while the walk is in the first of them. */
#define FOLDERS_AHEAD 32

/* With more alternatives than this, listing the whole folder likely takes fewer requests. */
#define MOST_STARTS 64

#define DELTA_MARK "_delta_log"
#define HUDI_MARK ".hoodie"
#define ICEBERG_MARK "metadata"

static const char *const marks[] = {DELTA_MARK, HUDI_MARK, ICEBERG_MARK};

typedef struct Walk
{
	const Folder *folder;
	const ListingRules *rules;
	Arena arena;
	Buffer files;
	bool passed_over; /* something that the glob matches, or might */
} Walk;

/* A file or folder that the walk has reached. */
typedef struct Place
{
	const char *name;
	Glob glob;
	int depth;
	size_t budget; /* of files to find there */
	double weight;
	FolderRequest *request; /* of a remote folder that has been asked for */
} Place;

static bool walk_folder(Walk *walk, const Place *place, Error *err);

static bool
join_name(Walk *walk, const char *parent, const char *name, const char **out, Error *err)
{
	char *joined;

	*out = name;
	if (*parent == '\0')
		return true;
	TRY(joined = arena_alloc_bytes(&walk->arena, strlen(parent) + strlen(name) + 2, err));
	stpcpy(stpcpy(stpcpy(joined, parent), "/"), name);
	*out = joined;
	return true;
}

static bool
holds_iceberg_metadata(Walk *walk, const char *parent)
{
	FolderEntry *entries;
	size_t count;
	const char *name;
	Error ignored; /* the walk reports it, if it needs that folder */

	TRY(join_name(walk, parent, ICEBERG_MARK, &name, &ignored));
	TRY(folder_list(walk->folder, name, &walk->arena, &entries, &count, &ignored));
	for (size_t i = 0; i < count; i++)
		if (strstr(entries[i].name, ".metadata.json"))
			return true;
	return false;
}

static const char *
table_format_marked_by(Walk *walk, const char *parent, const char *subfolder)
{
	if (strcmp(subfolder, DELTA_MARK) == 0)
		return "a Delta Lake";
	if (strcmp(subfolder, HUDI_MARK) == 0)
		return "a Hudi";
	if (strcmp(subfolder, ICEBERG_MARK) == 0 && holds_iceberg_metadata(walk, parent))
		return "an Iceberg";
	return NULL;
}

static bool
refuse_table_formats(Walk *walk, const char *name, const FolderEntry *entries, size_t count,
					 Error *err)
{
	for (size_t i = 0; i < count; i++)
	{
		const char *kind =
			entries[i].is_folder ? table_format_marked_by(walk, name, entries[i].name) : NULL;

		if (!kind)
			continue;
		error_set(err, ERROR_UNSUPPORTED, "cannot read \"%s%s\", which is %s table",
				  walk->folder->path, name, kind);
		error_detail(err, "Its files also hold rows that were deleted or replaced.");
		return error_hint(err, "Export its current rows to a folder of Parquet files.");
	}
	return true;
}

static int
compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *) a, *(const char *const *) b);
}

/* For the names that the glob can match, and those that mark a table which must be refused. */
static FolderRequest
request_for(Walk *walk, const char *name, const Glob *glob)
{
	FolderRequest request = {.name = name};
	size_t count = glob->rest_count + LENGTH_OF(marks);
	const char **starts;

	if (glob->matched || glob->rest_count > MOST_STARTS || !walk->folder->storage->begin_list)
		return request;
	request.starts = starts = ARENA_NEW(&walk->arena, const char *, count);
	memcpy(starts + glob->rest_count, marks, sizeof marks);
	for (size_t i = 0; i < glob->rest_count; i++)
		starts[i] = glob_literal_start(glob->rests[i], &walk->arena);
	qsort(starts, count, sizeof *starts, compare_texts);
	for (size_t i = 0; *starts[0] && i < count; i++)
	{
		const char *last = i > 0 ? starts[request.start_count - 1] : NULL;

		if (!last || strncmp(starts[i], last, strlen(last)) != 0)
			starts[request.start_count++] = starts[i];
	}
	return request;
}

/* Partitions, and Iceberg's "data", are folders inside a table whose marks are further up. */
static bool
refuse_inner_folder(const Folder *folder, const FolderRules *rules, Memory *memory, Error *err)
{
	char *path = memory_strdup(memory, folder->path);
	char *end = path + strlen(path) - 1;
	Walk walk = {.arena.memory = memory};
	FolderRequest request;
	FolderEntry *entries;
	size_t count;
	Error ignored; /* workers need no access above a table's folder */

	for (;;)
	{
		char *slash = memrchr(path, '/', end - path);

		if (!slash || (!memchr(slash, '=', end - slash) && strncmp(slash, "/data/", 6) != 0))
			break;
		end = slash;
	}
	if (end[1] == '\0')
		return true;
	end[1] = '\0';
	if (!folder_locate(path, rules, memory, &walk.folder, &ignored))
		return true;
	request = request_for(&walk, "", &(Glob){0});
	return !folder_collect(walk.folder, &request, &walk.arena, &entries, &count, &ignored) ||
		   refuse_table_formats(&walk, "", entries, count, err);
}

bool
location_open(const char *path, const FolderRules *rules, Memory *memory, Location *out, Error *err)
{
	Arena arena = {.memory = memory};
	const char *folder;

	out->path = path;
	TRY(glob_compile(path, &arena, &folder, &out->glob, err));
	TRY(folder_locate(folder, rules, memory, &out->folder, err));
	return out->folder->only_file || refuse_inner_folder(out->folder, rules, memory, err);
}

/* Appends a Place for the entry, if both the glob and the caller want it. */
static bool
consider_entry(Walk *walk, const Place *parent, const FolderEntry *entry, Buffer *places,
			   Error *err)
{
	Place place = {.depth = parent->depth + 1};
	bool wanted = true;

	TRY(glob_step(&parent->glob, entry->name, entry->is_folder, &walk->arena, &place.glob, err));
	if (!place.glob.matched && place.glob.rest_count == 0)
		return true;
	TRY(join_name(walk, parent->name, entry->name, &place.name, err));
	TRY(walk->rules->consider(walk->rules->argument, place.name, entry->is_folder, &wanted, err));
	walk->passed_over |= !wanted;
	return !wanted || buffer_append(places, &place, sizeof place, err);
}

static bool
add_file(Walk *walk, const Place *place, Error *err)
{
	ListedFile file = {place->name, place->weight};

	return buffer_append(&walk->files, &file, sizeof file, err);
}

static bool
add_subfolder(Walk *walk, const Place *place, Error *err)
{
	if (place->depth > LISTING_MOST_DEPTH)
	{
		error_set(err, ERROR_LIMIT_EXCEEDED, "folders in \"%s\" are nested more than %d deep",
				  walk->folder->path, LISTING_MOST_DEPTH);
		error_detail(err, "One of them is \"%s\".", place->name);
		return error_hint(err, "Look for a link that leads back to a folder above it.");
	}
	if (*place->name == '\0')
		return error_set(err, ERROR_UNSUPPORTED,
						 "cannot read \"%s\", since keys there go on with another slash",
						 walk->folder->path) ||
			   error_hint(err, "Rename them, or leave them out with a glob.");
	if (walk_folder(walk, place, err))
		return true;

	/* The query's conditions may well keep its scan out of that folder. */
	walk->passed_over = true;
	return walk->rules->sample_size > 0 && strcmp(err->sqlstate, ERROR_ACCESS_DENIED) == 0;
}

/* The one at a position among those that are taken of so many. */
static Place *
taken_place(const Buffer *places, size_t position, size_t taken)
{
	size_t count = places->size / sizeof(Place);

	return (Place *) places->data + (taken > 1 ? position * (count - 1) / (taken - 1) : 0);
}

static bool
ask_ahead(Walk *walk, const Buffer *places, size_t position, size_t taken, Error *err)
{
	for (size_t i = position; i < MIN(position + FOLDERS_AHEAD, taken); i++)
	{
		Place *place = taken_place(places, i, taken);

		if (place->request)
			continue;
		TRY(place->request = arena_alloc(&walk->arena, sizeof(FolderRequest), err));
		*place->request = request_for(walk, place->name, &place->glob);
		TRY(folder_ask(walk->folder, place->request, walk->arena.memory, err));
	}
	return true;
}

/* Adds a folder's files or its subfolders: all, or the first, the last and some between. */
static bool
add_entries(Walk *walk, const Place *parent, const FolderEntry *entries, size_t entry_count,
			bool folders, Error *err)
{
	SCOPED(buffer_free) Buffer places = {.memory = walk->arena.memory};
	size_t count;
	size_t taken;

	for (size_t i = 0; i < entry_count; i++)
		if (entries[i].is_folder == folders)
			TRY(consider_entry(walk, parent, &entries[i], &places, err));
	count = places.size / sizeof(Place);
	taken = walk->rules->sample_size > 0 ? MIN(count, parent->budget) : count;
	walk->passed_over |= taken < count;

	for (size_t i = 0; i < taken; i++)
	{
		Place *place = taken_place(&places, i, taken);

		if (folders && walk->folder->storage->begin_list)
			TRY(ask_ahead(walk, &places, i, taken, err));
		place->budget = (parent->budget + taken - 1) / taken;
		place->weight = parent->weight * (double) count / (double) taken;
		TRY(folders ? add_subfolder(walk, place, err) : add_file(walk, place, err));
	}
	return true;
}

static bool
walk_folder(Walk *walk, const Place *place, Error *err)
{
	FolderRequest request =
		place->request ? *place->request : request_for(walk, place->name, &place->glob);
	FolderEntry *entries;
	size_t count;

	TRY(folder_collect(walk->folder, &request, &walk->arena, &entries, &count, err));
	TRY(refuse_table_formats(walk, place->name, entries, count, err));
	TRY(add_entries(walk, place, entries, count, false, err));
	return add_entries(walk, place, entries, count, true, err);
}

bool
listing_make(const Location *location, const ListingRules *rules, Memory *memory, Listing *out,
			 Error *err)
{
	const char *only_file = location->folder->only_file;
	Walk walk = {location->folder, rules, .arena.memory = memory, .files.memory = memory};
	Place top = {"", location->glob, .budget = rules->sample_size, .weight = 1};
	bool wanted = true;

	if (only_file)
	{
		top.name = only_file;
		TRY(rules->consider(rules->argument, only_file, false, &wanted, err));
		TRY(!wanted || add_file(&walk, &top, err));
	}
	else
		TRY(walk_folder(&walk, &top, err));

	*out = (Listing){(ListedFile *) walk.files.data, walk.files.size / sizeof(ListedFile), false};
	out->is_unmatched = out->count == 0 && !location->glob.matched && !walk.passed_over;
	if (out->is_unmatched)
		return error_set(err, ERROR_NO_SUCH_FILE, "no file matches \"%s\"", location->path);
	return true;
}

bool
listing_top(const Location *location, Arena *arena, FolderEntry **entries, size_t *count,
			Error *err)
{
	Walk walk = {location->folder, .arena.memory = arena->memory};
	size_t all;

	TRY(folder_list(location->folder, "", arena, entries, &all, err));
	TRY(refuse_table_formats(&walk, "", *entries, all, err));
	*count = 0;
	for (size_t i = 0; i < all; i++)
	{
		FolderEntry entry = (*entries)[i];
		Glob glob;

		TRY(glob_step(&location->glob, entry.name, entry.is_folder, arena, &glob, err));
		if (glob.matched)
			(*entries)[(*count)++] = entry;
	}
	return true;
}

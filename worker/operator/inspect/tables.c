/*
 * tables.c
 *		Finds the tables in a folder, for IMPORT FOREIGN SCHEMA: one for each file
 *		of a known format, and each subfolder that has such a file.
 */
#include "operator/inspect/inspection.h"
#include "base/print.h"
#include "proto/option.h"

/* A search through one entry of the folder. */
typedef struct Search
{
	const Inspection *inspection;
	bool found;
} Search;

static bool
is_readable(const Table *table, const char *name)
{
	return format_by_ending(name, NULL) ||
		   option_find(table->request.options, table->request.option_count, "format");
}

static bool
consider_path(void *argument, const char *name, bool is_folder, bool *wanted, Error *err)
{
	Search *search = argument;

	*wanted = is_folder && !search->found;
	search->found |= !is_folder && is_readable(&search->inspection->table, name);
	return inspection_check(search->inspection, err);
}

/* What cannot be listed counts as a table, so that importing it raises the error. */
static bool
holds_table(const Inspection *inspection, const char *pattern)
{
	Memory *memory = memory_create(inspection->table.memory, "listing", MEMORY_UNLIMITED);
	Search search = {.inspection = inspection};
	Location location;
	Listing listing;
	Error ignored;
	bool listed = location_open(pattern, &inspection->table.rules, memory, &location, &ignored) &&
				  listing_make(&location, &(ListingRules){consider_path, &search, 0}, memory,
							   &listing, &ignored);

	memory_destroy(memory);
	return search.found || !listed;
}

/* Across a network, a slash at the end saves each query from asking whether it is a folder. */
static char *
entry_pattern(Inspection *inspection, const FolderEntry *entry)
{
	const char *folder = inspection->table.location.folder->path;
	const char *end = entry->is_folder && folder_path_is_remote(folder) ? "/" : "";
	char *path = memory_printf(inspection->table.memory, "%s%s%s", folder, entry->name, end);

	return glob_escape(path, &inspection->arena);
}

/* A table's own path may be any link, so a link must pass here, as a part of this folder. */
static char *
folder_denial(Inspection *inspection, const char *name)
{
	FolderEntry *entries;
	size_t count;
	Error err;

	if (folder_list(inspection->table.location.folder, name, &inspection->arena, &entries, &count,
					&err))
		return NULL;
	return memory_strdup(inspection->table.memory, err.message);
}

static void
add_entry(Inspection *inspection, const FolderEntry *entry)
{
	Drill__FoundTable *table = ARENA_NEW(&inspection->arena, Drill__FoundTable, 1);
	size_t ending = 0;

	drill__found_table__init(table);
	table->path = entry_pattern(inspection, entry);
	table->denial = entry->is_folder ? folder_denial(inspection, entry->name) : NULL;
	if (entry->is_folder ? !table->denial && !holds_table(inspection, table->path)
						 : !is_readable(&inspection->table, entry->name))
		return;
	format_by_ending(entry->name, &ending);
	table->name = memory_strdup(inspection->table.memory, entry->name);
	table->name[strlen(entry->name) - ending] = '\0';
	inspection->reply->tables[inspection->reply->n_tables++] = table;
}

bool
inspect_tables(Inspection *inspection, Error *err)
{
	const Location *location = &inspection->table.location;
	FolderEntry only = {.name = location->folder->only_file};
	FolderEntry *entries = &only;
	size_t count = 1;

	if (!only.name)
		TRY(listing_top(location, &inspection->arena, &entries, &count, err));
	TRY(inspection->reply->tables =
			arena_alloc(&inspection->arena, count * sizeof(Drill__FoundTable *), err));
	for (size_t i = 0; i < count; i++)
		add_entry(inspection, &entries[i]);
	return inspection_check(inspection, err);
}

/*
 * file_list.c
 *		Turns a worker's list of files into ranges.
 */
#include "postgres.h"

#include "catalog/file_list.h"

static void
require(bool is_well_formed)
{
	if (!is_well_formed)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("received a malformed list of files from a worker"));
}

size_t
file_list_range_count(const Drill__FileList *list)
{
	return list ? list->n_sizes + list->n_cuts : 0;
}

void
file_list_expand(const Drill__FileList *list, Drill__FileRange *out)
{
	Drill__FileRange range = DRILL__FILE_RANGE__INIT;
	size_t name_at = 0;
	size_t cut = 0;

	if (!list)
		return;
	require(list->n_modified == list->n_sizes && list->n_samples == list->n_sizes &&
			list->n_cut_counts == list->n_sizes);
	require(list->names.len == 0 || list->names.data[list->names.len - 1] == '\0');
	for (size_t file = 0; file < list->n_sizes; file++)
	{
		size_t cuts_end = cut + list->cut_counts[file];

		require(name_at < list->names.len && cuts_end <= list->n_cuts);
		range.name = (char *) list->names.data + name_at;
		name_at += strlen(range.name) + 1;
		range.size = list->sizes[file];
		range.modified = list->modified[file];
		range.sample = list->samples[file];
		range.has_sample = range.sample != 0;
		for (range.start = 0; cut < cuts_end; range.start = range.end)
		{
			range.end = list->cuts[cut++];
			require(range.start < range.end && range.end < range.size);
			*out++ = range;
		}
		range.end = range.size;
		*out++ = range;
	}
	require(cut == list->n_cuts);
}

Drill__FileRange *
file_ranges_alloc(size_t count)
{
	return palloc_extended(count * sizeof(Drill__FileRange), MCXT_ALLOC_HUGE);
}

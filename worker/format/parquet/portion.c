/*
 * portion.c
 *		Cuts a file into morsels.
 *
 * One row group can hold a whole file's millions of rows, and would leave
 * all threads but one idle.  Each portion of it reads the dictionaries again,
 * and the pages at its ends, so portions are large and need many pages.
 */
#include "format/parquet/portion.h"

#define LEAST_PORTION_ROWS (1 << 20)
#define LEAST_PORTION_PAGES 4
#define MOST_PORTIONS 256

static bool
is_readable(const Chunk *chunk)
{
	return !chunk->is_encrypted && !chunk->is_elsewhere;
}

/* A row of a leaf that repeats is found only by reading all before it. */
static int64_t
count_portions(const File *file, const Footer *footer, const RowGroup *group)
{
	int64_t count = MIN(group->rows / LEAST_PORTION_ROWS, MOST_PORTIONS);
	int64_t pages = 0;

	/* A portion finds its pages by all the headers before them, and each would be a request. */
	if (count < 2 || file_is_remote(file))
		return 1;
	for (uint32_t i = 0; i < footer->schema.leaf_count; i++)
	{
		if (footer->schema.leaves[i].max_repetition > 0)
			return 1;
		pages = MAX(pages, group->chunks[i].page_count);
	}
	return MAX(1, MIN(count, pages / LEAST_PORTION_PAGES));
}

static Morsel
whole_morsel(const Footer *footer, const RowGroup *group)
{
	Morsel morsel = {.offset = footer->data_end};

	for (uint32_t i = 0; i < footer->schema.leaf_count; i++)
	{
		if (!is_readable(&group->chunks[i]))
			continue;
		morsel.offset = MIN(morsel.offset, (uint64_t) group->chunks[i].pages.offset);
		morsel.size += group->chunks[i].pages.size;
	}
	morsel.size = MIN(morsel.size, footer->data_end - morsel.offset);
	return morsel;
}

bool
portions_list(const Footer *footer, Arena *arena, Source *source, const Portion **out, Error *err)
{
	const RowGroup *end = footer->row_groups + footer->row_group_count;
	size_t total = 0;
	Morsel *morsels;
	Portion *portions;

	for (const RowGroup *group = footer->row_groups; group < end; group++)
		total += count_portions(source->file, footer, group);
	TRY(source->morsels = morsels = arena_alloc(arena, total * sizeof *morsels, err));
	TRY(*out = portions = arena_alloc(arena, total * sizeof *portions, err));

	for (const RowGroup *group = footer->row_groups; group < end; group++)
	{
		int64_t count = count_portions(source->file, footer, group);
		Morsel whole = whole_morsel(footer, group);

		for (int64_t i = 0; i < count; i++)
		{
			size_t number = source->morsel_count++;
			uint64_t size = whole.size / count;

			morsels[number] = (Morsel){whole.offset + i * size, size, number};
			portions[number] =
				(Portion){group, group->rows * i / count, group->rows * (i + 1) / count};
		}
	}
	return true;
}

/*
 * code_map.c
 *		Numbers the values of key columns, and remembers the group of each code.
 */
#include "operator/aggregate/code_map.h"

#include "operator/aggregate/aggregate_kernels.h"
#include "vector/vector_kernels.h"

#define MOST_CODES (1u << 21)

/* Clearing so many entries costs about as much as finding one row's group by its hash. */
#define CODES_PER_ROW 16

/* Each row group brings a new dictionary, but a range of integers lasts. */
#define MOST_INTEGER_DICTIONARY 1024

typedef struct ColumnCoding
{
	VectorForm form;
	Layout layout;
	uint8_t scale;
	uint64_t dictionary_id;
	int64_t least;
	uint32_t values; /* the code of NULL, which follows theirs */
	bool too_wide;	 /* its integers have been seen to span too much */
} ColumnCoding;

typedef enum CodingFit
{
	CODING_KEPT,
	CODING_CHANGED,
	CODING_IMPOSSIBLE
} CodingFit;

void
code_map_create(CodeMap *map, uint32_t column_count, size_t most_bytes, Memory *memory)
{
	*map = (CodeMap){
		.columns = MEMORY_NEW(memory, ColumnCoding, column_count),
		.column_count = column_count,
		.most_bytes = most_bytes,
		.groups.memory = memory,
	};
}

void
code_map_forget(CodeMap *map)
{
	map->size = 0;
	map->credit = 0;
}

static bool
holds_integers(const Vector *vector)
{
	return vector->layout == LAYOUT_BOOL || vector->layout == LAYOUT_INT32 ||
		   vector->layout == LAYOUT_INT64;
}

/* A range that has to grow gets room on that side, so that it seldom has to again. */
static CodingFit
fit_range(ColumnCoding *coding, const Vector *vector, uint32_t rows)
{
	IntegerRange seen = aggregate_kernels()->range(vector->values, vector->layout, rows);
	Int128 least = seen.least;
	Int128 greatest = seen.greatest;

	if (coding->values > 0 && coding->form == VECTOR_FLAT && coding->layout == vector->layout &&
		coding->scale == vector->scale)
	{
		Int128 old_greatest = (Int128) coding->least + coding->values - 1;
		uint32_t room = coding->values / 8;

		if (least >= coding->least && greatest <= old_greatest)
			return CODING_KEPT;
		least = least < coding->least ? MAX(least - room, INT64_MIN) : coding->least;
		greatest = greatest > old_greatest ? greatest + room : old_greatest;
	}
	coding->too_wide = greatest - least >= MOST_CODES;
	if (coding->too_wide)
		return CODING_IMPOSSIBLE;
	*coding = (ColumnCoding){.form = VECTOR_FLAT,
							 .layout = vector->layout,
							 .scale = vector->scale,
							 .least = (int64_t) least,
							 .values = (uint32_t) (greatest - least + 1)};
	return CODING_CHANGED;
}

static CodingFit
fit_column(ColumnCoding *coding, Vector *vector, uint32_t rows, Arena *arena)
{
	bool is_dictionary = vector->form == VECTOR_DICTIONARY;

	if (holds_integers(vector) && !coding->too_wide &&
		(!is_dictionary || vector->dictionary_size > MOST_INTEGER_DICTIONARY))
	{
		*vector = vector_flatten(vector, rows, arena);
		return fit_range(coding, vector, rows);
	}
	if (vector->form == VECTOR_FLAT || (is_dictionary && vector->dictionary_size >= MOST_CODES))
		return CODING_IMPOSSIBLE;
	if (is_dictionary && vector->dictionary_id != 0 &&
		vector->dictionary_id == coding->dictionary_id && vector->dictionary_size <= coding->values)
		return CODING_KEPT;
	*coding = (ColumnCoding){.form = vector->form,
							 .dictionary_id = is_dictionary ? vector->dictionary_id : 0,
							 .values = is_dictionary ? vector->dictionary_size : 1,
							 .too_wide = coding->too_wide};
	return CODING_CHANGED;
}

/* Returns how many codes there are, or 0 if too many. */
static uint32_t
fit_columns(CodeMap *map, Vector *columns, uint32_t rows, Arena *arena)
{
	uint64_t size = 1;

	for (uint32_t i = 0; i < map->column_count; i++)
	{
		CodingFit fit = fit_column(&map->columns[i], &columns[i], rows, arena);

		if (fit == CODING_CHANGED)
			code_map_forget(map);
		size *= map->columns[i].values + 1;
		if (fit == CODING_IMPOSSIBLE || size > MOST_CODES ||
			size * sizeof(uint32_t) > map->most_bytes)
			return 0;
	}
	return (uint32_t) size;
}

static void
add_codes(const ColumnCoding *coding, const Vector *vector, uint32_t rows, bool first,
		  uint32_t *codes)
{
	CodeDigit digit = {.values = vector->values,
					   .layout = vector->layout,
					   .nulls = vector->nulls,
					   .least = coding->least,
					   .null_digit = coding->values,
					   .first = first};

	if (vector->form == VECTOR_CONSTANT)
	{
		/* The map lasts for this batch alone, so the column tells no rows apart. */
		if (first)
			memset(codes, 0, rows * sizeof *codes);
		return;
	}
	if (vector->form == VECTOR_DICTIONARY)
	{
		digit.values = vector->codes;
		digit.layout = LAYOUT_INT32;
	}
	aggregate_kernels()->add_digit(&digit, rows, codes);
}

bool
code_map_encode(CodeMap *map, Vector *columns, uint32_t rows, Arena *arena, Error *err)
{
	uint32_t size = fit_columns(map, columns, rows, arena);

	map->codes = NULL;
	map->lasts = size > 0;
	for (uint32_t i = 0; i < map->column_count; i++)
		map->lasts &= columns[i].form == VECTOR_FLAT;
	if (size == 0)
		return true;
	if (map->size == 0)
	{
		map->credit += rows;
		if (map->credit * CODES_PER_ROW < size)
			return true;
		TRY(buffer_reserve(&map->groups, size * sizeof(uint32_t), err));
		memset(map->groups.data, 0, size * sizeof(uint32_t));
		map->size = size;
	}
	map->codes = ARENA_NEW(arena, uint32_t, rows);
	for (uint32_t i = 0; i < map->column_count; i++)
		add_codes(&map->columns[i], &columns[i], rows, i == 0, map->codes);
	return true;
}

uint32_t
code_map_find(CodeMap *map, uint32_t rows, uint32_t *groups, Arena *arena)
{
	uint32_t *known = (uint32_t *) map->groups.data;
	const uint32_t *codes = map->codes;
	uint32_t *strangers;
	uint8_t *is_unknown;
	uint32_t count = 0;

	if (aggregate_kernels()->map_codes(known, map->size, codes, rows, groups))
		return 0;

	is_unknown = ARENA_NEW(arena, uint8_t, rows);
	aggregate_kernels()->mark_unmapped(groups, rows, is_unknown);
	map->unknown = ARENA_NEW(arena, uint32_t, rows + SELECT_SLACK);
	map->unknown_count = vector_kernels()->select(is_unknown, rows, map->unknown);
	strangers = map->strangers = ARENA_NEW(arena, uint32_t, map->unknown_count);
	for (const uint32_t *row = map->unknown, *end = row + map->unknown_count; row < end; row++)
	{
		uint32_t *entry = &known[codes[*row]];

		strangers[count] = *row;
		count += *entry == 0;
		*entry = UINT32_MAX;
	}
	return count;
}

void
code_map_learn(CodeMap *map, const uint32_t *stranger_groups, uint32_t strangers, uint32_t *groups)
{
	uint32_t *known = (uint32_t *) map->groups.data;

	for (uint32_t i = 0; i < strangers; i++)
		known[map->codes[map->strangers[i]]] = stranger_groups[i] + 1;
	for (const uint32_t *row = map->unknown, *end = row + map->unknown_count; row < end; row++)
		groups[*row] = known[map->codes[*row]] - 1;
}

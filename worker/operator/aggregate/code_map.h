/*
 * code_map.h
 *		Finds groups without hashing, where every key column has few values.
 *
 * A dictionary's codes, or an integer's place in a small range, number each
 * column's values.  Those numbers make one code per row, and an array
 * remembers the group of each code.  So the hash table sees a key only once.
 */
#ifndef DRILL_CODE_MAP_H
#define DRILL_CODE_MAP_H

#include "vector/vector.h"

typedef struct CodeMap
{
	struct ColumnCoding *columns;
	uint32_t column_count;
	size_t most_bytes; /* of groups */

	Buffer groups;	   /* for each code, its group plus one, or 0 */
	uint32_t size;	   /* 0 while groups is not filled in for the present coding */
	uint64_t credit;   /* rows seen under the present coding, which pay for filling it in */
	bool lasts;		   /* it is in use, and no dictionary is part of it */
	uint32_t *codes;   /* of the last batch */
	uint32_t *unknown; /* its rows whose code had no group */
	uint32_t unknown_count;
	uint32_t *strangers; /* those of them that were the first with their code */
} CodeMap;

void code_map_create(CodeMap *map, uint32_t column_count, size_t most_bytes, Memory *memory);

/* For when the groups have new numbers. */
void code_map_forget(CodeMap *map);

/* Sets map->codes, or makes it null if the batch is not suited.  May flatten some columns. */
MUST_CHECK bool code_map_encode(CodeMap *map, Vector *columns, uint32_t rows, Arena *arena,
								Error *err);

/*
 * Returns the number of map->strangers.  If there are none, it has set each
 * row's group; otherwise code_map_learn does, given those of the strangers.
 */
uint32_t code_map_find(CodeMap *map, uint32_t rows, uint32_t *groups, Arena *arena);
void code_map_learn(CodeMap *map, const uint32_t *stranger_groups, uint32_t strangers,
					uint32_t *groups);

#endif

/*
 * path_column.h
 *		Columns whose values are in a file's path: key=value folders and meta columns.
 *
 * A folder's key wins over a field of the same name in the files below it.
 * Names are those of folder.h, so only folders below the table's own count.
 */
#ifndef DRILL_PATH_COLUMN_H
#define DRILL_PATH_COLUMN_H

#include "operator/scan/table.h"

/* One folder of a name.  Without "=", the key is null and the value is all of it. */
typedef struct PathFolder
{
	const char *key;
	const char *value; /* null for Hive's NULL */
} PathFolder;

typedef struct PathParts
{
	const char *name;
	bool is_folder;
	PathFolder folders[LISTING_MOST_DEPTH + 1];
	uint32_t folder_count;
} PathParts;

/* Keys and values have Hive's escapes undone, in the arena. */
void path_split(const char *name, bool is_folder, Arena *arena, PathParts *out);

/* Whether the path decides the column for every row at or below it. */
bool path_column_is_known(const Table *table, uint32_t column, const PathParts *parts);

/* The text of a column that is known; null for NULL. */
const char *path_column_text(const Table *table, uint32_t column, const PathParts *parts,
							 Arena *arena);

/* The same, as a constant vector of the column's type. */
MUST_CHECK bool path_column_read(const Table *table, uint32_t column, const PathParts *parts,
								 Arena *arena, Vector *out, Error *err);

#endif

/*
 * path_column.c
 *		Columns whose values are in a file's path.
 */
#include "operator/scan/path_column.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "expr/cast.h"
#include "format/utf8.h"

#define HIVE_NULL "__HIVE_DEFAULT_PARTITION__"

static char *
copy_text(const char *start, const char *end, Arena *arena)
{
	char *copy = arena_take(arena, end - start + 1);

	*(char *) mempcpy(copy, start, end - start) = '\0';
	return copy;
}

/* "%00" stays as it is, since no text can hold that byte. */
static char *
unescape(const char *start, const char *end, Arena *arena)
{
	char *text = copy_text(start, end, arena);
	char *out = text;

	for (const char *at = text; *at; at++)
	{
		long byte = 0;

		if (at[0] == '%' && isxdigit((unsigned char) at[1]) && isxdigit((unsigned char) at[2]))
			byte = strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
		*out++ = (char) (byte ? byte : *at);
		at += byte ? 2 : 0;
	}
	*out = '\0';
	return text;
}

void
path_split(const char *name, bool is_folder, Arena *arena, PathParts *out)
{
	out->name = name;
	out->is_folder = is_folder;
	out->folder_count = 0;
	while (*name && out->folder_count < LENGTH_OF(out->folders))
	{
		const char *end = strchrnul(name, '/');
		const char *equals = memchr(name, '=', end - name);
		PathFolder folder;

		if (*end == '\0' && !is_folder)
			break;
		if (equals && equals > name)
			folder = (PathFolder){unescape(name, equals, arena), unescape(equals + 1, end, arena)};
		else
			folder = (PathFolder){NULL, copy_text(name, end, arena)};
		if (folder.key && strcmp(folder.value, HIVE_NULL) == 0)
			folder.value = NULL;
		out->folders[out->folder_count++] = folder;
		name = end + (*end == '/');
	}
}

static const PathFolder *
folder_with_key(const Drill__ScanColumn *column, const PathParts *parts)
{
	int (*compare)(const char *, const char *) = column->exact_case ? strcmp : strcasecmp;

	for (uint32_t i = 0; column->n_field == 1 && i < parts->folder_count; i++)
		if (parts->folders[i].key && compare(parts->folders[i].key, column->field[0]) == 0)
			return &parts->folders[i];
	return NULL;
}

/* N of "dirN", or else a depth that no folder has. */
static size_t
meta_depth(const char *meta)
{
	return strncmp(meta, "dir", 3) == 0 ? strtoul(meta + 3, NULL, 10) : SIZE_MAX;
}

bool
path_column_is_known(const Table *table, uint32_t column, const PathParts *parts)
{
	const Drill__ScanColumn *message = table->message->columns[column];

	if (!message->meta)
		return folder_with_key(message, parts) != NULL;
	return !parts->is_folder || meta_depth(message->meta) < parts->folder_count;
}

/* As it is spelled, key and escapes included. */
static const char *
folder_at_depth(const PathParts *parts, size_t depth, Arena *arena)
{
	const char *start = parts->name;

	if (depth >= parts->folder_count)
		return NULL;
	while (depth-- > 0)
		start = strchr(start, '/') + 1;
	return copy_text(start, strchrnul(start, '/'), arena);
}

static const char *
meta_text(const char *meta, const Folder *folder, const PathParts *parts, Arena *arena)
{
	char *path = arena_take(arena, strlen(folder->path) + strlen(parts->name) + 1);
	char *slash;

	stpcpy(stpcpy(path, folder->path), parts->name);
	slash = strrchr(path, '/');
	if (strcmp(meta, "fqn") == 0)
		return path;
	if (strcmp(meta, "filename") == 0)
		return slash + 1;
	if (strcmp(meta, "filepath") == 0)
		return copy_text(path, slash + (slash == path), arena);
	if (strcmp(meta, "suffix") == 0)
		return strchr(slash, '.') ? strrchr(slash, '.') + 1 : "";
	return folder_at_depth(parts, meta_depth(meta), arena);
}

const char *
path_column_text(const Table *table, uint32_t column, const PathParts *parts, Arena *arena)
{
	const Drill__ScanColumn *message = table->message->columns[column];

	if (message->meta)
		return meta_text(message->meta, table->location.folder, parts, arena);
	return folder_with_key(message, parts)->value;
}

static bool
parse_text(const Table *table, uint32_t column, const char *text, Arena *arena, Cell *out,
		   Error *err)
{
	if (table->message->columns[column]->n_subpath > 0)
		return error_set(err, ERROR_UNSUPPORTED, "cannot look for keys in the name of a folder");
	if (!utf8_is_text(text, strlen(text)))
		return error_set(err, ERROR_BAD_ENCODING, "the name of a file or folder is not UTF-8");
	return cast_parse(text, (uint32_t) strlen(text), table->types[column],
					  table->request.environment, arena, out, err);
}

bool
path_column_read(const Table *table, uint32_t column, const PathParts *parts, Arena *arena,
				 Vector *out, Error *err)
{
	const char *text = path_column_text(table, column, parts, arena);
	Cell value;

	if (text && !parse_text(table, column, text, arena, &value, err))
		return error_context(err, "column \"%s\", from the path \"%s%s\"",
							 table->message->columns[column]->name, table->location.folder->path,
							 parts->name);
	*out = vector_constant(table->types[column], text ? &value : NULL, arena);
	return true;
}

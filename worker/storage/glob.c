/*
 * glob.c
 *		Matches paths against patterns with *, ** and {a,b}, one name at a time.
 *
 * Braces are multiplied out first.  The alternatives then advance together,
 * so a file that several of them match is still found once.
 */
#include "storage/glob.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define SPECIAL "*{},\\"

static bool
is_escape(const char *at)
{
	return at[0] == '\\' && at[1] != '\0' && strchr(SPECIAL, at[1]);
}

/* The comma or brace that ends the alternative starting here, or else the string's end. */
static const char *
alternative_end(const char *at)
{
	for (int depth = 0; *at; at++)
	{
		if (is_escape(at))
			at++;
		else if (*at == '{')
			depth++;
		else if (depth == 0 && (*at == ',' || *at == '}'))
			break;
		else if (*at == '}')
			depth--;
	}
	return at;
}

/* The brace that closes this one.  Null unless there is a comma between them. */
static const char *
closing_brace(const char *brace)
{
	const char *end = alternative_end(brace + 1);

	if (*end != ',')
		return NULL;
	while (*end == ',')
		end = alternative_end(end + 1);
	return *end ? end : NULL;
}

static const char *
first_wildcard(const char *at, bool braces_only)
{
	for (; *at; at++)
	{
		if (is_escape(at))
			at++;
		else if ((*at == '*' && !braces_only) || (*at == '{' && closing_brace(at)))
			return at;
	}
	return NULL;
}

/* There are none to expand in its first done bytes. */
static bool
expand_braces(const char *pattern, size_t done, Arena *arena, Buffer *rests, Error *err)
{
	const char *brace = first_wildcard(pattern + done, true);
	const char *close;

	if (!brace && rests->size == GLOB_MOST_ALTERNATIVES * sizeof pattern)
		return error_set(err, ERROR_LIMIT_EXCEEDED,
						 "the braces in a path cannot give more than %d alternatives",
						 GLOB_MOST_ALTERNATIVES);
	if (!brace)
		return buffer_append(rests, &pattern, sizeof pattern, err);

	close = closing_brace(brace);
	for (const char *start = brace + 1, *end; start <= close; start = end + 1)
	{
		char *choice;

		end = alternative_end(start);
		TRY(choice = arena_alloc_bytes(arena, strlen(pattern), err));
		stpcpy(mempcpy(mempcpy(choice, pattern, brace - pattern), start, end - start), close + 1);
		TRY(expand_braces(choice, brace - pattern, arena, rests, err));
	}
	return true;
}

static int
compare_addresses(const void *a, const void *b)
{
	const char *first = *(const char *const *) a;
	const char *second = *(const char *const *) b;

	return ((uintptr_t) first > (uintptr_t) second) - ((uintptr_t) first < (uintptr_t) second);
}

/* Drops duplicates, without which each ** would multiply the rests at every level. */
static bool
keep_rests(Buffer *found, Arena *arena, Glob *out, Error *err)
{
	const char **rests = (const char **) found->data;
	size_t count = found->size / sizeof *rests;

	if (count == 0)
		return true;
	qsort(rests, count, sizeof *rests, compare_addresses);
	TRY(out->rests = arena_alloc(arena, found->size, err));
	for (size_t i = 0; i < count; i++)
		if (i == 0 || rests[i] != rests[i - 1])
			out->rests[out->rest_count++] = rests[i];
	return true;
}

static char *
unescape(const char *at, const char *end, Arena *arena)
{
	char *plain = arena_take(arena, end - at + 1);
	char *out = plain;

	for (; at < end; at++)
	{
		at += is_escape(at);
		*out++ = *at;
	}
	*out = '\0';
	return plain;
}

bool
glob_compile(const char *path, Arena *arena, const char **folder, Glob *out, Error *err)
{
	SCOPED(buffer_free) Buffer rests = {.memory = arena->memory};
	const char *wildcard;
	const char *end;

	if (strlen(path) >= PATH_MAX)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "a path cannot be longer than %d bytes",
						 PATH_MAX - 1);
	wildcard = first_wildcard(path, false);
	end = wildcard ? wildcard : path + strlen(path);
	while (wildcard && end > path && end[-1] != '/')
		end--;

	*folder = unescape(path, end, arena);
	*out = (Glob){.matched = !wildcard};
	return !wildcard ||
		   (expand_braces(end, 0, arena, &rests, err) && keep_rests(&rests, arena, out, err));
}

/* Spark hides names that start with "_", except for partitions on a column with such a name. */
static bool
is_hidden(const char *name, bool is_folder)
{
	return name[0] == '.' || (name[0] == '_' && !(is_folder && strchr(name, '=')));
}

/* Only the last star seen need ever take more, so this does not backtrack far. */
static bool
part_matches(const char *part, const char *end, const char *name)
{
	const char *after_star = NULL;
	const char *star_end = NULL;

	while (*name)
	{
		if (part < end && *part == '*')
		{
			after_star = ++part;
			star_end = name;
		}
		else if (part < end && part[is_escape(part)] == *name)
		{
			part += 1 + is_escape(part);
			name++;
		}
		else if (after_star)
		{
			part = after_star;
			name = ++star_end;
		}
		else
			return false;
	}
	return part + strspn(part, "*") == end;
}

static bool
step_rest(const char *rest, const char *name, bool is_folder, Buffer *rests, Glob *out, Error *err)
{
	bool hidden = is_hidden(name, is_folder);

	for (;;)
	{
		const char *end = strchrnul(rest, '/');
		const char *next = end + strspn(end, "/");
		bool spans_folders = rest[0] == '*' && rest[1] == '*';

		if (spans_folders && is_folder && !hidden)
			TRY(buffer_append(rests, &rest, sizeof rest, err));

		/* Alone between slashes, ** may also stand for no folder at all. */
		if (spans_folders && end == rest + 2 && *next)
		{
			rest = next;
			continue;
		}
		if ((hidden && *rest == '*') || (*end && !is_folder) || !part_matches(rest, end, name))
			return true;
		out->matched |= *next == '\0';
		return *next == '\0' || buffer_append(rests, &next, sizeof next, err);
	}
}

bool
glob_step(const Glob *glob, const char *name, bool is_folder, Arena *arena, Glob *out, Error *err)
{
	SCOPED(buffer_free) Buffer rests = {.memory = arena->memory};

	*out = (Glob){.matched = glob->matched && !is_hidden(name, is_folder)};
	for (size_t i = 0; i < glob->rest_count; i++)
		TRY(step_rest(glob->rests[i], name, is_folder, &rests, out, err));
	return keep_rests(&rests, arena, out, err);
}

char *
glob_literal_start(const char *rest, Arena *arena)
{
	const char *end = rest;

	while (*end && *end != '*' && *end != '/')
		end += 1 + is_escape(end);
	return unescape(rest, end, arena);
}

char *
glob_escape(const char *path, Arena *arena)
{
	char *pattern = arena_take(arena, 2 * strlen(path) + 1);
	char *out = pattern;

	for (; *path; path++)
	{
		if (*path == '*' || *path == '{' || *path == '\\')
			*out++ = '\\';
		*out++ = *path;
	}
	*out = '\0';
	return pattern;
}

/*
 * glob.h
 *		Matches paths against patterns with *, ** and {a,b}, one name at a time.
 *
 * A backslash makes the next of these characters, or a comma, stand for itself.
 * Hidden names are matched only by a part that spells out their first character.
 */
#ifndef DRILL_GLOB_H
#define DRILL_GLOB_H

#include "base/arena.h"

#define GLOB_MOST_ALTERNATIVES 4096

/* What a pattern still asks of the names below some folder. */
typedef struct Glob
{
	const char **rests;
	size_t rest_count;
	bool matched; /* this file or folder, and so all that is not hidden in it */
} Glob;

/* Splits a path into the folder before its first wildcard and the pattern for what is in it. */
MUST_CHECK bool glob_compile(const char *path, Arena *arena, const char **folder, Glob *out,
							 Error *err);

/* Moves on to an entry of the folder.  Unless it is matched or has rests, it is of no interest. */
MUST_CHECK bool glob_step(const Glob *glob, const char *name, bool is_folder, Arena *arena,
						  Glob *out, Error *err);

/* What a name must start with for one of a glob's rests to match it. */
char *glob_literal_start(const char *rest, Arena *arena);

/* The pattern that matches this path alone. */
char *glob_escape(const char *path, Arena *arena);

#endif

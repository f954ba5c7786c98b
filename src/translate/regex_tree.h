/*
 * regex_tree.h
 *		A regular expression in PostgreSQL's dialect, parsed so that it can be
 *		compared with PCRE2's reading of it, and spelled for PCRE2.
 */
#ifndef DRILL_REGEX_TREE_H
#define DRILL_REGEX_TREE_H

#include "nodes/pg_list.h"

#define REGEX_UNBOUNDED (-1)

/* Exact for ASCII.  Beyond it, only the kinds of characters that may be members. */
typedef struct CharacterSummary
{
	uint64 ascii[2];
	uint8 beyond;
} CharacterSummary;

#define BEYOND_WORD 0x1
#define BEYOND_SPACE 0x2
#define BEYOND_ANY 0x7

typedef enum RegexKind
{
	REGEX_CHARACTER,
	REGEX_CONSTRAINT, /* matches no character, as ^ and \m do */
	REGEX_SEQUENCE,
	REGEX_CHOICE,  /* among two or more sequences */
	REGEX_CAPTURE, /* of its one part */
	REGEX_REPEAT   /* of its one part */
} RegexKind;

typedef struct RegexNode
{
	RegexKind kind;
	List *parts;

	/* Of a character or a constraint: its spelling for workers, and about its compiled size. */
	const char *spelling;
	int size;
	CharacterSummary members;

	int least;
	int most;
	bool is_lazy;
} RegexNode;

#define REGEX_ANY_CHARACTER "."
#define REGEX_END "\\z"

/*
 * Takes UTF-8 that PostgreSQL's own compiler accepts.  NULL for what workers
 * lack: back references, lookaround, collating elements and most options.
 */
extern RegexNode *regex_parse(const char *pattern, bool ignore_case, Oid collation);

/*
 * Whether a backtracking engine, which takes the first match that it finds,
 * finds the longest as PostgreSQL does, and if asked, the same groups.
 */
extern bool regex_first_match_is_longest(const RegexNode *tree, bool with_groups);

#endif

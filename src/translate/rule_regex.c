/*
 * rule_regex.c
 *		Rewrites constant regular expressions for PCRE2, where it gives PostgreSQL's answer.
 *
 * How far the two must agree depends on the use: on whether there is a match,
 * on where it is, or on its groups too.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "regex/regex.h"
#include "utils/fmgroids.h"

#include "translate/regex_tree.h"
#include "translate/rule_text.h"

/* PCRE2 compiles a pattern to at most 64 kB. */
#define MOST_SIZE 60000
#define GROUP_SIZE 16

typedef enum RegexUse
{
	USE_TEST,
	USE_EXTENT,
	USE_GROUPS
} RegexUse;

typedef struct RegexFlags
{
	bool ignore_case;
	bool is_global;
} RegexFlags;

/* From the argument at position, if the call has one. */
static bool
read_flags(FunctionCall *call, int position, RegexFlags *flags)
{
	const char *letters;

	if (list_length(call->args) <= position)
		return true;
	letters = rule_constant_text(call, position);

	if (!letters || letters[strspn(letters, call->id == FN_REGEX_REPLACE ? "cgis" : "cis")] != '\0')
	{
		function_refuse(call,
						"workers know only the constant regular expression flags c, g, i and s");
		return false;
	}
	for (; *letters; letters++)
	{
		flags->is_global |= *letters == 'g';
		flags->ignore_case = *letters == 'i' || (flags->ignore_case && *letters != 'c');
	}
	return true;
}

static bool
postgres_accepts(const char *pattern, RegexFlags flags, Oid collation)
{
	int bytes = (int) strlen(pattern);
	pg_wchar *wide = palloc((bytes + 1) * sizeof *wide);
	int length = pg_encoding_mb2wchar_with_len(PG_UTF8, pattern, wide, bytes);
	regex_t compiled;

	if (pg_regcomp(&compiled, wide, length, REG_ADVANCED | (flags.ignore_case ? REG_ICASE : 0),
				   collation) != REG_OKAY)
		return false;
	pg_regfree(&compiled);
	return true;
}

/* PCRE2 copies a repeated group once for each round that is counted. */
static double
compiled_size(const RegexNode *node)
{
	double size = GROUP_SIZE;
	ListCell *cell;

	if (node->parts == NIL)
		return Max(node->size, GROUP_SIZE);
	foreach (cell, node->parts)
		size += compiled_size(lfirst(cell));
	if (node->kind != REGEX_REPEAT)
		return size;
	if (((RegexNode *) linitial(node->parts))->kind == REGEX_CHARACTER)
		return node->most == REGEX_UNBOUNDED && node->least > 1 ? 2 * size : size;
	return size * Max(Max(node->least, node->most), 1);
}

static void spell(StringInfo out, const RegexNode *node, bool with_groups);

static void
spell_group(StringInfo out, const RegexNode *node, bool with_groups)
{
	bool is_capture = node->kind == REGEX_CAPTURE;

	appendStringInfoString(out, is_capture && with_groups ? "(" : "(?:");
	spell(out, is_capture ? linitial(node->parts) : node, with_groups);
	appendStringInfoChar(out, ')');
}

/* One character repeated without bound is always "x*" or "[x]+", which workers rely on. */
static void
spell_repeat(StringInfo out, const RegexNode *node, bool with_groups)
{
	const RegexNode *part = linitial(node->parts);
	bool is_character = part->kind == REGEX_CHARACTER;

	if (is_character)
		appendStringInfoString(out, part->spelling);
	else
		spell_group(out, part, with_groups);

	if (node->most != REGEX_UNBOUNDED)
		appendStringInfo(out, "{%d,%d}", node->least, node->most);
	else if (node->least == 0)
		appendStringInfoChar(out, '*');
	else if (!is_character)
		appendStringInfo(out, "{%d,}", node->least);
	else if (node->least == 1 && part->spelling[0] == '[')
		appendStringInfoChar(out, '+');
	else
		appendStringInfo(out, "{%d}%s*", node->least, part->spelling);
}

static void
spell(StringInfo out, const RegexNode *node, bool with_groups)
{
	ListCell *cell;

	if (node->spelling)
		appendStringInfoString(out, node->spelling);
	else if (node->kind == REGEX_REPEAT)
		spell_repeat(out, node, with_groups);
	else if (node->kind == REGEX_CAPTURE)
		spell_group(out, node, with_groups);
	else
		foreach (cell, node->parts)
		{
			const RegexNode *part = lfirst(cell);

			if (node->kind == REGEX_CHOICE && foreach_current_index(cell) > 0)
				appendStringInfoChar(out, '|');
			if (part->kind == REGEX_CHOICE)
				spell_group(out, part, with_groups);
			else
				spell(out, part, with_groups);
		}
}

/* The call on its text, the rewritten pattern, and then these. */
static Scalar *
finish_regex(FunctionCall *call, RegexUse use, RegexFlags flags, List *more_args)
{
	const char *pattern = rule_constant_text(call, 1);
	const RegexNode *tree;
	StringInfoData spelling;

	if (!rule_can_search(call) ||
		plan_environment_letters(call->environment, call->collation, &call->refusal) < 0)
		return NULL;
	if (!pattern)
		return function_refuse(call, "the regular expression is not a constant");
	if (!postgres_accepts(pattern, flags, call->collation))
		return function_refuse(call, "the regular expression is invalid");
	tree = regex_parse(pattern, flags.ignore_case, call->collation);
	if (!tree)
		return function_refuse(call, "the regular expression has syntax that workers lack");
	if (compiled_size(tree) > MOST_SIZE)
		return function_refuse(call, "the regular expression is too large for workers");
	if (use != USE_TEST && !regex_first_match_is_longest(tree, use == USE_GROUPS))
		return function_refuse(call, "the regular expression can match in more than one way");

	initStringInfo(&spelling);
	spell(&spelling, tree, use == USE_GROUPS);
	call->args = list_concat(list_make2(rule_argument(call, 0), rule_text_constant(spelling.data)),
							 more_args);
	return function_finish(call);
}

Scalar *
rule_regex_matches(FunctionCall *call)
{
	Oid function = call->function;
	bool negated_icase = function == F_TEXTICREGEXNE || function == F_BPCHARICREGEXNE;
	RegexFlags flags = {.ignore_case = negated_icase || function == F_TEXTICREGEXEQ ||
									   function == F_BPCHARICREGEXEQ};
	Scalar *result = read_flags(call, 2, &flags) ? finish_regex(call, USE_TEST, flags, NIL) : NULL;

	if (result && (negated_icase || function == F_TEXTREGEXNE || function == F_BPCHARREGEXNE))
		return scalar_test(FN_NOT, list_make1(result));
	return result;
}

Scalar *
rule_regex_extent(FunctionCall *call)
{
	return finish_regex(call, USE_EXTENT, (RegexFlags){false, false}, NIL);
}

Scalar *
rule_regex_groups(FunctionCall *call)
{
	RegexFlags flags = {false, false};

	return read_flags(call, 2, &flags) ? finish_regex(call, USE_GROUPS, flags, NIL) : NULL;
}

static bool
may_name_group(const char *replacement)
{
	for (const char *next = replacement; next && *next; next++)
		if (next[0] == '\\' && next[1] >= '1' && next[1] <= '9')
			return true;
	return !replacement;
}

Scalar *
rule_regex_replace(FunctionCall *call)
{
	RegexFlags flags = {false, false};

	if (!read_flags(call, 3, &flags))
		return NULL;
	return finish_regex(call, may_name_group(rule_constant_text(call, 2)) ? USE_GROUPS : USE_EXTENT,
						flags, list_make2(rule_argument(call, 2), scalar_bool(flags.is_global)));
}

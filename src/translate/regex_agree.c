/*
 * regex_agree.c
 *		Proves that PCRE2 finds the match that PostgreSQL finds.
 *
 * Both start as far left as they can.  PostgreSQL then takes the longest match
 * and PCRE2 the first: for a|ab on "ab" they give "ab" and "a".
 *
 * Call a pattern decided if at each choice, the text ahead allows only one way
 * to go on.  A match of a given length then has one parse, and greedy
 * backtracking tries the lengths longest first, so the engines agree.
 *
 * They also agree on a pattern that must reach the end of the text, if its
 * groups, and the stretches between them, are each decided alone.  Both make
 * each of those as long as they can, from left to right.
 */
#include "postgres.h"

#include "translate/regex_tree.h"

/* Each stretch that may have to give text back multiplies the worst time by the text's length. */
#define MOST_UNDECIDED_STRETCHES 2

static const CharacterSummary nothing = {{0, 0}, 0};

static CharacterSummary
either(CharacterSummary a, CharacterSummary b)
{
	return (CharacterSummary){{a.ascii[0] | b.ascii[0], a.ascii[1] | b.ascii[1]},
							  a.beyond | b.beyond};
}

static bool
overlap(CharacterSummary a, CharacterSummary b)
{
	return (a.ascii[0] & b.ascii[0]) || (a.ascii[1] & b.ascii[1]) || (a.beyond & b.beyond);
}

/* Adds the characters that a match may start with, and returns whether it may be empty. */
static bool
add_starts(const RegexNode *node, CharacterSummary *starts)
{
	bool may_be_empty = node->kind != REGEX_CHARACTER && node->kind != REGEX_CHOICE;
	ListCell *cell;

	*starts = either(*starts, node->members);
	foreach (cell, node->parts)
	{
		if (node->kind == REGEX_CHOICE)
			may_be_empty |= add_starts(lfirst(cell), starts);
		else if (may_be_empty)
			may_be_empty = add_starts(lfirst(cell), starts);
	}
	return may_be_empty || (node->kind == REGEX_REPEAT && node->least == 0);
}

/* What may come first in the node, or after it if it is empty. */
static CharacterSummary
starts_before(const RegexNode *node, CharacterSummary follow)
{
	CharacterSummary starts = nothing;

	return add_starts(node, &starts) ? either(starts, follow) : starts;
}

static bool
may_be_empty(const RegexNode *node)
{
	CharacterSummary starts = nothing;

	return add_starts(node, &starts);
}

static bool
any_node(const RegexNode *node, bool (*test)(const RegexNode *))
{
	ListCell *cell;

	foreach (cell, node->parts)
		if (any_node(lfirst(cell), test))
			return true;
	return test(node);
}

static bool
is_capture(const RegexNode *node)
{
	return node->kind == REGEX_CAPTURE;
}

static bool
is_lazy(const RegexNode *node)
{
	return node->is_lazy;
}

/* The engines differ on what such a group holds after the last round. */
static bool
repeats_capture(const RegexNode *node)
{
	return node->kind == REGEX_REPEAT && node->most != 1 && any_node(node, is_capture);
}

/* Whether no text can start both sequences. */
static bool
diverge(const RegexNode *a, const RegexNode *b)
{
	ListCell *a_cell;
	ListCell *b_cell;

	forboth (a_cell, a->parts, b_cell, b->parts)
	{
		const RegexNode *a_part = lfirst(a_cell);
		const RegexNode *b_part = lfirst(b_cell);

		if (a_part->kind != REGEX_CHARACTER || b_part->kind != REGEX_CHARACTER)
			break;
		if (!overlap(a_part->members, b_part->members))
			return true;
	}
	return !overlap(starts_before(a, nothing), starts_before(b, nothing));
}

static bool is_decided(const RegexNode *node, CharacterSummary follow);

static bool
choice_is_decided(const RegexNode *node, CharacterSummary follow)
{
	ListCell *cell;

	foreach (cell, node->parts)
	{
		if (may_be_empty(lfirst(cell)) || !is_decided(lfirst(cell), follow))
			return false;
		for (int i = 0; i < foreach_current_index(cell); i++)
			if (!diverge(list_nth(node->parts, i), lfirst(cell)))
				return false;
	}
	return true;
}

/* follow is what may come after the node. */
static bool
is_decided(const RegexNode *node, CharacterSummary follow)
{
	if (node->kind == REGEX_CHOICE)
		return choice_is_decided(node, follow);
	if (node->kind == REGEX_REPEAT)
	{
		const RegexNode *part = linitial(node->parts);
		CharacterSummary starts = starts_before(part, nothing);

		if (may_be_empty(part) || (node->least != node->most && overlap(starts, follow)))
			return false;
		return is_decided(part, node->most == 1 ? follow : either(starts, follow));
	}
	for (int i = list_length(node->parts); i-- > 0;)
	{
		if (!is_decided(list_nth(node->parts, i), follow))
			return false;
		follow = starts_before(list_nth(node->parts, i), follow);
	}
	return true;
}

/* Whether every first match ends where the text does: by a last $ or .* */
static bool
reaches_end(const RegexNode *node)
{
	const RegexNode *last = node->parts ? llast(node->parts) : NULL;

	if (node->kind == REGEX_CONSTRAINT)
		return strcmp(node->spelling, REGEX_END) == 0;
	if (!last || node->kind == REGEX_CHOICE)
		return false;
	if (node->kind == REGEX_REPEAT)
		return node->most == REGEX_UNBOUNDED && last->kind == REGEX_CHARACTER &&
			   strcmp(last->spelling, REGEX_ANY_CHARACTER) == 0;
	return reaches_end(last);
}

static bool
stretches_are_decided(const RegexNode *sequence)
{
	CharacterSummary follow = nothing;
	int undecided = 0;

	for (int end = list_length(sequence->parts); end > 0;)
	{
		RegexNode stretch = {.kind = REGEX_SEQUENCE};
		bool is_group = any_node(list_nth(sequence->parts, end - 1), is_capture);

		do
			stretch.parts = lcons(list_nth(sequence->parts, --end), stretch.parts);
		while (!is_group && end > 0 && !any_node(list_nth(sequence->parts, end - 1), is_capture));

		if (!is_decided(&stretch, nothing))
			return false;
		undecided += !is_decided(&stretch, follow);
		follow = starts_before(&stretch, follow);
	}
	return undecided <= MOST_UNDECIDED_STRETCHES;
}

bool
regex_first_match_is_longest(const RegexNode *tree, bool with_groups)
{
	with_groups = with_groups && any_node(tree, is_capture);
	if (any_node(tree, is_lazy) || (with_groups && any_node(tree, repeats_capture)))
		return false;
	if (is_decided(tree, nothing))
		return true;
	return reaches_end(tree) && (!with_groups || stretches_are_decided(tree));
}

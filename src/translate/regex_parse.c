/*
 * regex_parse.c
 *		Parses PostgreSQL's advanced regular expressions.
 *
 * Nothing is left to PCRE2's own idea of case or of classes: each character
 * becomes the set of all that PostgreSQL would let it match.
 */
#include "postgres.h"

#include <unicode/uchar.h>
#include <wctype.h>

#include "catalog/pg_collation.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/pg_locale.h"

#include "compat/version.h"
#include "proto/regex_class.h"
#include "translate/regex_tree.h"

/* Bytes of PCRE2's compiled form: a set's bitmap, one range, and a class such as all letters. */
#define SET_SIZE 40
#define RANGE_SIZE 9
#define SMALL_CLASS_SIZE 700
#define LARGE_CLASS_SIZE 6500

/* PCRE2 allows 250, and spelling a repeat may add one to each. */
#define MOST_DEPTH 100

#define WORD "[[:word:]]"

typedef struct Parser
{
	const char *next;
	int depth;
	bool ignore_case;
	bool ctype_is_c;
	bool icu;
	pg_locale_t locale; /* null for the database's own, if that is from libc */
} Parser;

typedef struct CharacterSet
{
	StringInfoData text;
	CharacterSummary members;
	int size;
	int ranges;
	bool is_complex;	 /* more than single characters */
	uint8 covers_beyond; /* the kinds of which all are members */
} CharacterSet;

static RegexNode *parse_choice(Parser *parser);

static bool
accept_text(Parser *parser, const char *text)
{
	bool found = strncmp(parser->next, text, strlen(text)) == 0;

	parser->next += found ? strlen(text) : 0;
	return found;
}

static pg_wchar
take_character(Parser *parser)
{
	const unsigned char *bytes = (const unsigned char *) parser->next;

	parser->next += pg_utf_mblen(bytes);
	return utf8_to_unicode(bytes);
}

static RegexNode *
make_node(RegexKind kind, List *parts)
{
	RegexNode *node = palloc0(sizeof *node);

	node->kind = kind;
	node->parts = parts;
	return node;
}

static pg_wchar
change_case(const Parser *parser, pg_wchar code, bool to_upper)
{
	if (parser->icu)
		return to_upper ? u_toupper((UChar32) code) : u_tolower((UChar32) code);
	if (parser->locale)
		return (to_upper ? towupper_l : towlower_l)(code, parser->locale->info.lt);
	if (code < 0x80)
		return to_upper ? pg_ascii_toupper(code) : pg_ascii_tolower(code);
	return parser->ctype_is_c ? code : (to_upper ? towupper : towlower)(code);
}

static void
spell_character(StringInfo out, pg_wchar code)
{
	if (code < 0x80 && (isalnum((int) code) || (code != 0 && strchr(" /,_@=%&", (int) code))))
		appendStringInfoChar(out, (char) code);
	else
		appendStringInfo(out, "\\x{%x}", code);
}

static void
add_range(CharacterSet *set, pg_wchar first, pg_wchar last)
{
	spell_character(&set->text, first);
	if (last > first)
	{
		appendStringInfoChar(&set->text, '-');
		spell_character(&set->text, last);
		set->is_complex = true;
	}
	for (pg_wchar code = first; code <= Min(last, 0x7f); code++)
		set->members.ascii[code / 64] |= UINT64CONST(1) << (code % 64);
	set->members.beyond |= last >= 0x80 ? BEYOND_ANY : 0;
	set->size += RANGE_SIZE;
	set->ranges++;
}

/* A character in title case does not match itself then, in PostgreSQL. */
static void
add_character(const Parser *parser, CharacterSet *set, pg_wchar code)
{
	pg_wchar lower = parser->ignore_case ? change_case(parser, code, false) : code;
	pg_wchar upper = parser->ignore_case ? change_case(parser, code, true) : code;

	add_range(set, lower, lower);
	if (upper != lower)
		add_range(set, upper, upper);
}

static void
add_cased_range(const Parser *parser, CharacterSet *set, pg_wchar first, pg_wchar last)
{
	add_range(set, first, last);
	for (pg_wchar code = first; parser->ignore_case && code <= last; code++)
		for (int to_upper = 0; to_upper < 2; to_upper++)
		{
			pg_wchar other = change_case(parser, code, to_upper);

			if (other < first || other > last)
				add_range(set, other, other);
		}
}

static int
class_size(const Parser *parser, RegexClass class)
{
	return parser->ctype_is_c || class == CLASS_DIGIT || class == CLASS_SPACE ? SMALL_CLASS_SIZE
																			  : LARGE_CLASS_SIZE;
}

static void
add_class(const Parser *parser, CharacterSet *set, RegexClass class, bool is_complement)
{
	uint8 covered = class == CLASS_WORD ? BEYOND_WORD : class == CLASS_SPACE ? BEYOND_SPACE : 0;
	uint8 possible = covered;

	if (parser->ignore_case && (class == CLASS_LOWER || class == CLASS_UPPER))
		class = CLASS_ALPHA;
	if (covered == 0)
		possible = class <= CLASS_DIGIT ? BEYOND_WORD : BEYOND_ANY;

	appendStringInfo(&set->text, "[:%s%s:]", is_complement ? "^" : "", regex_class_name(class));
	for (pg_wchar code = 0; code < 0x80; code++)
		if (regex_class_holds(class, code, parser->icu, (locale_t) 0) != is_complement)
			set->members.ascii[code / 64] |= UINT64CONST(1) << (code % 64);
	set->members.beyond |= is_complement ? BEYOND_ANY & ~covered : possible;
	set->covers_beyond |= is_complement ? BEYOND_ANY & ~possible : covered;
	set->size += class_size(parser, class);
	set->is_complex = true;
}

/* \d, \s, \w and their complements. */
static bool
accept_class_escape(Parser *parser, CharacterSet *set)
{
	static const RegexClass classes[] = {CLASS_DIGIT, CLASS_SPACE, CLASS_WORD};
	static const char letters[] = "dswDSW";
	const char *found =
		parser->next[0] == '\\' && parser->next[1] ? strchr(letters, parser->next[1]) : NULL;

	if (!found)
		return false;
	add_class(parser, set, classes[(found - letters) % 3], found - letters >= 3);
	parser->next += 2;
	return true;
}

/* A plain character, or an escape that stands for one. */
static bool
parse_character(Parser *parser, pg_wchar *code)
{
	static const char letters[] = "abBefnrtv";
	static const char meanings[] = "\a\b\\\033\f\n\r\t\v";
	bool is_escape = accept_text(parser, "\\");
	const char *found;

	if (*parser->next == '\0')
		return false;
	*code = take_character(parser);
	if (!is_escape)
		return true;
	if (*code == 'u' && strspn(parser->next, "0123456789abcdefABCDEF") >= 4)
	{
		*code = (pg_wchar) strtoul(pnstrdup(parser->next, 4), NULL, 16);
		parser->next += 4;
		return !is_utf16_surrogate_first(*code) && !is_utf16_surrogate_second(*code);
	}
	if (*code >= 0x80)
		return false;
	found = strchr(letters, (int) *code);
	if (found)
		*code = (pg_wchar) meanings[found - letters];
	return found || !isalnum((int) *code);
}

/* What follows "[:" in brackets. */
static bool
parse_named_class(Parser *parser, CharacterSet *set)
{
	size_t length = strcspn(parser->next, ":");
	RegexClass class = regex_class_named(parser->next, length);

	if (class != CLASS_COUNT)
	{
		add_class(parser, set, class, false);
		parser->next += length;
	}
	else if (accept_text(parser, "ascii"))
		add_range(set, 0, 0x7f);
	else if (accept_text(parser, "blank"))
	{
		add_range(set, ' ', ' ');
		add_range(set, '\t', '\t');
	}
	else if (accept_text(parser, "cntrl"))
	{
		add_range(set, 0, 0x1f);
		add_range(set, 0x7f, 0x9f);
	}
	else if (accept_text(parser, "xdigit"))
	{
		add_range(set, '0', '9');
		add_range(set, 'a', 'f');
		add_range(set, 'A', 'F');
	}
	return accept_text(parser, ":]");
}

static bool
parse_range_end(Parser *parser, pg_wchar *code)
{
	return !accept_text(parser, "[.") && !accept_text(parser, "[=") &&
		   parse_character(parser, code);
}

static bool
parse_bracket_item(Parser *parser, CharacterSet *set)
{
	pg_wchar first;
	pg_wchar last;

	if (accept_text(parser, "[:"))
		return parse_named_class(parser, set);
	if (accept_class_escape(parser, set))
		return true;
	if (!parse_range_end(parser, &first))
		return false;
	if (parser->next[0] != '-' || parser->next[1] == ']')
	{
		add_character(parser, set, first);
		return true;
	}
	parser->next++;
	if (!parse_range_end(parser, &last) || last < first)
		return false;
	add_cased_range(parser, set, first, last);
	return true;
}

static RegexNode *
parse_set(Parser *parser)
{
	RegexNode *node = make_node(REGEX_CHARACTER, NIL);
	CharacterSet set = {.size = 0};
	bool is_negated = accept_text(parser, "[^");
	pg_wchar code;

	initStringInfo(&set.text);
	if (is_negated || accept_text(parser, "["))
	{
		do
		{
			if (!parse_bracket_item(parser, &set))
				return NULL;
		} while (!accept_text(parser, "]"));
	}
	else if (!accept_class_escape(parser, &set))
	{
		if (!parse_character(parser, &code))
			return NULL;
		add_character(parser, &set, code);
	}

	node->members = set.members;
	node->size = set.size;
	node->spelling = set.text.data;
	if (is_negated)
		node->members = (CharacterSummary){{~set.members.ascii[0], ~set.members.ascii[1]},
										   BEYOND_ANY & ~set.covers_beyond};
	if (is_negated || set.is_complex || set.ranges > 1)
	{
		node->spelling = psprintf("[%s%s]", is_negated ? "^" : "", set.text.data);
		node->size += SET_SIZE;
	}
	return node;
}

static RegexNode *
accept_constraint(Parser *parser)
{
	static const struct
	{
		const char *source;
		const char *spelling;
		int word_classes;
	} constraints[] = {
		{"^", "\\A", 0},
		{"\\A", "\\A", 0},
		{"$", REGEX_END, 0},
		{"\\Z", REGEX_END, 0},
		{"\\m", "(?<!" WORD ")(?=" WORD ")", 2},
		{"\\M", "(?<=" WORD ")(?!" WORD ")", 2},
		{"\\y", "(?(?<=" WORD ")(?!" WORD ")|(?=" WORD "))", 3},
		{"\\Y", "(?(?<=" WORD ")(?=" WORD ")|(?!" WORD "))", 3},
	};

	for (size_t i = 0; i < lengthof(constraints); i++)
	{
		RegexNode *node;

		if (!accept_text(parser, constraints[i].source))
			continue;
		node = make_node(REGEX_CONSTRAINT, NIL);
		node->spelling = constraints[i].spelling;
		node->size = SET_SIZE + constraints[i].word_classes * class_size(parser, CLASS_WORD);
		return node;
	}
	return NULL;
}

static RegexNode *
parse_atom(Parser *parser)
{
	RegexNode *node = accept_constraint(parser);
	bool captures;

	if (node)
		return node;
	if (accept_text(parser, "."))
	{
		node = make_node(REGEX_CHARACTER, NIL);
		node->spelling = REGEX_ANY_CHARACTER;
		node->size = RANGE_SIZE;
		node->members = (CharacterSummary){{PG_UINT64_MAX, PG_UINT64_MAX}, BEYOND_ANY};
		return node;
	}
	if (strchr("*+?", *parser->next))
		return NULL;
	if (!accept_text(parser, "("))
		return parse_set(parser);

	captures = !accept_text(parser, "?:");
	node = ++parser->depth <= MOST_DEPTH ? parse_choice(parser) : NULL;
	parser->depth--;
	if (!node || !accept_text(parser, ")"))
		return NULL;
	return captures ? make_node(REGEX_CAPTURE, list_make1(node)) : node;
}

static int
take_number(Parser *parser)
{
	char *end;
	long number = strtol(parser->next, &end, 10);

	parser->next = end;
	return (int) number;
}

static RegexNode *
parse_quantified(Parser *parser)
{
	RegexNode *atom = parse_atom(parser);
	RegexNode *node = make_node(REGEX_REPEAT, list_make1(atom));

	node->most = REGEX_UNBOUNDED;
	if (!atom)
		return NULL;
	if (accept_text(parser, "+"))
		node->least = 1;
	else if (accept_text(parser, "?"))
		node->most = 1;
	else if (accept_text(parser, "{"))
	{
		/* Before anything but a digit, a brace is plain.  Locales differ on what digits are. */
		if (!isdigit((unsigned char) *parser->next))
			return IS_HIGHBIT_SET(*parser->next--) ? NULL : atom;
		node->least = take_number(parser);
		if (!accept_text(parser, ","))
			node->most = node->least;
		else if (*parser->next != '}')
			node->most = take_number(parser);
		if (!accept_text(parser, "}") || node->most == 0)
			return NULL;
	}
	else if (!accept_text(parser, "*"))
		return atom;
	node->is_lazy = accept_text(parser, "?");
	return node;
}

static RegexNode *
parse_choice(Parser *parser)
{
	List *branches = NIL;

	check_stack_depth();
	do
	{
		List *parts = NIL;

		while (!strchr("|)", *parser->next))
		{
			RegexNode *part = parse_quantified(parser);

			if (!part)
				return NULL;
			parts = lappend(parts, part);
		}
		branches = lappend(branches, make_node(REGEX_SEQUENCE, parts));
	} while (accept_text(parser, "|"));
	return list_length(branches) == 1 ? linitial(branches) : make_node(REGEX_CHOICE, branches);
}

RegexNode *
regex_parse(const char *pattern, bool ignore_case, Oid collation)
{
	Parser parser = {.next = pattern, .ctype_is_c = compat_letters_are_c(collation)};
	RegexNode *tree;

	if (!parser.ctype_is_c)
		parser.locale = pg_newlocale_from_collation(collation);
	parser.icu = parser.locale && parser.locale->provider == COLLPROVIDER_ICU;
	if (!parser.icu && collation == DEFAULT_COLLATION_OID)
		parser.locale = NULL;
	parser.ignore_case = accept_text(&parser, "(?i)") || ignore_case;
	tree = parse_choice(&parser);
	return *parser.next == '\0' ? tree : NULL;
}

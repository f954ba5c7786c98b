/*
 * matcher.c
 *		Runs a regular expression on PCRE2, in time that PostgreSQL could match too.
 *
 * Compiled code does the work, but it backtracks, which can take exponential
 * time.  Past a limit, PCRE2's slower automaton takes over for that text.
 * Classes with hundreds of ranges are compiled only once text needs them.
 */
#include "expr/text/matcher.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "expr/text/collation.h"
#include "expr/text/pattern_classes.h"

#define ERROR_INVALID_REGEX "2201B"
#define QUICK_MATCH_LIMIT 100000
#define FIRST_WORKSPACE_BYTES 16384

typedef enum Engine
{
	ENGINE_BACKTRACKING,
	ENGINE_AUTOMATON,
	ENGINE_ANYWHERE, /* an automaton that tries every start in one pass */
	ENGINE_COUNT
} Engine;

struct Matcher
{
	Span pattern;
	const Locale *locale;
	bool has_wide_classes;
	Memory *memory;

	pcre2_code *codes[2][ENGINE_COUNT]; /* by is_wide */
	__typeof__(pcre2_match) *run_quickly;
	pcre2_match_context *limits;
	pcre2_match_data *data;
	const size_t *offsets;
	uint32_t group_count;
	Buffer workspace;

	Span text;
	bool is_wide;
	uint32_t from;
};

static void
release(void *argument)
{
	Matcher *matcher = argument;

	for (int wide = 0; wide < 2; wide++)
		for (Engine engine = 0; engine < ENGINE_COUNT; engine++)
			pcre2_code_free(matcher->codes[wide][engine]);
	pcre2_match_context_free(matcher->limits);
	pcre2_match_data_free(matcher->data);
}

Matcher *
matcher_create(Span pattern, const Collation *collation, Memory *memory)
{
	Matcher *matcher = MEMORY_NEW(memory, Matcher, 1);

	matcher->pattern = pattern;
	matcher->pattern.bytes =
		memcpy(memory_take(memory, pattern.length + 1), pattern.bytes, pattern.length);
	matcher->locale = collation_letters(collation);
	matcher->has_wide_classes = matcher->locale && strstr(matcher->pattern.bytes, "[:");
	matcher->memory = matcher->workspace.memory = memory;
	matcher->run_quickly = pcre2_jit_match;
	memory_on_destroy(memory, release, matcher);
	return matcher;
}

static bool
fail(int code, Error *err)
{
	PCRE2_UCHAR message[256];
	bool is_refused = code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED;

	pcre2_get_error_message(code, message, sizeof message);
	return error_set(err, is_refused ? ERROR_OUT_OF_MEMORY : ERROR_INVALID_REGEX,
					 "regular expression failed: %s", (const char *) message);
}

/* Does nothing if that is done already. */
static bool
compile(Matcher *matcher, Engine engine, Error *err)
{
	static const char anywhere[] = "\\G.*(?:";
	SCOPED(buffer_free) Buffer source = {.memory = matcher->memory};
	pcre2_code **code = &matcher->codes[matcher->is_wide][engine];
	uint32_t options = PCRE2_UTF | PCRE2_DOTALL | PCRE2_NEVER_BACKSLASH_C;
	size_t place;
	int problem;

	if (*code)
		return true;
	TRY(buffer_reserve(&source, sizeof anywhere, err));
	if (engine == ENGINE_ANYWHERE)
		TRY(buffer_append(&source, anywhere, strlen(anywhere), err));
	TRY(pattern_spell_classes(matcher->pattern.bytes, matcher->locale, matcher->is_wide,
							  engine != ENGINE_BACKTRACKING, &source, err));
	if (engine == ENGINE_ANYWHERE)
		TRY(buffer_append(&source, ")", 1, err));

	/* A possessive repeat could hide the longest match from the automaton. */
	if (engine != ENGINE_BACKTRACKING)
		options |= PCRE2_NO_AUTO_POSSESS;
	*code = pcre2_compile((PCRE2_SPTR) source.data, source.size, options, &problem, &place, NULL);
	return *code || fail(problem, err);
}

static bool
prepare(Matcher *matcher, Error *err)
{
	pcre2_code *code;

	TRY(compile(matcher, ENGINE_BACKTRACKING, err));
	code = matcher->codes[matcher->is_wide][ENGINE_BACKTRACKING];

	/* Some systems forbid executable memory. */
	if (pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) != 0)
		matcher->run_quickly = pcre2_match;
	if (matcher->data)
		return true;

	pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &matcher->group_count);
	matcher->limits = pcre2_match_context_create(NULL);
	matcher->data = pcre2_match_data_create_from_pattern(code, NULL);
	if (!matcher->limits || !matcher->data)
		return fail(PCRE2_ERROR_NOMEMORY, err);
	matcher->offsets = pcre2_get_ovector_pointer(matcher->data);
	pcre2_set_match_limit(matcher->limits, QUICK_MATCH_LIMIT);
	return true;
}

bool
matcher_start(Matcher *matcher, Span text, Error *err)
{
	matcher->text = text;
	matcher->from = 0;
	matcher->is_wide = matcher->has_wide_classes && !utf8_is_ascii(text);
	return LIKELY(matcher->codes[matcher->is_wide][ENGINE_BACKTRACKING] && matcher->offsets) ||
		   prepare(matcher, err);
}

/* Runs one engine with no limit. */
static bool
run_patiently(Matcher *matcher, Engine engine, size_t from, bool *found, Error *err)
{
	PCRE2_SPTR text = (PCRE2_SPTR) matcher->text.bytes;
	Buffer *workspace = &matcher->workspace;
	size_t room = FIRST_WORKSPACE_BYTES;
	const pcre2_code *code;
	int outcome;

	TRY(compile(matcher, engine, err));
	code = matcher->codes[matcher->is_wide][engine];
	do
	{
		TRY(buffer_reserve(workspace, room, err));
		pcre2_set_match_limit(matcher->limits, UINT32_MAX);
		if (engine == ENGINE_BACKTRACKING)
			outcome = pcre2_match(code, text, matcher->text.length, from,
								  PCRE2_NO_UTF_CHECK | PCRE2_NO_JIT | PCRE2_ANCHORED, matcher->data,
								  matcher->limits);
		else
			outcome = pcre2_dfa_match(code, text, matcher->text.length, from,
									  PCRE2_NO_UTF_CHECK |
										  (engine == ENGINE_ANYWHERE ? PCRE2_DFA_SHORTEST : 0),
									  matcher->data, matcher->limits, (int *) workspace->data,
									  workspace->capacity / sizeof(int));
		pcre2_set_match_limit(matcher->limits, QUICK_MATCH_LIMIT);
		room = 2 * workspace->capacity;
	} while (outcome == PCRE2_ERROR_DFA_WSSIZE);

	*found = outcome >= 0;
	return outcome >= PCRE2_ERROR_NOMATCH || fail(outcome, err);
}

/* False if it gave up. */
static inline bool
run_quickly(Matcher *matcher, bool *found)
{
	int outcome = matcher->run_quickly(
		matcher->codes[matcher->is_wide][ENGINE_BACKTRACKING], (PCRE2_SPTR) matcher->text.bytes,
		matcher->text.length, matcher->from, PCRE2_NO_UTF_CHECK, matcher->data, matcher->limits);

	*found = outcome >= 0;
	return outcome >= PCRE2_ERROR_NOMATCH;
}

bool
matcher_test(Matcher *matcher, bool *found, Error *err)
{
	return run_quickly(matcher, found) || run_patiently(matcher, ENGINE_ANYWHERE, 0, found, err);
}

/* Groups are wanted only from patterns that backtrack little where they do match. */
static bool
find_patiently(Matcher *matcher, bool *found, Error *err)
{
	TRY(run_patiently(matcher, ENGINE_ANYWHERE, matcher->from, found, err));
	if (*found)
		TRY(run_patiently(matcher, ENGINE_AUTOMATON, matcher->from, found, err));
	if (*found && matcher->group_count > 0)
		TRY(run_patiently(matcher, ENGINE_BACKTRACKING, matcher->offsets[0], found, err));
	return true;
}

bool
matcher_next(Matcher *matcher, bool *found, Error *err)
{
	*found = false;
	if (matcher->from > matcher->text.length)
		return true;
	TRY(run_quickly(matcher, found) || find_patiently(matcher, found, err));
	if (!*found)
		return true;
	matcher->from = (uint32_t) matcher->offsets[1];
	if (matcher->offsets[0] == matcher->offsets[1])
		matcher->from = utf8_next(matcher->text, matcher->from);
	return true;
}

uint32_t
matcher_group_count(const Matcher *matcher)
{
	return matcher->group_count;
}

Span
matcher_group(const Matcher *matcher, uint32_t group)
{
	const size_t *pair = matcher->offsets + 2 * (size_t) MIN(group, matcher->group_count);

	if (group > matcher->group_count || pair[0] > pair[1] || pair[1] > matcher->text.length)
		return (Span){NULL, 0};
	return (Span){matcher->text.bytes + pair[0], (uint32_t) (pair[1] - pair[0])};
}

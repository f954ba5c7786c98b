/*
 * pattern_classes.c
 *		Spells out a collation's classes of characters.
 *
 * Asking about every code point takes milliseconds, so the process keeps the answers.
 */
#include "expr/text/pattern_classes.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/regex_class.h"

#define END_OF_CODES 0x110000
#define FIRST_SURROGATE 0xd800
#define END_OF_SURROGATES 0xe000

typedef struct ClassKey
{
	const Locale *locale;
	RegexClass class;
	bool is_wide;
	bool is_complement;
} ClassKey;

typedef struct KnownClass
{
	struct KnownClass *next;
	ClassKey key;
	size_t size;
	char ranges[];
} KnownClass;

static pthread_mutex_t known_lock = PTHREAD_MUTEX_INITIALIZER;
static KnownClass *known_classes;

static bool
is_member(ClassKey key, uint32_t code)
{
	const Locale *locale = key.locale;

	if (code >= 0x80 && !key.is_wide)
		return key.is_complement;
	return key.is_complement != regex_class_holds(key.class, code, locale && locale->icu,
												  locale ? locale->libc : (locale_t) 0);
}

static uint32_t
next_code(ClassKey key, uint32_t code)
{
	if (code >= 0x80 && !key.is_wide)
		return END_OF_CODES;
	return code + 1 == FIRST_SURROGATE ? END_OF_SURROGATES : code + 1;
}

static bool
append_ranges(ClassKey key, Buffer *out, Error *err)
{
	for (uint32_t code = 0; code < END_OF_CODES; code = next_code(key, code))
	{
		uint32_t first = code;
		char range[32];

		while (code < END_OF_CODES && is_member(key, code))
			code = next_code(key, code);
		if (code == first)
			continue;
		snprintf(range, sizeof range, "\\x{%x}-\\x{%x}", first,
				 (code == END_OF_SURROGATES ? FIRST_SURROGATE : code) - 1);
		TRY(buffer_append(out, range, strlen(range), err));
	}
	return true;
}

/* The caller holds the lock. */
static bool
append_class(ClassKey key, Buffer *out, Error *err)
{
	size_t start = out->size;
	KnownClass *known;

	for (known = known_classes; known; known = known->next)
		if (known->key.locale == key.locale && known->key.class == key.class &&
			known->key.is_wide == key.is_wide && known->key.is_complement == key.is_complement)
			return buffer_append(out, known->ranges, known->size, err);

	TRY(append_ranges(key, out, err));
	known = malloc(sizeof *known + out->size - start);
	if (known)
	{
		*known = (KnownClass){known_classes, key, out->size - start};
		memcpy(known->ranges, out->data + start, known->size);
		known_classes = known;
	}
	return true;
}

/* *next is at "[:", and moves past ":]". */
static bool
spell_class(const char **next, ClassKey key, Buffer *out, Error *err)
{
	const char *name = *next + 2;
	const char *end = strstr(name, ":]");
	bool succeeded;

	key.is_complement = *name == '^';
	name += key.is_complement;
	key.class = end ? regex_class_named(name, end - name) : CLASS_COUNT;
	if (key.class == CLASS_COUNT)
		return error_bad_plan(err, "no such class of characters");
	*next = end + 2;

	pthread_mutex_lock(&known_lock);
	succeeded = append_class(key, out, err);
	pthread_mutex_unlock(&known_lock);
	return succeeded;
}

/*
 * The automaton counts the rounds of "[x]+" and keeps a state for each count,
 * which makes it cubic.  It does not for a group, so then each set is one.
 */
static bool
group_last_set(Buffer *out, Error *err)
{
	static const char opening[] = "(?:";
	const char *set = memrchr(out->data, '[', out->size);
	size_t start = set ? (size_t) (set - out->data) : 0;
	size_t length = out->size - start;

	TRY(buffer_append(out, "(?:)", strlen(opening) + 1, err));
	memmove(out->data + start + strlen(opening), out->data + start, length);
	memcpy(out->data + start, opening, strlen(opening));
	return true;
}

bool
pattern_spell_classes(const char *pattern, const Locale *locale, bool is_wide, bool for_automaton,
					  Buffer *out, Error *err)
{
	for (const char *next = pattern; *next;)
	{
		if (next[0] == '[' && next[1] == ':')
		{
			TRY(spell_class(&next, (ClassKey){.locale = locale, .is_wide = is_wide}, out, err));
			continue;
		}
		TRY(buffer_append(out, next++, 1, err));
		if (for_automaton && next[-1] == ']' && next[0] == '+')
			TRY(group_last_set(out, err));
	}
	return true;
}

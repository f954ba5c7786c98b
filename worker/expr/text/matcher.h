/*
 * matcher.h
 *		Finds the matches of one regular expression, for one thread.
 */
#ifndef DRILL_MATCHER_H
#define DRILL_MATCHER_H

#include "expr/environment.h"
#include "expr/text/utf8.h"

typedef struct Matcher Matcher;

/* See regex_class.h for the pattern's form.  It lasts as long as memory does. */
Matcher *matcher_create(Span pattern, const Collation *collation, Memory *memory);

/* Sets the text for the calls below. */
MUST_CHECK bool matcher_start(Matcher *matcher, Span text, Error *err);

/* Whether it matches anywhere. */
MUST_CHECK bool matcher_test(Matcher *matcher, bool *found, Error *err);

/* Finds the next match.  After an empty one, the search goes on from the next character. */
MUST_CHECK bool matcher_next(Matcher *matcher, bool *found, Error *err);

uint32_t matcher_group_count(const Matcher *matcher);

/* A part of the text: group 0 is the whole match.  Its bytes are null if it did not match. */
Span matcher_group(const Matcher *matcher, uint32_t group);

#endif

/*
 * pattern_classes.h
 *		Turns a pattern as regex_class.h describes it into plain PCRE2.
 */
#ifndef DRILL_PATTERN_CLASSES_H
#define DRILL_PATTERN_CLASSES_H

#include "expr/text/collation.h"

/*
 * Appends the pattern with each class as ranges, which are right only for
 * ASCII text if there is a locale but not is_wide.
 */
MUST_CHECK bool pattern_spell_classes(const char *pattern, const Locale *locale, bool is_wide,
									  bool for_automaton, Buffer *out, Error *err);

#endif

/*
 * literal.h
 *		Respells the rarer ways of writing a number as plain decimals.
 */
#ifndef DRILL_NUMBER_LITERAL_H
#define DRILL_NUMBER_LITERAL_H

#include "base/arena.h"
#include "expr/environment.h"

/*
 * Rewrites what the server's version allows beyond plain decimals: 1_000, 0x1F,
 * 0o17 and 0b11, or else "1e 5".  Anything else stays, for the parser to reject.
 */
MUST_CHECK bool literal_respell(const char *text, uint32_t length, const Environment *environment,
								Arena *arena, StringView *out, Error *err);

#endif

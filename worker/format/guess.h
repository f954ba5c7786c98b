/*
 * guess.h
 *		The narrowest type that a piece of text spells, for formats that have no schema.
 */
#ifndef DRILL_GUESS_H
#define DRILL_GUESS_H

#include "base/arena.h"
#include "expr/environment.h"

/* Of a valid number: bigint or numeric. */
TypeId guess_number(const char *text, size_t length);

/* date, timestamp or timestamptz for their ISO 8601 spellings, else text. */
TypeId guess_moment(const char *text, size_t length, const Environment *environment, Arena *arena);

#endif

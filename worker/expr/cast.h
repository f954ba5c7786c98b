/*
 * cast.h
 *		PostgreSQL's casts, with its errors.  Those from and to text are its
 *		input and output functions.
 */
#ifndef DRILL_CAST_H
#define DRILL_CAST_H

#include "expr/environment.h"
#include "vector/vector.h"

bool cast_exists(DataType from, DataType to);

/* An explicit cast of a vector in any form.  The result is in arena, or shares the input. */
MUST_CHECK bool cast_vector(const Vector *input, DataType from, DataType to, uint32_t rows,
							const Environment *environment, Arena *arena, Vector *out, Error *err);

/*
 * Reads one value as the type's input function does, into its canonical
 * layout.  As on assignment, text too long for the type is an error.  The
 * result may borrow the text.
 */
MUST_CHECK bool cast_parse(const char *text, uint32_t length, DataType type,
						   const Environment *environment, Arena *arena, Cell *out, Error *err);

/* Spells one value, in its canonical layout, as the type's output function does. */
MUST_CHECK bool cast_format(const Cell *value, DataType type, const Environment *environment,
							Arena *arena, StringView *out, Error *err);

#endif

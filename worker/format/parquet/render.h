/*
 * render.h
 *		Puts the entries of several leaves back together, as JSON text.
 *
 * All the leaves under a field stand at one instance of it.  The first leaf's
 * levels tell whether it is NULL or empty, and where a list goes on.
 */
#ifndef DRILL_PARQUET_RENDER_H
#define DRILL_PARQUET_RENDER_H

#include "format/parquet/entries.h"
#include "format/parquet/schema.h"
#include "format/speller.h"

typedef struct Renderer
{
	Speller *speller;
	Entries *const *leaves; /* those of the outermost field */
	uint32_t first_leaf;
	bool is_inconsistent; /* the leaves disagree, so the result means nothing */
} Renderer;

static inline Entries *
renderer_leaf(const Renderer *renderer, const Field *field)
{
	return renderer->leaves[field->first_leaf - renderer->first_leaf];
}

static inline bool
renderer_is_null(const Renderer *renderer, const Field *field)
{
	return entries_definition(renderer_leaf(renderer, field)) < field->definition;
}

/* Of a list or map that is not NULL: whether it has entries.  If not, passes it. */
bool renderer_enter(Renderer *renderer, const Field *field);

/* After an entry of a list or map: whether another follows. */
static inline bool
renderer_continues(const Renderer *renderer, const Field *field)
{
	return entries_repetition(renderer_leaf(renderer, field)) == field->repetition;
}

/* Passes a field that is NULL or empty, and so has one entry in each leaf. */
void renderer_pass(Renderer *renderer, const Field *field);

/* Writes a field and passes it. */
MUST_CHECK bool render_field(Renderer *renderer, const Field *field, Error *err);

#endif

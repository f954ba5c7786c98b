/*
 * context.h
 *		The state of one attempt to translate a subtree of PostgreSQL's plan.
 *
 * Whatever cannot translate something records why and returns null.  It
 * never raises an error, since PostgreSQL can still run that part itself.
 */
#ifndef DRILL_TRANSLATE_CONTEXT_H
#define DRILL_TRANSLATE_CONTEXT_H

#include "plan/rel.h"

typedef struct Translation
{
	/* The collations and time zones that the plan uses; see environment.h. */
	struct PlanEnvironment *environment;

	/* Why the attempt failed, for EXPLAIN: a fragment such as "function f(integer)". */
	const char *refusal;

	/* What only the translation of plan nodes uses; see walk.h. */
	struct PlanWalk *walk;
} Translation;

/*
 * Names what workers cannot run, unless something is named already, and
 * returns null: "return translation_refuse(translation, "type %s", name);"
 */
extern void *translation_refuse(Translation *translation, const char *format, ...)
	pg_attribute_printf(2, 3);

#endif

/*
 * environment.h
 *		Gathers what a plan's answers depend on: collations, time zones and settings.
 */
#ifndef DRILL_TRANSLATE_ENVIRONMENT_H
#define DRILL_TRANSLATE_ENVIRONMENT_H

#include "proto/environment.pb-c.h"
#include "proto/type.h"

typedef struct PlanEnvironment PlanEnvironment;

/* In the current memory context. */
extern PlanEnvironment *plan_environment_create(void);

/*
 * The number by which workers know a collation's order: 0 for C and for InvalidOid.
 * If they cannot follow it, as with a nondeterministic one, or with an order
 * that differs because the database is not UTF-8: -1, and *refusal says why.
 */
extern int plan_environment_collation(PlanEnvironment *environment, Oid collation,
									  const char **refusal);

/* The same, for the case and the classes of letters as well as for order. */
extern int plan_environment_letters(PlanEnvironment *environment, Oid collation,
									const char **refusal);

/*
 * Lets workers look up a zone by this name, which is read as AT TIME ZONE reads
 * it.  False if it is unknown, or an abbreviation whose meaning has changed.
 */
extern bool plan_environment_zone(PlanEnvironment *environment, const char *name);

/* Why workers' text for this type is not the session's, or NULL if it is. */
extern const char *plan_environment_output_refusal(DataType type);

/* The message for workers, with the session's settings as they are now. */
extern Drill__Environment *plan_environment_encode(const PlanEnvironment *environment);

#endif

/*
 * environment.h
 *		A query's collations, time zones and settings.  Any thread may read them.
 */
#ifndef DRILL_ENVIRONMENT_H
#define DRILL_ENVIRONMENT_H

#include "base/memory.h"
#include "proto/environment.pb-c.h"
#include "proto/value.h"

typedef struct Environment Environment;

/* A null pointer is the C collation, which is always number 0. */
typedef struct Collation Collation;

/* The message must outlive the result.  With no message: the C collation, and UTC. */
MUST_CHECK bool environment_create(const Drill__Environment *message, Memory *memory,
								   const Environment **out, Error *err);

MUST_CHECK bool environment_collation(const Environment *environment, uint32_t number,
									  const Collation **out, Error *err);

/* A null pointer is UTC. */
typedef Drill__Zone Zone;

const Zone *environment_session_zone(const Environment *environment);
MUST_CHECK bool environment_named_zone(const Environment *environment, const StringView *name,
									   const Zone **out, Error *err);

/* Whether 01/02/2003 is 1 February. */
bool environment_day_first(const Environment *environment);

/* Where the server's version answers otherwise than 15: a sum of Drill__Behaviors. */
uint32_t environment_behaviors(const Environment *environment);

static inline bool
environment_has(const Environment *environment, Drill__Behavior behavior)
{
	return (environment_behaviors(environment) & behavior) != 0;
}

/* Whether it sorts as string_compare does, as C.UTF-8 too does. */
bool collation_is_bytewise(const Collation *collation);

/* PostgreSQL's order of text: 0 only for equal bytes. */
int collation_compare(const Collation *collation, const StringView *a, const StringView *b);

#endif

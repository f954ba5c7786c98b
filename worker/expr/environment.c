/*
 * environment.c
 *		Checks a query's Environment message, and opens what it names.
 */
#include "expr/environment.h"

#include "expr/datetime/zone.h"
#include "expr/text/collation.h"
#include "expr/text/utf8.h"

struct Environment
{
	Collation *collations; /* from number 1 on */
	size_t collation_count;
	Drill__Zone *const *zones;
	size_t zone_count;
	bool day_first;
	uint32_t behaviors;
};

bool
environment_create(const Drill__Environment *message, Memory *memory, const Environment **out,
				   Error *err)
{
	Environment *environment = MEMORY_NEW(memory, Environment, 1);

	*out = environment;
	if (!message)
		return true;

	environment->collation_count = message->n_collations;
	environment->collations = MEMORY_NEW(memory, Collation, message->n_collations);
	for (size_t i = 0; i < message->n_collations; i++)
		TRY(collation_open(message->collations[i], memory, &environment->collations[i], err));

	for (size_t i = 0; i < message->n_zones; i++)
		if (!zone_is_valid(message->zones[i]))
			return error_bad_plan(err, "malformed time zone");
	environment->zones = message->zones;
	environment->zone_count = message->n_zones;
	environment->day_first = message->day_first;
	environment->behaviors = message->behaviors;
	return true;
}

bool
environment_collation(const Environment *environment, uint32_t number, const Collation **out,
					  Error *err)
{
	if (number > 0 && (!environment || number > environment->collation_count))
		return error_bad_plan(err, "no such collation");
	*out = number == 0 ? NULL : &environment->collations[number - 1];
	return true;
}

const Zone *
environment_session_zone(const Environment *environment)
{
	return environment && environment->zone_count > 0 ? environment->zones[0] : NULL;
}

bool
environment_named_zone(const Environment *environment, const StringView *name, const Zone **out,
					   Error *err)
{
	for (size_t i = 1; environment && i < environment->zone_count; i++)
	{
		if (span_is(span_of(name), environment->zones[i]->name))
		{
			*out = environment->zones[i];
			return true;
		}
	}
	return error_bad_plan(err, "no such time zone");
}

bool
environment_day_first(const Environment *environment)
{
	return environment && environment->day_first;
}

uint32_t
environment_behaviors(const Environment *environment)
{
	return environment ? environment->behaviors : 0;
}

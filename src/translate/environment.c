/*
 * environment.c
 *		Describes collations and time zones so that workers can follow them.
 *
 * The session's zone always goes along, since a scan may need it to read a
 * file's times.  It is empty for UTC, and otherwise worked out once per backend.
 */
#include "postgres.h"

#include <gnu/libc-version.h>
#include <unicode/uvernum.h>

#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "common/string.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/pg_locale.h"
#include "utils/syscache.h"

#include "compat/version.h"
#include "proto/zone.h"
#include "translate/environment.h"

#define UNIX_TO_POSTGRES_SECONDS ((int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)

struct PlanEnvironment
{
	MemoryContext context;
	List *collation_oids;
	List *collations; /* of Drill__Collation */
	List *zones;	  /* of Drill__Zone */
};

typedef struct KnownZone
{
	const pg_tz *source; /* PostgreSQL never frees or changes these */
	Drill__Zone message;
} KnownZone;

static List *known_zones;

PlanEnvironment *
plan_environment_create(void)
{
	PlanEnvironment *environment = palloc0(sizeof *environment);

	environment->context = CurrentMemoryContext;
	return environment;
}

static char *
catalog_text(int cache, Oid key, AttrNumber attribute)
{
	HeapTuple tuple = SearchSysCache1(cache, ObjectIdGetDatum(key));
	bool is_null = true;
	Datum value = 0;
	char *result;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for the locale of object %u", key);
	if (attribute != InvalidAttrNumber)
		value = SysCacheGetAttr(cache, tuple, attribute, &is_null);
	result = is_null ? pstrdup("") : TextDatumGetCString(value);
	ReleaseSysCache(tuple);
	return result;
}

/* The default collation is described by the database's row, and any other by its own. */
static char *
collation_text(Oid collation, AttrNumber of_database, AttrNumber of_collation)
{
	return collation == DEFAULT_COLLATION_OID ? catalog_text(DATABASEOID, MyDatabaseId, of_database)
											  : catalog_text(COLLOID, collation, of_collation);
}

static char
provider_of(Oid collation)
{
	pg_locale_t locale = pg_newlocale_from_collation(collation);

	return locale ? locale->provider : COLLPROVIDER_LIBC;
}

static Drill__Collation *
describe_collation(Oid collation)
{
	Drill__Collation *message = palloc(sizeof *message);

	drill__collation__init(message);
	message->icu = provider_of(collation) == COLLPROVIDER_ICU;
	if (message->icu)
	{
		message->collate = message->ctype =
			collation_text(collation, COMPAT_DATABASE_LOCALE, COMPAT_COLLATION_LOCALE);
		message->version = get_collation_actual_version(COLLPROVIDER_ICU, message->collate);
		return message;
	}
	message->collate =
		collation_text(collation, Anum_pg_database_datcollate, Anum_pg_collation_collcollate);
	message->ctype =
		collation_text(collation, Anum_pg_database_datctype, Anum_pg_collation_collctype);
	message->version = pstrdup(gnu_get_libc_version());
	return message;
}

/* Why workers cannot open the locale of a collation that is not C, or null. */
static const char *
locale_refusal(Oid collation)
{
	char provider = provider_of(collation);

	if (GetDatabaseEncoding() != PG_UTF8)
		return psprintf("in encoding %s", GetDatabaseEncodingName());
	if (provider == COLLPROVIDER_LIBC)
		return NULL;
	if (provider != COLLPROVIDER_ICU)
		return "in PostgreSQL's own tables of letters";
	if (*collation_text(collation, COMPAT_DATABASE_RULES, COMPAT_COLLATION_RULES))
		return "with its own rules";
	if (U_ICU_VERSION_MAJOR_NUM != WORKER_ICU_VERSION)
		return psprintf("of ICU %d with their ICU %d", U_ICU_VERSION_MAJOR_NUM, WORKER_ICU_VERSION);
	return NULL;
}

/* Workers hold text as UTF-8, whose byte order is that of only these encodings. */
static bool
encoding_sorts_as_utf8(void)
{
	int encoding = GetDatabaseEncoding();

	return encoding == PG_UTF8 || encoding == PG_LATIN1 || encoding == PG_SQL_ASCII;
}

static int
number_collation(PlanEnvironment *environment, Oid collation, bool for_letters,
				 const char **refusal)
{
	const char *obstacle;
	MemoryContext outer;
	ListCell *cell;

	if (!OidIsValid(collation))
		return 0;
	if (!get_collation_isdeterministic(collation))
	{
		*refusal = psprintf("collation \"%s\" is nondeterministic", get_collation_name(collation));
		return -1;
	}
	if (compat_order_is_c(collation) && (!for_letters || compat_letters_are_c(collation)) &&
		encoding_sorts_as_utf8())
		return 0;

	foreach (cell, environment->collation_oids)
		if (lfirst_oid(cell) == collation)
			return foreach_current_index(cell) + 1;

	obstacle = locale_refusal(collation);
	if (obstacle)
	{
		*refusal = psprintf("workers cannot follow collation \"%s\" %s",
							get_collation_name(collation), obstacle);
		return -1;
	}

	outer = MemoryContextSwitchTo(environment->context);
	environment->collations = lappend(environment->collations, describe_collation(collation));
	environment->collation_oids = lappend_oid(environment->collation_oids, collation);
	MemoryContextSwitchTo(outer);
	return list_length(environment->collations);
}

int
plan_environment_collation(PlanEnvironment *environment, Oid collation, const char **refusal)
{
	return number_collation(environment, collation, false, refusal);
}

int
plan_environment_letters(PlanEnvironment *environment, Oid collation, const char **refusal)
{
	return number_collation(environment, collation, true, refusal);
}

/* Counts the zone's transitions, and with arrays in *out, fills them too. */
static size_t
walk_transitions(const pg_tz *source, Drill__Zone *out)
{
	pg_time_t time = ZONE_SPAN_START / USECS_PER_SEC + UNIX_TO_POSTGRES_SECONDS;
	const pg_time_t end = ZONE_LISTED_END / USECS_PER_SEC + UNIX_TO_POSTGRES_SECONDS;

	for (size_t count = 0;; count++)
	{
		long before;
		long after;
		int is_summer;
		pg_time_t next;
		int found =
			pg_next_dst_boundary(&time, &before, &is_summer, &next, &after, &is_summer, source);

		if (found < 0)
			elog(ERROR, "could not list the transitions of a time zone");
		if (out->offsets)
			out->offsets[count] = (int32) before;
		if (found == 0 || next >= end)
			return count;
		if (out->transitions)
			out->transitions[count] = (next - UNIX_TO_POSTGRES_SECONDS) * USECS_PER_SEC;
		time = next;
	}
}

static const Drill__Zone *
describe_zone(const pg_tz *source)
{
	MemoryContext outer;
	KnownZone *known;
	ListCell *cell;
	size_t count;

	foreach (cell, known_zones)
	{
		known = lfirst(cell);
		if (known->source == source)
			return &known->message;
	}

	outer = MemoryContextSwitchTo(TopMemoryContext);
	known = palloc(sizeof *known);
	known->source = source;
	drill__zone__init(&known->message);
	count = walk_transitions(source, &known->message);
	known->message.name = "";
	known->message.n_transitions = count;
	known->message.transitions = palloc(count * sizeof(int64));
	known->message.n_offsets = count + 1;
	known->message.offsets = palloc((count + 1) * sizeof(int32));
	walk_transitions(source, &known->message);
	known_zones = lappend(known_zones, known);
	MemoryContextSwitchTo(outer);
	return &known->message;
}

/* Abbreviations come before the names of zones, as in PostgreSQL. */
static pg_tz *
find_zone(const char *name)
{
	char *lowered = downcase_truncate_identifier(name, (int) strlen(name), false);
	int east;

	switch (compat_zone_abbreviation(lowered, &east))
	{
		case TZ:
		case DTZ:
			return pg_tzset_offset(-east);
		case DYNTZ:
			return NULL;
		default:
			return pg_tzset(name);
	}
}

bool
plan_environment_zone(PlanEnvironment *environment, const char *name)
{
	MemoryContext outer;
	Drill__Zone *message;
	ListCell *cell;
	pg_tz *source;

	foreach (cell, environment->zones)
		if (strcmp(((Drill__Zone *) lfirst(cell))->name, name) == 0)
			return true;
	if (strlen(name) > TZ_STRLEN_MAX || !pg_is_ascii(name))
		return false;
	source = find_zone(name);
	if (!source)
		return false;

	outer = MemoryContextSwitchTo(environment->context);
	message = palloc(sizeof *message);
	*message = *describe_zone(source);
	message->name = pstrdup(name);
	environment->zones = lappend(environment->zones, message);
	MemoryContextSwitchTo(outer);
	return true;
}

const char *
plan_environment_output_refusal(DataType type)
{
	switch (type.id == TYPE_ARRAY ? type.element : type.id)
	{
		case TYPE_DATE:
		case TYPE_TIMESTAMP:
		case TYPE_TIMESTAMPTZ:
			return DateStyle == USE_ISO_DATES ? NULL : "DateStyle is not ISO";
		case TYPE_FLOAT4:
		case TYPE_FLOAT8:
			return extra_float_digits > 0 ? NULL : "extra_float_digits is not positive";
		case TYPE_INTERVAL:
			return IntervalStyle == INTSTYLE_POSTGRES ? NULL : "IntervalStyle is not postgres";
		case TYPE_BYTEA:
			return bytea_output == BYTEA_OUTPUT_HEX ? NULL : "bytea_output is not hex";
		default:
			return NULL;
	}
}

Drill__Environment *
plan_environment_encode(const PlanEnvironment *environment)
{
	Drill__Environment *message = palloc(sizeof *message);
	ListCell *cell;

	drill__environment__init(message);
	message->day_first = DateOrder == DATEORDER_DMY;
	message->has_behaviors = true;
	message->behaviors = compat_behaviors();

	message->collations = palloc(list_length(environment->collations) * sizeof(void *));
	foreach (cell, environment->collations)
		message->collations[message->n_collations++] = lfirst(cell);

	message->zones = palloc((list_length(environment->zones) + 1) * sizeof(void *));
	message->zones[message->n_zones++] = (Drill__Zone *) describe_zone(session_timezone);
	foreach (cell, environment->zones)
		message->zones[message->n_zones++] = lfirst(cell);
	return message;
}

/*
 * directory.c
 *		Parses the "workers" option, and looks its names up.
 *
 * A statement asks many times, so answers are kept for a moment.  A name that
 * stops resolving keeps its last addresses, where workers may still be up.  But
 * they may be other workers by now, so the name counts as missing as well.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "cluster/directory.h"
#include "plan/each.h"
#include "proto/address.h"

#define FRESH_MILLISECONDS 1000

typedef struct Lookup
{
	char name[ADDRESS_BYTES]; /* the key */
	TimestampTz time;
	const char *problem;
	int count;
	char (*urls)[URL_BYTES];
} Lookup;

static int
url_compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void
lookup_renew(Lookup *lookup, const char *host, int port)
{
	int count = MOST_WORKERS + 1;
	char(*urls)[URL_BYTES] = palloc((size_t) count * URL_BYTES);

	lookup->problem = address_resolve_all(host, port, urls, &count);
	if (!lookup->problem)
	{
		void *kept = MemoryContextAlloc(TopMemoryContext, (size_t) count * URL_BYTES);

		/* Resolvers rotate their answers. */
		qsort(urls, count, URL_BYTES, url_compare);
		if (lookup->urls)
			pfree(lookup->urls);
		lookup->urls = memcpy(kept, urls, (size_t) count * URL_BYTES);
		lookup->count = count;
	}
	lookup->time = GetCurrentTimestamp();
	pfree(urls);
}

/* Null if the text is no address. */
static const Lookup *
lookup_get(const char *text)
{
	static HTAB *lookups;
	HASHCTL control = {.keysize = ADDRESS_BYTES, .entrysize = sizeof(Lookup)};
	char host[HOST_BYTES];
	char name[ADDRESS_BYTES];
	int port;
	bool is_known;
	Lookup *lookup;

	CHECK_FOR_INTERRUPTS();
	if (!address_parse(text, host, &port))
		return NULL;
	address_spell(host, port, name);
	if (!lookups)
		lookups = hash_create("drill addresses", 16, &control, HASH_ELEM | HASH_STRINGS);
	lookup = hash_search(lookups, name, HASH_ENTER, &is_known);
	if (!is_known)
		memset(&lookup->time, 0, sizeof *lookup - offsetof(Lookup, time));
	if (TimestampDifferenceExceeds(lookup->time, GetCurrentTimestamp(), FRESH_MILLISECONDS))
		lookup_renew(lookup, host, port);
	return lookup;
}

static const char *
lookup_problem(const Lookup *lookup)
{
	return psprintf("Its name could not be resolved: %s.", lookup->problem);
}

static uint64
identity_of(const char *place)
{
	return hash_bytes_extended((const unsigned char *) place, (int) strlen(place), 0);
}

static const char *
url_address(const char *url)
{
	return url + strlen("tcp://");
}

WorkerAddress *
directory_name_worker(const char *name, const char *problem)
{
	WorkerAddress *worker = palloc(sizeof *worker);

	*worker =
		(WorkerAddress){.name = pstrdup(name), .problem = problem, .identity = identity_of(name)};
	return worker;
}

WorkerAddress *
directory_resolve(const WorkerAddress *worker)
{
	const Lookup *lookup = lookup_get(worker->name);
	WorkerAddress *copy = memcpy(palloc(sizeof *copy), worker, sizeof *copy);

	/* Only a session shows that the worker is still where it was. */
	copy->url = NULL;
	if (lookup->count == 0 || (lookup->problem && worker->is_offline))
		copy->problem = lookup_problem(lookup);
	else
		copy->url = pstrdup(lookup->urls[0]);
	return copy;
}

void
directory_check_count(int count)
{
	if (count > MOST_WORKERS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cannot use more than %d workers", MOST_WORKERS));
}

static List *
option_split(const char *option)
{
	List *names = NIL;

	do
	{
		size_t length = strcspn(option, ",");
		size_t trimmed = length;
		const char *start = address_trim(option, &trimmed);
		char *name = pnstrdup(start, trimmed);
		char host[HOST_BYTES];
		int port;

		if (!address_parse(name, host, &port))
			ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
					errmsg("invalid address \"%s\" in option \"workers\"", name),
					errhint("List the workers as in 'node1:31011,node2:31011'."));
		names = lappend(names, name);
		directory_check_count(list_length(names));
		option += length;
	} while (*option++ == ',');
	return names;
}

void
directory_check(const char *option)
{
	option_split(option);
}

static List *
workers_add(List *workers, WorkerAddress *worker)
{
	for_each_item (const WorkerAddress, known, workers)
		if (known->identity == worker->identity)
			return workers;
	return lappend(workers, worker);
}

static List *
add_listed(List *workers, const Lookup *lookup)
{
	for (int i = 0; i < lookup->count; i++)
	{
		WorkerAddress *worker = palloc0(sizeof *worker);

		worker->url = pstrdup(lookup->urls[i]);
		worker->name =
			lookup->count > 1 || lookup->problem ? url_address(worker->url) : pstrdup(lookup->name);
		worker->identity = identity_of(worker->url);
		workers = workers_add(workers, worker);
	}
	return workers;
}

/* These are never contacted: whoever has such an address now need not have the files. */
static List *
add_unlisted(List *workers, const Lookup *lookup, Ledger *ledger)
{
	List *listed = NIL;

	if (lookup->problem)
	{
		WorkerAddress *unknown = directory_name_worker(lookup->name, lookup_problem(lookup));

		unknown->is_uncounted = true;
		return workers_add(workers, unknown);
	}

	/* A numeric entry cannot lose its address. */
	if (strcmp(lookup->name, url_address(lookup->urls[0])) == 0)
		return workers;
	for (int i = 0; i < lookup->count; i++)
		listed = lappend(listed, (char *) url_address(lookup->urls[i]));
	for_each_item (const char, address, ledger_compare(ledger, lookup->name, listed))
	{
		WorkerAddress *worker = directory_name_worker(
			address, psprintf("It is no longer an address of %s.", lookup->name));

		worker->is_offline = true;
		workers = workers_add(workers, worker);
	}
	return workers;
}

List *
directory_members(const char *option, Ledger *ledger)
{
	List *listed = NIL;
	List *unlisted = NIL;

	for_each_item (const char, name, option_split(option))
	{
		const Lookup *lookup = lookup_get(name);

		listed = add_listed(listed, lookup);
		directory_check_count(list_length(listed));
		unlisted = add_unlisted(unlisted, lookup, ledger);
	}
	return list_concat(listed, unlisted);
}

bool
directory_may_remove(const char *option, Ledger *ledger, const char *address)
{
	bool is_listed = false;

	for_each_item (const WorkerAddress, worker, directory_members(option, ledger))
	{
		if (strcmp(worker->name, address) != 0)
			continue;
		if (worker->is_offline)
			return true;
		is_listed = true;
	}
	if (is_listed)
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("could not remove worker %s, which the option \"workers\" lists", address),
				errhint("Take it out of DNS first, or out of the option with ALTER SERVER."));
	return false;
}

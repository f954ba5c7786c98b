/*
 * directory.c
 *		Parses the "workers" option, and looks its names up.
 *
 * A statement asks many times, so answers are kept for a moment.  A name that
 * stops resolving keeps its last addresses: the workers there may still be up,
 * and if they are not, they are missing.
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

static WorkerAddress *
worker_create(const Lookup *lookup, int position)
{
	WorkerAddress *worker = palloc0(sizeof *worker);
	const char *place = lookup->count > 0 ? lookup->urls[position] : lookup->name;

	worker->name = pstrdup(lookup->name);
	worker->identity = hash_bytes_extended((const unsigned char *) place, (int) strlen(place), 0);
	if (lookup->count > 0)
		worker->url = pstrdup(place);
	else
		worker->problem = psprintf("Its name could not be resolved: %s.", lookup->problem);
	return worker;
}

WorkerAddress *
directory_find(const char *name)
{
	const Lookup *lookup = lookup_get(name);

	return lookup ? worker_create(lookup, 0) : NULL;
}

static char *
text_trim(const char *start, size_t length)
{
	for (; length > 0 && isspace((unsigned char) *start); length--)
		start++;
	while (length > 0 && isspace((unsigned char) start[length - 1]))
		length--;
	return pnstrdup(start, length);
}

static void
check_room(const List *workers)
{
	if (list_length(workers) == MOST_WORKERS)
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
		char *name = text_trim(option, length);
		char host[HOST_BYTES];
		int port;

		if (!address_parse(name, host, &port))
			ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
					errmsg("invalid address \"%s\" in option \"workers\"", name),
					errhint("List the workers as in 'node1:31011,node2:31011'."));
		check_room(names);
		names = lappend(names, name);
		option += length;
	} while (*option++ == ',');
	return names;
}

void
directory_check(const char *option)
{
	option_split(option);
}

List *
directory_add(List *workers, WorkerAddress *worker)
{
	for_each_item (WorkerAddress, known, workers)
	{
		if (known->identity != worker->identity)
			continue;
		known->is_offline &= worker->is_offline;
		return workers;
	}
	check_room(workers);
	return lappend(workers, worker);
}

List *
directory_members(const char *option)
{
	List *workers = NIL;

	for_each_item (const char, name, option_split(option))
	{
		const Lookup *lookup = lookup_get(name);

		for (int i = 0; i < Max(lookup->count, 1); i++)
		{
			WorkerAddress *worker = worker_create(lookup, i);

			worker->is_uncounted = lookup->count == 0;
			if (lookup->count > 1)
				worker->name = worker->url + strlen("tcp://");
			workers = directory_add(workers, worker);
		}
	}
	return workers;
}

/*
 * history.c
 *		The running and recent queries of all backends, in shared memory.
 *
 * With no shared_preload_libraries there is room only for a small anchor, so
 * the entries are in a dynamic area.  Slow and failed queries have a shelf of
 * their own, from which a flood of quick ones cannot push them.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"
#include "utils/acl.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "profile/history.h"

#define NAME "drill_fdw history"
#define SHELF_MOST_QUERIES 500
#define SHELF_MOST_BYTES (4 << 20)
#define SLOW_MICROSECONDS USECS_PER_SEC

typedef enum ShelfKind
{
	SHELF_OPEN,
	SHELF_QUICK,
	SHELF_NOTABLE,
	SHELF_COUNT
} ShelfKind;

typedef struct Item
{
	dsa_pointer older;
	dsa_pointer newer;
	QueryHeader header;
	dsa_pointer body;
	size_t size;
} Item;

typedef struct Shelf
{
	dsa_pointer oldest;
	dsa_pointer newest;
	int count;
	size_t bytes;
} Shelf;

typedef struct Anchor
{
	LWLock lock; /* guards the rest, and all items */
	int tranche;
	bool has_area;
	dsa_handle area;
	int64 last_id;
	Shelf shelves[SHELF_COUNT];
} Anchor;

static Anchor *anchor;
static dsa_area *area;
static bool is_exiting;
static int64 latest_id;

static Item *
item_at(dsa_pointer place)
{
	return dsa_get_address(area, place);
}

static void
shelf_add(Shelf *shelf, dsa_pointer place)
{
	Item *item = item_at(place);

	*(shelf->newest ? &item_at(shelf->newest)->newer : &shelf->oldest) = place;
	item->older = shelf->newest;
	item->newer = InvalidDsaPointer;
	shelf->newest = place;
	shelf->count++;
	shelf->bytes += item->size;
}

static void
shelf_remove(Shelf *shelf, dsa_pointer place)
{
	Item *item = item_at(place);
	dsa_pointer *from_older = item->older ? &item_at(item->older)->newer : &shelf->oldest;
	dsa_pointer *from_newer = item->newer ? &item_at(item->newer)->older : &shelf->newest;

	*from_older = item->newer;
	*from_newer = item->older;
	shelf->count--;
	shelf->bytes -= item->size;
}

static void
shelf_trim(Shelf *shelf)
{
	while (shelf->count > SHELF_MOST_QUERIES ||
		   (shelf->count > 1 && shelf->bytes > SHELF_MOST_BYTES))
	{
		dsa_pointer place = shelf->oldest;

		shelf_remove(shelf, place);
		dsa_free(area, item_at(place)->body);
		dsa_free(area, place);
	}
}

static void
retire_locked(dsa_pointer place)
{
	QueryHeader *header = &item_at(place)->header;
	bool is_notable;
	Shelf *shelf;

	if (!header->ended)
	{
		header->state = QUERY_CANCELLED;
		header->ended = GetCurrentTimestamp();
	}
	is_notable =
		header->state == QUERY_FAILED || header->ended - header->started >= SLOW_MICROSECONDS;
	shelf = &anchor->shelves[is_notable ? SHELF_NOTABLE : SHELF_QUICK];
	shelf_remove(&anchor->shelves[SHELF_OPEN], place);
	shelf_add(shelf, place);
	shelf_trim(shelf);
}

/* An exiting backend need not free its memory contexts, nor do so while the area is mapped. */
static void
retire_own(int code, Datum argument)
{
	is_exiting = true;
	LWLockReleaseAll();
	LWLockAcquire(&anchor->lock, LW_EXCLUSIVE);
	for (dsa_pointer place = anchor->shelves[SHELF_OPEN].oldest, newer; place; place = newer)
	{
		newer = item_at(place)->newer;
		if (item_at(place)->header.pid == MyProcPid)
			retire_locked(place);
	}
	LWLockRelease(&anchor->lock);
}

static void
find_anchor(void)
{
	bool found;

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	anchor = ShmemInitStruct(NAME, sizeof *anchor, &found);
	if (!found)
	{
		*anchor = (Anchor){.tranche = LWLockNewTrancheId()};
		LWLockInitialize(&anchor->lock, anchor->tranche);
	}
	LWLockRelease(AddinShmemInitLock);
	LWLockRegisterTranche(anchor->tranche, NAME);
}

static void
attach(void)
{
	MemoryContext caller;
	dsa_area *attached;

	if (area)
		return;
	find_anchor();
	caller = MemoryContextSwitchTo(TopMemoryContext);
	LWLockAcquire(&anchor->lock, LW_EXCLUSIVE);
	attached = anchor->has_area ? dsa_attach(anchor->area) : dsa_create(anchor->tranche);
	if (!anchor->has_area)
	{
		dsa_pin(attached);
		anchor->area = dsa_get_handle(attached);
		anchor->has_area = true;
	}
	LWLockRelease(&anchor->lock);
	dsa_pin_mapping(attached);
	MemoryContextSwitchTo(caller);

	area = attached;
	before_shmem_exit(retire_own, 0);
}

void
history_put(HistoryEntry *entry, const QueryHeader *header, const Drill__RecordedQuery *body)
{
	size_t size = drill__recorded_query__get_packed_size(body);
	Shelf *open;
	Item fresh;
	Item stale;

	if (is_exiting)
		return;
	attach();
	open = &anchor->shelves[SHELF_OPEN];
	fresh = (Item){.header = *header, .body = dsa_allocate(area, size), .size = size};
	drill__recorded_query__pack(body, dsa_get_address(area, fresh.body));
	if (!entry->place)
		entry->place = dsa_allocate0(area, sizeof(Item));

	LWLockAcquire(&anchor->lock, LW_EXCLUSIVE);
	stale = *item_at(entry->place);
	if (stale.body)
		shelf_remove(open, entry->place);
	else
		stale.header.id = latest_id = ++anchor->last_id;
	fresh.header.id = stale.header.id;
	*item_at(entry->place) = fresh;
	shelf_add(open, entry->place);
	LWLockRelease(&anchor->lock);

	if (stale.body)
		dsa_free(area, stale.body);
}

void
history_retire(HistoryEntry *entry)
{
	if (!entry->place || is_exiting)
		return;
	LWLockAcquire(&anchor->lock, LW_EXCLUSIVE);
	retire_locked(entry->place);
	LWLockRelease(&anchor->lock);
	entry->place = InvalidDsaPointer;
}

static StoredQuery *
item_copy(const Item *item)
{
	StoredQuery *copy = palloc(offsetof(StoredQuery, body) + item->size);

	copy->header = item->header;
	copy->size = item->size;
	memcpy(copy->body, dsa_get_address(area, item->body), item->size);
	return copy;
}

static int
compare_ids(const ListCell *a, const ListCell *b)
{
	int64 first = ((const StoredQuery *) lfirst(a))->header.id;
	int64 second = ((const StoredQuery *) lfirst(b))->header.id;

	return (first > second) - (first < second);
}

/* With a null pointer for the id, all of them. */
static List *
copy_visible(const int64 *id)
{
	bool sees_all = has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
	List *copies = NIL;
	ListCell *cell;

	attach();
	LWLockAcquire(&anchor->lock, LW_SHARED);
	for (int kind = 0; kind < SHELF_COUNT; kind++)
		for (dsa_pointer place = anchor->shelves[kind].oldest; place; place = item_at(place)->newer)
			if (!id || item_at(place)->header.id == *id)
				copies = lappend(copies, item_copy(item_at(place)));
	LWLockRelease(&anchor->lock);

	/* This reads catalogs, which must not happen under the lock. */
	foreach (cell, copies)
		if (!sees_all &&
			!has_privs_of_role(GetUserId(), ((StoredQuery *) lfirst(cell))->header.role))
			copies = foreach_delete_current(copies, cell);
	list_sort(copies, compare_ids);
	return copies;
}

List *
history_list(void)
{
	return copy_visible(NULL);
}

StoredQuery *
history_find(int64 id)
{
	List *found = copy_visible(&id);

	return found != NIL ? linitial(found) : NULL;
}

int64
history_latest(void)
{
	return latest_id;
}

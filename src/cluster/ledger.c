/*
 * ledger.c
 *		Keeps an empty file for each record: DATABASE-SERVER/HASH,RECORD.
 *
 * All is in the names, so backends need no lock, a crash leaves nothing half
 * written, and reading takes one listing.  The hash is of the source.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/hashfn.h"
#include "miscadmin.h"
#include "nodes/bitmapset.h"
#include "storage/fd.h"

#include "cluster/ledger.h"
#include "plan/each.h"

/* In the data directory.  Unlike the local worker's folder, it is part of base backups. */
#define LEDGER_FOLDER "drill_members"

#define PREFIX_LENGTH 17 /* the hash and its comma */

struct Ledger
{
	const char *folder;
	List *names; /* of its files, sorted */
	List *news;	 /* the names that it lacks */
};

static int
name_compare(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

Ledger *
ledger_read(Oid server)
{
	Ledger *ledger = palloc0(sizeof *ledger);
	struct dirent *entry;
	DIR *folder;

	ledger->folder = psprintf(LEDGER_FOLDER "/%u-%u", MyDatabaseId, server);
	if (!(folder = AllocateDir(ledger->folder)) && errno == ENOENT)
		return ledger;
	while ((entry = ReadDir(folder, ledger->folder)))
		if (strlen(entry->d_name) > PREFIX_LENGTH)
			ledger->names = lappend(ledger->names, pstrdup(entry->d_name));
	FreeDir(folder);
	list_sort(ledger->names, name_compare);
	return ledger;
}

/* The position of the first name that is not less. */
static int
names_search(const List *names, const char *name)
{
	int low = 0;

	for (int high = list_length(names); low < high;)
	{
		int middle = (low + high) / 2;

		if (strcmp(list_nth(names, middle), name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

List *
ledger_compare(Ledger *ledger, const char *source, const List *listed)
{
	uint64 hash = hash_bytes_extended((const unsigned char *) source, (int) strlen(source), 0);
	char *prefix = psprintf("%016llx,", (unsigned long long) hash);
	int count = list_length(ledger->names);
	Bitmapset *seen = NULL;
	List *unlisted = NIL;

	for_each_item (const char, record, listed)
	{
		char *name = psprintf("%s%s", prefix, record);
		int position = names_search(ledger->names, name);

		if (position < count && strcmp(list_nth(ledger->names, position), name) == 0)
			seen = bms_add_member(seen, position);
		else
			ledger->news = lappend(ledger->news, name);
	}
	for (int i = names_search(ledger->names, prefix);
		 i < count && strncmp(list_nth(ledger->names, i), prefix, PREFIX_LENGTH) == 0; i++)
		if (!bms_is_member(i, seen))
			unlisted = lappend(unlisted, (char *) list_nth(ledger->names, i) + PREFIX_LENGTH);
	return unlisted;
}

/* fsync_fname would take the server down if it failed. */
static void
path_sync(const char *path, bool is_folder)
{
	fsync_fname_ext(path, is_folder, false, ERROR);
}

static _Noreturn void
raise_unwritten(const char *path)
{
	ereport(ERROR, errcode_for_file_access(),
			errmsg("could not record a worker in \"%s\": %m", path));
}

static void
folder_ensure(const char *path)
{
	if (MakePGDirectory(path) != 0 && errno != EEXIST)
		raise_unwritten(path);
}

/* False if it is there already. */
static bool
record_create(const char *path)
{
	int file = OpenTransientFile(path, O_WRONLY | O_CREAT | O_EXCL);

	if (file < 0 && errno == EEXIST)
		return false;
	if (file < 0)
		raise_unwritten(path);
	CloseTransientFile(file);
	path_sync(path, false);
	return true;
}

void
ledger_write(const Ledger *ledger)
{
	bool has_grown = false;

	if (ledger->news == NIL)
		return;
	folder_ensure(LEDGER_FOLDER);
	folder_ensure(ledger->folder);
	for_each_item (const char, name, ledger->news)
	{
		CHECK_FOR_INTERRUPTS();
		has_grown |= record_create(psprintf("%s/%s", ledger->folder, name));
	}
	if (!has_grown)
		return;
	path_sync(ledger->folder, true);
	path_sync(LEDGER_FOLDER, true);
	path_sync(".", true);
}

void
ledger_forget(const Ledger *ledger, const char *address)
{
	for_each_item (const char, name, ledger->names)
	{
		const char *record = name + PREFIX_LENGTH;
		const char *path = psprintf("%s/%s", ledger->folder, name);

		if (strcmp(pnstrdup(record, strcspn(record, ",")), address) != 0)
			continue;
		if (unlink(path) != 0 && errno != ENOENT)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not remove file \"%s\": %m", path));
		path_sync(ledger->folder, true);
	}
}

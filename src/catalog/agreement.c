/*
 * agreement.c
 *		Tells workers that see different files from a folder that is merely changing.
 *
 * Workers list a folder at different moments, so their lists may differ even
 * on one disk.  But each round of listing ends before the next begins.  A file
 * that a worker sees in the first round and the third was there throughout the
 * second, so all who share its disk must have seen it then.  No clock is needed.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "catalog/agreement.h"
#include "catalog/file_index.h"
#include "catalog/file_list.h"
#include "catalog/source.h"
#include "cluster/inspect.h"
#include "plan/each.h"

#define ROUNDS 3

typedef struct Comparison
{
	const Roster *roster;
	const char *path;
	List *rounds[ROUNDS];
} Comparison;

bool
agreement_is_plain(List *replies)
{
	const Drill__InspectReply *first = linitial(replies);

	for_each_item (const Drill__InspectReply, reply, replies)
		if (reply->has_absence != first->has_absence || reply->digest != first->digest)
			return false;
	return true;
}

static _Noreturn void
disagree(const Comparison *comparison, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("workers see different files at \"%s\", whose placement is \"shared\"",
				   source_text(comparison->path)),
			errdetail("%s", detail),
			errhint("If each worker has its own files, give the table the option placement "
					"'local', and replicas too if some are copies."));
}

static const Drill__InspectReply *
reply_of(const Comparison *comparison, int round, int worker)
{
	return list_nth(comparison->rounds[round], worker);
}

static const WorkerAddress *
address_of(const Comparison *comparison, int worker)
{
	return ((const Member *) list_nth(comparison->roster->workers, worker))->address;
}

static Drill__FileRange *
ranges_of(const Drill__InspectReply *reply)
{
	Drill__FileRange *ranges = file_ranges_alloc(file_list_range_count(reply->files));

	file_list_expand(reply->files, ranges);
	return ranges;
}

static FileIndex *
index_of(const Drill__InspectReply *reply)
{
	FileIndex *index = file_index_make(file_list_range_count(reply->files));
	Drill__FileRange *ranges = ranges_of(reply);

	for (size_t i = 0; i < file_list_range_count(reply->files); i++)
		file_index_add(index, &ranges[i]);
	return index;
}

/* A file that one worker saw before and after the second round. */
typedef struct Witness
{
	const Drill__FileRange *file;
	int worker;
	bool is_unchanged;
} Witness;

static bool
is_unchanged(const Drill__FileRange *before, const Drill__FileRange *after)
{
	return before->modified == after->modified && files_are_alike(before, after);
}

/* One witness for each name will do, since its own worker is checked against it too. */
static List *
find_witnesses(const Comparison *comparison)
{
	FileIndex *seen = file_index_make(0);
	List *witnesses = NIL;

	for_each_item (const Drill__InspectReply, after, comparison->rounds[2])
	{
		FileIndex *before = index_of(reply_of(comparison, 0, after_index));
		Drill__FileRange *ranges = ranges_of(after);

		CHECK_FOR_INTERRUPTS();
		for (size_t i = 0; i < file_list_range_count(after->files); i++)
		{
			Drill__FileRange *file = &ranges[i];
			const Drill__FileRange *earlier = file_index_find(before, file);
			Witness *witness;

			if (!earlier || file_index_add(seen, file))
				continue;
			witness = palloc(sizeof *witness);
			*witness = (Witness){file, after_index, is_unchanged(earlier, file)};
			witnesses = lappend(witnesses, witness);
		}
	}
	return witnesses;
}

static void
check_files(const Comparison *comparison)
{
	List *witnesses = find_witnesses(comparison);

	for_each_item (const Drill__InspectReply, reply, comparison->rounds[1])
	{
		FileIndex *index = index_of(reply);

		CHECK_FOR_INTERRUPTS();
		for_each_item (const Witness, witness, witnesses)
		{
			const Drill__FileRange *own = file_index_find(index, witness->file);

			if (!own || (witness->is_unchanged && !files_are_alike(witness->file, own)))
				disagree(comparison, files_describe_difference(
										 address_of(comparison, witness->worker), witness->file,
										 address_of(comparison, reply_index), own));
		}
	}
}

static void
check_presence(const Comparison *comparison)
{
	int present = -1;
	int absent = -1;

	for (int worker = 0; worker < list_length(comparison->rounds[0]); worker++)
	{
		if (reply_of(comparison, 1, worker)->has_absence)
			absent = worker;
		if (!reply_of(comparison, 0, worker)->has_absence &&
			!reply_of(comparison, 2, worker)->has_absence)
			present = worker;
	}
	if (present >= 0 && absent >= 0)
		disagree(comparison, psprintf("Worker %s has the path, and worker %s has nothing there.",
									  address_of(comparison, present)->name,
									  address_of(comparison, absent)->name));
}

List *
agreement_require(Roster *roster, const Drill__InspectRequest *request)
{
	Comparison comparison = {.roster = roster, .path = request->scan->path};

	for (int round = 0; round < ROUNDS; round++)
	{
		comparison.rounds[round] = inspect_each(roster, roster->workers, &request->base,
												&drill__inspect_reply__descriptor);
		if (agreement_is_plain(comparison.rounds[round]))
			return comparison.rounds[round];
	}
	check_presence(&comparison);
	check_files(&comparison);
	return comparison.rounds[ROUNDS - 1];
}

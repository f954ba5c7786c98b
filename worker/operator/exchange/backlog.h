/*
 * backlog.h
 *		What a minor fragment's scan has yet to read, and its trade in that with its peers.
 *
 * A scan that runs out of work asks its peers for some of theirs.  Whatever
 * one gives leaves its backlog before the answer is sent, so each morsel has
 * one owner.  A plan is right however its files are dealt, so a scan that ends
 * early with moved work unread is as right as if that had been dealt to it.
 *
 * An answer waits for nothing but a file that a lane is opening: not for the
 * scan to start, for credit or for the backend.  So asking cannot deadlock.
 */
#ifndef DRILL_BACKLOG_H
#define DRILL_BACKLOG_H

#include <pthread.h>

#include "operator/exchange/switchboard.h"

typedef struct Backlog Backlog;

/* For the switchboard: all those of a query on this worker. */
typedef struct Backlogs Backlogs;

MUST_CHECK bool backlogs_create(const SwitchboardSetup *setup, Backlogs **out, Error *err);
Backlog *backlogs_find(const Backlogs *all, const Drill__FragmentHandle *handle, uint32_t scan);
MUST_CHECK bool backlogs_deliver(const Backlogs *all, Message *message, Error *err);

/* Ranges of one file.  They last as long as the query. */
typedef struct FileRun
{
	Drill__FileRange *const *ranges;
	size_t count;
	double share; /* of all that was dealt to the scan; 0 for moved work */
	bool has_moved;
} FileRun;

/* The morsels of an open file that no lane has claimed, which peers may take from the end. */
typedef struct Stock
{
	const Drill__FileRange *range; /* any of the file's; null if these may not move */
	const struct Morsel *all;	   /* the file's */
	const struct Morsel **morsels;
	size_t next;
	size_t end;
	struct Stock *later;
} Stock;

/* For the scan.  Its list of stocks is guarded by the lock that this returns. */
pthread_mutex_t *backlog_attach(Backlog *backlog, Operator *scan, Stock *const *stocks);

int64_t backlog_newest(const Backlog *backlog);

/* The rest need that lock. */

bool backlog_is_empty(const Backlog *backlog);

/* It must not be empty.  Call backlog_opened once the run's morsels are in stock. */
FileRun backlog_take(Backlog *backlog, bool from_end);
void backlog_opened(Backlog *backlog);

void backlog_note_claim(Backlog *backlog, uint64_t bytes);

/* Asks the peers that may have more.  Returns whether an answer is due, which wakes the fragment. */
bool backlog_ask(Backlog *backlog);

#endif

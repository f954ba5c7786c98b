/*
 * snapshot.h
 *		Makes many connections see the source at one moment.
 *
 * One connection holds the snapshot for a whole statement, and the others
 * join it.  Each locks the tables first, since TRUNCATE and rewrites of a
 * table would otherwise make it look empty to an older snapshot.
 */
#ifndef DRILL_POSTGRES_SNAPSHOT_H
#define DRILL_POSTGRES_SNAPSHOT_H

#include "format/postgres/link.h"

/* Both take a new link.  This one sets the reply's snapshot and remote_tables. */
MUST_CHECK bool snapshot_hold(Link *link, const Drill__Database *database, Arena *arena,
							  Drill__InspectReply *reply, Error *err);
MUST_CHECK bool snapshot_join(Link *link, const Drill__RemoteSnapshot *snapshot, Arena *arena,
							  Error *err);

/* For a link whose backend has locks on the source already.  A joiner does it unasked. */
MUST_CHECK bool snapshot_limit_waits(Link *link, Error *err);

/* Adds a hint to an error, if it is the end of such a wait.  Returns false. */
bool snapshot_explain_wait(Error *err);

/* Makes the link that holds it usable again after a failed or abandoned read. */
bool snapshot_recover(Link *link);

#endif

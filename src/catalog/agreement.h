/*
 * agreement.h
 *		Tells workers that see different files from a folder that is merely changing.
 */
#ifndef DRILL_AGREEMENT_H
#define DRILL_AGREEMENT_H

#include "cluster/roster.h"
#include "proto/table.pb-c.h"

/* Whether the replies to a survey all tell of the same files. */
extern bool agreement_is_plain(List *replies);

/*
 * Has all workers answer a survey of LIST_FILES, up to three times.  Raises an
 * error if they differ, and otherwise returns the last replies.
 */
extern List *agreement_require(Roster *roster, const Drill__InspectRequest *request);

#endif

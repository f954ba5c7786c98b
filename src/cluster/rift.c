/*
 * rift.c
 *		Chooses whom to leave out.
 *
 * One report does not say which of the two is at fault, so it is the one
 * reported.  A worker that turns up in more rifts goes first.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "cluster/rift.h"

#define MOST_RIFTS 32
#define RIFT_MILLISECONDS 30000

typedef struct Rift
{
	uint64 serials[2]; /* of the connections to the reported and the reporter */
	TimestampTz time;
} Rift;

static Rift rifts[MOST_RIFTS];
static uint64 rift_count;

void
rift_note(const Connection *reporter, const Connection *reported)
{
	rifts[rift_count++ % MOST_RIFTS] =
		(Rift){{reported->serial, reporter->serial}, GetCurrentTimestamp()};
}

static Member *
member_of(Roster *roster, uint64 serial)
{
	for (Member *member = roster->members; member < roster->members + roster->count; member++)
		if (member->state == MEMBER_UP && member->connection->serial == serial)
			return member;
	return NULL;
}

/* False if no rift is left. */
static bool
leave_out_one(Roster *roster, TimestampTz oldest)
{
	Member *ends[2 * MOST_RIFTS];
	int count = 0;
	int worst = -1;
	int most = 0;

	for (const Rift *rift = rifts; rift < rifts + MOST_RIFTS; rift++)
		if (rift->time >= oldest && (ends[count] = member_of(roster, rift->serials[0])) &&
			(ends[count + 1] = member_of(roster, rift->serials[1])))
			count += 2;

	for (int i = 0; i < count; i++)
	{
		int times = 0;

		for (int j = 0; j < count; j++)
			times += ends[j] == ends[i];
		if (times > most)
		{
			worst = i;
			most = times;
		}
	}
	if (worst < 0)
		return false;
	ends[worst]->state = MEMBER_CUT_OFF;
	ends[worst]->estranged = ends[worst ^ 1];
	return true;
}

void
rifts_avoid(Roster *roster)
{
	TimestampTz oldest = roster->created;

	if (rift_count == 0)
		return;
	if (!roster->has_insisted)
		oldest = TimestampTzPlusMilliseconds(oldest, -RIFT_MILLISECONDS);
	while (leave_out_one(roster, oldest))
		continue;
}

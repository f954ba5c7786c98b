/*
 * roster.h
 *		Which of a cluster's members can take work now, and which are missing.
 *
 * A roster serves all attempts at one execution or inspection, and is called
 * anew for each; see attempt.h.  It holds connections until it is freed, or
 * the memory context that it was made in is.
 */
#ifndef DRILL_ROSTER_H
#define DRILL_ROSTER_H

#include "cluster/connection.h"

typedef enum MemberState
{
	MEMBER_UP,
	MEMBER_DRAINING,
	MEMBER_DOWN,
	MEMBER_LOST,	  /* it answers, but was lost in an earlier attempt */
	MEMBER_CUT_OFF,	  /* from another worker */
	MEMBER_MISMATCH,  /* it has another secret or protocol version */
	MEMBER_DISPLACED, /* another registered worker answers at its address */
	MEMBER_ALIAS	  /* another name of an earlier member */
} MemberState;

typedef struct Member
{
	int position; /* in the cluster's list */
	const WorkerAddress *address;
	uint64 identity; /* the address's */
	MemberState state;

	Connection *connection;			/* null if it was not contacted */
	const struct Member *estranged; /* whom it is cut off from */
	uint64 lost_incarnation;		/* if an attempt has lost it */
} Member;

typedef struct Roster
{
	const Cluster *cluster;
	List *workers; /* the Members that are up, by identity; each process once, and at least one */
	List *missing; /* the other Members, but for aliases */
	int attempts;  /* 1 during the first */

	/* The rest is for this folder. */
	MemoryContext context;
	MemoryContextCallback callback;
	TimestampTz created;
	Member *members; /* by position */
	int count;
	bool has_insisted; /* since the last loss */
	bool has_loss;	   /* the error that is being raised is a loss */
	bool has_grown;	   /* or it is roster_insist's */
} Roster;

extern Roster *roster_create(const Cluster *cluster);
extern void roster_free(Roster *roster);

/*
 * Fills the lists.  Workers that are known to be silent or offline are not
 * waited for.  Raises an error if none is up, or one has another secret or version.
 */
extern void roster_call(Roster *roster);

/* The same for a report: it waits for all, and takes them as they are. */
extern void roster_survey(Roster *roster);

/*
 * For work that cannot do without the missing members.  Gives those that were
 * passed over their full chance, and returns only if none has come back.
 * Otherwise the attempt starts again, which costs no retry.
 */
extern void roster_insist(Roster *roster);

/* How many workers are missing at most: INT_MAX if a name could not be resolved. */
extern int roster_missing_count(const Roster *roster);

/* For errdetail: a line for each missing member, with the cause. */
extern char *roster_describe_missing(const Roster *roster);

/* A sentence that says why it is not up. */
extern const char *member_problem(const Member *member);

/* To the member at that position.  Raises an error if it does not answer. */
extern Connection *roster_connection(const Roster *roster, int position);

/* Just before the error is raised.  The reporter may be the lost worker's own connection. */
extern void roster_note_loss(Roster *roster, const Connection *reporter, uint64 incarnation);

#endif

/*
 * session.h
 *		This worker's connections to one source for one statement.
 *
 * They all see the statement's snapshot, so any scan can use any of them.
 * They are closed when the last of its users has left.  Any thread may call these.
 */
#ifndef DRILL_POSTGRES_SESSION_H
#define DRILL_POSTGRES_SESSION_H

#include "format/postgres/link.h"

typedef struct Session Session;

/* By Database.session. */
Session *session_enter(uint64_t key);
void session_leave(Session *session);

/* The same, when the account is destroyed. */
Session *session_enter_for(uint64_t key, Memory *memory);

/* Takes over the link that holds the snapshot. */
void session_adopt(Session *session, Link *link);

/*
 * Claims an idle link, or else, with a null pointer in *out, the right to open
 * one.  False if there is none idle and the session has so many already.
 */
bool session_claim(Session *session, uint32_t most, Link **out);

/* Ends a claim.  The link is idle, or is a null pointer if there is none any more. */
void session_return(Session *session, Link *link);

#endif

/*
 * session.h
 *		Keeps a session with ZooKeeper, on a thread of its own.
 *
 * That thread makes all calls, so they may block.  It starts a new session
 * whenever the last is lost.
 */
#ifndef DRILL_SESSION_H
#define DRILL_SESSION_H

/* The header declares the blocking calls only then. */
#define THREADED
#include <zookeeper/zookeeper.h>

#include "base/memory.h"
#include "proto/registration.h"

#define SESSION_END 1 /* no status of ZooKeeper is positive */

typedef struct Session Session;

/*
 * Called after each event or wake-up, and each second.  The handle is null
 * while there is no connection.  has_news: a watch has fired, or the connection
 * is new, since the last call that returned ZOK.  Returns ZooKeeper's status, or
 * SESSION_END to end the session and its thread.
 */
typedef int (*SessionWork)(zhandle_t *handle, bool has_news, void *argument);

/* The ensemble must outlast it.  Null if no thread could be started. */
MUST_CHECK Session *session_start(const Ensemble *ensemble, SessionWork work, void *argument,
								  Memory *memory, Error *err);
void session_wake(Session *session);

/* Whether its work has ended it, and session_stop would not wait. */
bool session_has_ended(const Session *session);

/* Ends the session and its thread, and frees it. */
void session_stop(Session *session);

#endif

/*
 * session.c
 *		The thread that connects to ZooKeeper, again and again.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "server/log.h"
#include "server/zookeeper/session.h"

/* What is asked for; the servers may have other bounds. */
#define SESSION_MILLISECONDS 10000

#define MOST_ADDRESSES 16 /* of one name */

struct Session
{
	const Ensemble *ensemble;
	SessionWork work;
	void *argument;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool is_woken;
	bool has_news;
	bool is_stopping;
	atomic_bool has_ended;

	/* The thread's own. */
	zhandle_t *handle;
	uint64_t last_contact;
	bool is_lost; /* as far as the log knows */
	int status;	  /* of the last work */
};

static void
session_set(Session *session, bool *flag)
{
	pthread_mutex_lock(&session->lock);
	*flag = session->is_woken = true;
	pthread_cond_signal(&session->changed);
	pthread_mutex_unlock(&session->lock);
}

void
session_wake(Session *session)
{
	session_set(session, &session->is_woken);
}

static void
note_event(zhandle_t *handle, int type, int state, const char *path, void *argument)
{
	Session *session = argument;

	session_set(session, &session->has_news);
}

/* Appends ",ADDRESS:PORT" for each.  The library splits at the last colon, and knows no brackets. */
static char *
addresses_append(char *end, const char *name, int port)
{
	char urls[MOST_ADDRESSES][URL_BYTES];
	char host[HOST_BYTES];
	int count = MOST_ADDRESSES;

	if (address_resolve_all(name, port, urls, &count))
		return end;
	for (int i = 0; i < count; i++)
		if (address_parse(urls[i] + strlen("tcp://"), host, &port))
			end += snprintf(end, URL_BYTES, ",%s:%d", host, port);
	return end;
}

/* Names are resolved here, so that one that fails does not take the others with it. */
static void
handle_open(Session *session)
{
	const Ensemble *ensemble = session->ensemble;
	char hosts[ENSEMBLE_MOST_HOSTS * MOST_ADDRESSES * URL_BYTES];
	char *end = hosts;

	for (int i = 0; i < ensemble->count; i++)
		end = addresses_append(end, ensemble->hosts[i], ensemble->ports[i]);
	if (end > hosts)
		session->handle = zookeeper_init(hosts + 1, note_event, SESSION_MILLISECONDS, NULL, session,
										 ZOO_NO_LOG_CLIENTENV);
	session->last_contact = clock_nanoseconds();
}

/* Only a server can say that a session has expired, and one that has lost its data never does. */
static bool
handle_is_spent(const Session *session)
{
	uint64_t milliseconds = (clock_nanoseconds() - session->last_contact) / 1000000;

	return is_unrecoverable(session->handle) ||
		   milliseconds > (uint64_t) zoo_recv_timeout(session->handle);
}

static void
log_contact(Session *session, bool is_lost)
{
	if (is_lost != session->is_lost)
		log_line(is_lost ? "has no connection to ZooKeeper at %s:%d; trying on"
						 : "is connected to ZooKeeper at %s:%d again",
				 session->ensemble->hosts[0], session->ensemble->ports[0]);
	session->is_lost = is_lost;
}

/* Returns the handle if it is connected. */
static zhandle_t *
handle_maintain(Session *session)
{
	if (session->handle && zoo_state(session->handle) == ZOO_CONNECTED_STATE)
	{
		session->last_contact = clock_nanoseconds();
		log_contact(session, false);
		return session->handle;
	}
	if (session->handle && handle_is_spent(session))
	{
		zookeeper_close(session->handle);
		session->handle = NULL;
		log_contact(session, true);
	}
	if (!session->handle)
		handle_open(session);
	if (!session->handle)
		log_contact(session, true);
	return NULL;
}

/* False if it was the last. */
static bool
do_work(Session *session, bool has_news)
{
	zhandle_t *handle = handle_maintain(session);
	int status = session->work(handle, has_news || session->status != ZOK, session->argument);

	if (status == SESSION_END)
		return false;
	if (handle && status != ZOK && status != session->status)
		log_line("could not use \"%s\" in ZooKeeper: %s", session->ensemble->folder,
				 zerror(status));
	session->status = handle ? status : ZCONNECTIONLOSS;
	return true;
}

static void *
session_run(void *argument)
{
	Session *session = argument;

	pthread_mutex_lock(&session->lock);
	while (!session->is_stopping)
	{
		bool has_news = session->has_news;
		struct timespec next;
		bool goes_on;

		session->has_news = session->is_woken = false;
		pthread_mutex_unlock(&session->lock);
		goes_on = do_work(session, has_news);

		clock_gettime(CLOCK_MONOTONIC, &next);
		next.tv_sec++;
		pthread_mutex_lock(&session->lock);
		session->is_stopping |= !goes_on;
		if (!session->is_woken && goes_on)
			pthread_cond_timedwait(&session->changed, &session->lock, &next);
	}
	pthread_mutex_unlock(&session->lock);
	if (session->handle)
		zookeeper_close(session->handle);
	session->has_ended = true;
	return NULL;
}

/* The library would write several lines a second during an outage. */
static void
silence_library(void)
{
	zoo_set_debug_level((ZooLogLevel) 0);
}

Session *
session_start(const Ensemble *ensemble, SessionWork work, void *argument, Memory *memory,
			  Error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	Session *session = MEMORY_NEW(memory, Session, 1);
	pthread_condattr_t attributes;
	int cause;

	pthread_once(&once, silence_library);
	*session = (Session){.ensemble = ensemble, .work = work, .argument = argument};
	pthread_mutex_init(&session->lock, NULL);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&session->changed, &attributes);

	if ((cause = pthread_create(&session->thread, NULL, session_run, session)) == 0)
		return session;
	memory_free(session);
	error_write(err, ERROR_IO, "could not start a thread for ZooKeeper: %s", strerror(cause));
	return NULL;
}

bool
session_has_ended(const Session *session)
{
	return session->has_ended;
}

void
session_stop(Session *session)
{
	session_set(session, &session->is_stopping);
	pthread_join(session->thread, NULL);
	memory_free(session);
}

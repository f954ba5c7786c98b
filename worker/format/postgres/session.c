/*
 * session.c
 *		This worker's connections to one source for one statement.
 */
#include "format/postgres/session.h"

#include <pthread.h>

struct Session
{
	uint64_t key;
	Memory *memory;
	uint32_t users;
	uint32_t link_count; /* idle or claimed */
	Link *idle;
	Session *next;
};

/* Guards all sessions. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Session *sessions;

static Session **
find(uint64_t key)
{
	Session **place = &sessions;

	while (*place && (*place)->key != key)
		place = &(*place)->next;
	return place;
}

Session *
session_enter(uint64_t key)
{
	Session **place;
	Session *session;

	pthread_mutex_lock(&lock);
	place = find(key);
	if (!*place)
	{
		Memory *memory = memory_create(NULL, "session", MEMORY_UNLIMITED);

		*place = MEMORY_NEW(memory, Session, 1);
		**place = (Session){.key = key, .memory = memory};
	}
	session = *place;
	session->users++;
	pthread_mutex_unlock(&lock);
	return session;
}

void
session_leave(Session *session)
{
	bool is_last;

	pthread_mutex_lock(&lock);
	is_last = --session->users == 0;
	if (is_last)
		*find(session->key) = session->next;
	pthread_mutex_unlock(&lock);
	if (!is_last)
		return;

	for (Link *link = session->idle, *next; link; link = next)
	{
		next = link->next;
		link_close(link);
	}
	memory_destroy(session->memory);
}

static void
leave(void *session)
{
	session_leave(session);
}

Session *
session_enter_for(uint64_t key, Memory *memory)
{
	Session *session = session_enter(key);

	memory_on_destroy(memory, leave, session);
	return session;
}

void
session_adopt(Session *session, Link *link)
{
	pthread_mutex_lock(&lock);
	session->link_count++;
	pthread_mutex_unlock(&lock);
	session_return(session, link);
}

bool
session_claim(Session *session, uint32_t most, Link **out)
{
	bool claimed;

	pthread_mutex_lock(&lock);
	*out = session->idle;
	claimed = session->idle || session->link_count < most;
	if (session->idle)
		session->idle = session->idle->next;
	else
		session->link_count += claimed;
	pthread_mutex_unlock(&lock);
	return claimed;
}

void
session_return(Session *session, Link *link)
{
	pthread_mutex_lock(&lock);
	if (link)
	{
		link->stopped = NULL;
		link->next = session->idle;
		session->idle = link;
	}
	else
		session->link_count--;
	pthread_mutex_unlock(&lock);
}

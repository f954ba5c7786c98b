/*
 * admission.c
 *		The queue of queries, and the thread that watches it while any wait.
 */
#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "server/admission.h"

#define LOOK_MICROSECONDS 20000

/* After so long, a query that lacks memory stops shorter ones from passing it. */
#define PATIENCE_NANOSECONDS 1000000000

#define MEGABYTE ((size_t) 1 << 20)

typedef enum Class
{
	CLASS_SHORT,
	CLASS_MEDIUM,
	CLASS_LONG,
	CLASS_COUNT
} Class;

/* A query moves on to the next class when it has worked for longer than its estimate suggested. */
static const struct
{
	uint64_t most_rows; /* these two for each thread */
	uint64_t most_nanoseconds;
	int least_places;
	int places_per_8_threads;
	size_t buffers_per_thread;
	int memory_eighths; /* of the worker's, up to which it is admitted */
} classes[CLASS_COUNT] = {
	[CLASS_SHORT] = {1000000, 100000000, 16, 32, 3 * MEGABYTE, 8},
	[CLASS_MEDIUM] = {50000000, 2000000000, 4, 4, 16 * MEGABYTE, 7},
	[CLASS_LONG] = {0, 0, 4, 4, 16 * MEGABYTE, 7},
};

static struct
{
	pthread_mutex_t lock;
	Ticket *admitted;
	Ticket *queued; /* oldest first */
	bool is_watched;
} admission = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* What the admitted queries have now. */
typedef struct Census
{
	Memory *worker;
	int threads;
	int working[CLASS_COUNT];
	size_t reserved; /* for buffers that they have not allocated yet */
} Census;

static Class
ticket_class(const Ticket *ticket, int threads)
{
	Class class = CLASS_SHORT;

	while (class < CLASS_LONG &&
		   (ticket->estimated_work / threads > classes[class].most_rows ||
			ticket->workload.nanoseconds / threads > classes[class].most_nanoseconds))
		class += 1;
	return class;
}

/* One that feeds a slow client is caught at work now and then. */
static bool
ticket_is_working(const Ticket *ticket)
{
	return ticket->workload.tasks > 0 || __builtin_popcount(ticket->recent_work) > 1;
}

/* A short query's is never more than the others have to leave. */
static size_t
ticket_reserve(const Ticket *ticket, const Census *census)
{
	Class class = ticket_class(ticket, census->threads);
	size_t limit = memory_limit(census->worker);
	size_t buffers = classes[class].buffers_per_thread * census->threads;

	if (class == CLASS_SHORT)
		return MIN(buffers, limit / 16);
	return MIN(buffers + ticket->exchange_bytes, limit / 3);
}

static void
census_add(Census *census, const Ticket *ticket)
{
	size_t reserve = ticket_reserve(ticket, census);
	size_t used = memory_used(ticket->memory);

	census->working[ticket_class(ticket, census->threads)]++;
	census->reserved += reserve - MIN(reserve, used);
}

/* Operators spill sooner for what is promised.  A query that is alone needs no such protection. */
static void
census_promise(const Census *census)
{
	bool is_alone = !admission.admitted || !admission.admitted->next;

	memory_promise(census->worker, is_alone ? 0 : census->reserved);
}

static Census
census_take(const Ticket *any)
{
	Census census = {.worker = memory_parent(any->memory), .threads = MAX(pool_threads(), 1)};

	for (const Ticket *ticket = admission.admitted; ticket; ticket = ticket->next)
		if (ticket_is_working(ticket))
			census_add(&census, ticket);
	memory_promise(census.worker, 0);
	return census;
}

/* Counts the working queries of that class and of longer ones. */
static int
census_working_from(const Census *census, Class first)
{
	int count = 0;

	for (Class class = first; class < CLASS_COUNT; class += 1)
		count += census->working[class];
	return count;
}

static bool
has_room(const Ticket *ticket, const Census *census)
{
	Class class = ticket_class(ticket, census->threads);
	MemoryLoad load = memory_load(census->worker);
	int places = census->threads * classes[class].places_per_8_threads / 8;

	/* Waiting would free nothing. */
	if (census_working_from(census, CLASS_SHORT) == 0)
		return true;
	return census->working[class] < MAX(places, classes[class].least_places) &&
		   load.committed + census->reserved + ticket_reserve(ticket, census) <=
			   load.limit / 8 * classes[class].memory_eighths;
}

/* Whether shorter queries alone have kept it waiting, and for long. */
static bool
is_starving(const Ticket *ticket, const Census *census)
{
	return census_working_from(census, ticket_class(ticket, census->threads)) == 0 &&
		   clock_nanoseconds() - ticket->queued_at > PATIENCE_NANOSECONDS;
}

static void
admit(Ticket *ticket, Census *census)
{
	ticket->state = TICKET_ADMITTED;
	ticket->recent_work = UINT8_MAX;
	ticket->next = admission.admitted;
	admission.admitted = ticket;
	census_add(census, ticket);
}

/* The link that points to the ticket; for a null pointer, the end of the list. */
static Ticket **
find_link(Ticket **link, const Ticket *ticket)
{
	while (*link != ticket)
		link = &(*link)->next;
	return link;
}

/* Admits those that have room, each class in order, and returns them for call_admitted. */
static Ticket *
advance_queue(Census *census)
{
	bool is_stalled[CLASS_COUNT] = {false};
	Ticket *calls = NULL;
	Ticket **calls_end = &calls;

	for (Ticket **link = &admission.queued, *ticket; (ticket = *link);)
	{
		Class class = ticket_class(ticket, census->threads);

		if (!is_stalled[class] && has_room(ticket, census))
		{
			*link = ticket->next;
			admit(ticket, census);
			*calls_end = ticket;
			calls_end = &ticket->next_to_call;
			continue;
		}
		if (!is_stalled[class] && is_starving(ticket, census))
			break;
		is_stalled[class] = true;
		link = &ticket->next;
	}
	census_promise(census);
	return calls;
}

static void
call_admitted(Ticket *calls)
{
	for (Ticket *next; calls; calls = next)
	{
		next = calls->next_to_call;
		calls->admitted(calls->argument);
	}
}

/* Nothing tells the queue that a query has gone idle or has spilled, so this looks. */
static void *
watch_queue(void *unused)
{
	for (bool is_watched = true; is_watched;)
	{
		Ticket *calls = NULL;

		usleep(LOOK_MICROSECONDS);
		pthread_mutex_lock(&admission.lock);
		for (Ticket *ticket = admission.admitted; ticket; ticket = ticket->next)
			ticket->recent_work = ticket->recent_work << 1 | (ticket->workload.tasks > 0);
		is_watched = admission.is_watched = admission.queued != NULL;
		if (is_watched)
		{
			Census census = census_take(admission.queued);

			calls = advance_queue(&census);
		}
		pthread_mutex_unlock(&admission.lock);
		call_admitted(calls);
	}
	return NULL;
}

static bool
start_watching(void)
{
	pthread_t thread;

	if (!admission.is_watched && pool_start_thread(&thread, watch_queue, NULL) == 0)
		admission.is_watched = pthread_detach(thread) == 0;
	return admission.is_watched;
}

static bool
must_let_others_go_first(const Ticket *ticket, const Census *census)
{
	Class class = ticket_class(ticket, census->threads);

	for (const Ticket *other = admission.queued; other; other = other->next)
		if (ticket_class(other, census->threads) == class || is_starving(other, census))
			return true;
	return false;
}

bool
admission_try(Ticket *ticket)
{
	Census census;
	bool is_admitted;

	pthread_mutex_lock(&admission.lock);
	census = census_take(ticket);
	is_admitted = has_room(ticket, &census) && !must_let_others_go_first(ticket, &census);
	if (is_admitted)
		admit(ticket, &census);
	census_promise(&census);
	pthread_mutex_unlock(&admission.lock);
	return is_admitted;
}

bool
admission_queue(Ticket *ticket)
{
	Ticket *calls = NULL;
	bool is_new;

	pthread_mutex_lock(&admission.lock);
	is_new = ticket->state == TICKET_NEW;
	if (is_new)
	{
		Census census = census_take(ticket);

		/* With nobody to watch the queue, it could wait for ever. */
		if (!start_watching())
			admit(calls = ticket, &census);
		else
		{
			ticket->state = TICKET_QUEUED;
			ticket->queued_at = clock_nanoseconds();
			*find_link(&admission.queued, NULL) = ticket;
			calls = advance_queue(&census);
		}
	}
	pthread_mutex_unlock(&admission.lock);
	call_admitted(calls);
	return is_new;
}

bool
admission_return(Ticket *ticket)
{
	Ticket *calls = NULL;
	TicketState was;

	pthread_mutex_lock(&admission.lock);
	was = ticket->state;
	ticket->state = TICKET_RETURNED;
	if (was == TICKET_QUEUED || was == TICKET_ADMITTED)
	{
		Ticket **list = was == TICKET_QUEUED ? &admission.queued : &admission.admitted;
		Census census;

		*find_link(list, ticket) = ticket->next;
		census = census_take(ticket);
		calls = advance_queue(&census);
	}
	pthread_mutex_unlock(&admission.lock);
	call_admitted(calls);
	return was == TICKET_QUEUED;
}

static uint32_t
count_tickets(const Ticket *list)
{
	uint32_t count = 0;

	for (; list; list = list->next)
		count++;
	return count;
}

AdmissionCounts
admission_counts(void)
{
	AdmissionCounts counts;

	pthread_mutex_lock(&admission.lock);
	counts = (AdmissionCounts){count_tickets(admission.admitted), count_tickets(admission.queued)};
	pthread_mutex_unlock(&admission.lock);
	return counts;
}

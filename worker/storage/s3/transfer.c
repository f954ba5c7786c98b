/*
 * transfer.c
 *		Drives transfers on libcurl's multi interface, and repeats those that fail for the moment.
 */
#include "storage/s3/transfer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/pool.h"

#define MILLISECOND UINT64_C(1000000)

/* One driver receives and decrypts about as much as so many threads decode. */
#define THREADS_PER_DRIVER 4
#define MOST_DRIVERS 16

/* Of each driver. */
#define CONNECTIONS_PER_HOST 64L
#define KEPT_CONNECTIONS 128L

#define FIRST_BACK_OFF (50 * MILLISECOND)
#define LONGEST_BACK_OFF (5000 * MILLISECOND)
#define IDLE_MILLISECONDS 60000

/* A cancel only sets a flag, so whoever waits looks at it this often. */
#define CANCEL_POLL (5 * MILLISECOND)

typedef enum TransferState
{
	TRANSFER_DUE, /* for an attempt, now or after a back-off */
	TRANSFER_RUNNING,
	TRANSFER_ABANDONED, /* still running, until its driver notices */
	TRANSFER_DONE
} TransferState;

typedef TAILQ_HEAD(, Transfer) TransferList;

typedef struct Driver
{
	CURLM *multi;
	pthread_mutex_t lock; /* guards the lists, and each transfer's state and waker */
	TransferList due;
	TransferList abandoned;
} Driver;

struct Transfer
{
	Attempt attempt;
	Driver *driver;
	_Atomic TransferState state;
	uint64_t due_at;
	Waker waker;
	pthread_cond_t ended;
	TAILQ_ENTRY(Transfer) link;
};

static void
end_transfer(Transfer *transfer)
{
	transfer->state = TRANSFER_DONE;
	pthread_cond_broadcast(&transfer->ended);
	if (transfer->waker.wake)
		transfer->waker.wake(transfer->waker.argument);
}

/* Doubles each time, and varies so that requests throttled together do not return together. */
static uint64_t
back_off(int attempts)
{
	uint64_t longest = MIN(FIRST_BACK_OFF << (attempts - 1), LONGEST_BACK_OFF);

	return longest - (uint64_t) random() % (longest / 2);
}

/* This and the next two are called with the lock held. */
static void
end_attempt(Transfer *transfer, CURLcode outcome)
{
	Driver *driver = transfer->driver;
	Attempt *attempt = &transfer->attempt;

	libcurl.multi_remove_handle(driver->multi, attempt->handle);
	attempt_end(attempt, outcome);
	if (transfer->state == TRANSFER_ABANDONED)
		TAILQ_REMOVE(&driver->abandoned, transfer, link);
	else if (attempt_is_worth_repeating(attempt))
	{
		transfer->state = TRANSFER_DUE;
		transfer->due_at = clock_nanoseconds() + back_off(attempt->response.attempts);
		TAILQ_INSERT_TAIL(&driver->due, transfer, link);
		return;
	}
	end_transfer(transfer);
}

static void
begin_attempt(Transfer *transfer)
{
	Attempt *attempt = &transfer->attempt;

	transfer->state = TRANSFER_RUNNING;
	if (!attempt_begin(attempt, transfer) ||
		libcurl.multi_add_handle(transfer->driver->multi, attempt->handle) != CURLM_OK)
		end_attempt(transfer, CURLE_FAILED_INIT);
}

/* Returns the milliseconds until the next is due. */
static int
begin_due_attempts(Driver *driver)
{
	uint64_t now = clock_nanoseconds();
	uint64_t soonest = now + IDLE_MILLISECONDS * MILLISECOND;

	for (Transfer *transfer = TAILQ_FIRST(&driver->due), *next; transfer; transfer = next)
	{
		next = TAILQ_NEXT(transfer, link);
		if (transfer->due_at > now)
			soonest = MIN(soonest, transfer->due_at);
		else
		{
			TAILQ_REMOVE(&driver->due, transfer, link);
			begin_attempt(transfer);
		}
	}
	return (int) ((soonest - now) / MILLISECOND) + 1;
}

/* Returns how long the driver may sleep. */
static int
tend_transfers(Driver *driver)
{
	int count;

	pthread_mutex_lock(&driver->lock);
	for (const CURLMsg *message; (message = libcurl.multi_info_read(driver->multi, &count));)
	{
		char *transfer;

		libcurl.easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
		end_attempt((Transfer *) transfer, message->data.result);
	}
	while (!TAILQ_EMPTY(&driver->abandoned))
		end_attempt(TAILQ_FIRST(&driver->abandoned), CURLE_ABORTED_BY_CALLBACK);
	count = begin_due_attempts(driver);
	pthread_mutex_unlock(&driver->lock);
	return count;
}

static _Noreturn void *
drive(void *argument)
{
	Driver *driver = argument;

	/* On busy cores it then takes its turn and reads much, and does not cut in for each packet. */
	pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
	for (int running;;)
	{
		libcurl.multi_poll(driver->multi, NULL, 0, tend_transfers(driver), NULL);
		libcurl.multi_perform(driver->multi, &running);
	}
}

static bool
start_driver(Driver *driver, Error *err)
{
	pthread_t thread;
	int status;

	if (!driver->multi && !(driver->multi = libcurl.multi_init()))
		return error_set(err, ERROR_OUT_OF_MEMORY, "could not set up libcurl");
	libcurl.multi_setopt(driver->multi, CURLMOPT_MAX_HOST_CONNECTIONS, CONNECTIONS_PER_HOST);
	libcurl.multi_setopt(driver->multi, CURLMOPT_MAXCONNECTS, KEPT_CONNECTIONS);
	pthread_mutex_init(&driver->lock, NULL);
	TAILQ_INIT(&driver->due);
	TAILQ_INIT(&driver->abandoned);
	status = pool_start_thread(&thread, drive, driver);
	if (status != 0)
		return error_set(err, ERROR_OUT_OF_MEMORY, "could not start a thread: %s",
						 strerror(status));
	pthread_setname_np(thread, "drill-s3");
	pthread_detach(thread);
	return true;
}

/* Each in turn.  They start when first needed, and last as long as the worker. */
static Driver *
choose_driver(Error *err)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static Driver drivers[MOST_DRIVERS];
	static int started;
	static int next;
	int wanted = MIN(pool_threads() / THREADS_PER_DRIVER, MOST_DRIVERS);
	Driver *driver = NULL;

	pthread_mutex_lock(&lock);
	next = next < wanted ? next : 0;
	if (next == started && (started > 0 || libcurl_load(err)))
		started += start_driver(&drivers[next], err);
	if (next < started)
		driver = &drivers[next++];
	pthread_mutex_unlock(&lock);
	return driver;
}

static void
abandon(void *argument)
{
	Transfer *transfer = argument;
	Driver *driver = transfer->driver;

	pthread_mutex_lock(&driver->lock);
	transfer->waker = (Waker){0};
	if (transfer->state == TRANSFER_DUE)
		TAILQ_REMOVE(&driver->due, transfer, link);
	else if (transfer->state == TRANSFER_RUNNING)
	{
		transfer->state = TRANSFER_ABANDONED;
		TAILQ_INSERT_TAIL(&driver->abandoned, transfer, link);
		libcurl.multi_wakeup(driver->multi);
		while (transfer->state != TRANSFER_DONE)
			pthread_cond_wait(&transfer->ended, &driver->lock);
	}
	pthread_mutex_unlock(&driver->lock);
	pthread_cond_destroy(&transfer->ended);
}

bool
transfer_start(const Request *request, Memory *memory, Transfer **out, Error *err)
{
	Transfer *transfer = *out = MEMORY_NEW(memory, Transfer, 1);
	Driver *driver;

	TRY(attempt_init(&transfer->attempt, request, memory, err));
	TRY(driver = transfer->driver = choose_driver(err));
	pthread_cond_init(&transfer->ended, NULL);
	memory_on_destroy(memory, abandon, transfer);

	pthread_mutex_lock(&driver->lock);
	TAILQ_INSERT_TAIL(&driver->due, transfer, link);
	pthread_mutex_unlock(&driver->lock);
	libcurl.multi_wakeup(driver->multi);
	return true;
}

void
transfer_notify(Transfer *transfer, Waker waker)
{
	pthread_mutex_lock(&transfer->driver->lock);
	transfer->waker = waker;
	pthread_mutex_unlock(&transfer->driver->lock);
}

bool
transfer_is_done(const Transfer *transfer)
{
	return transfer->state == TRANSFER_DONE;
}

bool
transfer_await(Transfer *transfer, const Response **out, Error *err)
{
	bool is_wanted = true;

	*out = &transfer->attempt.response;
	if (transfer_is_done(transfer))
		return true;
	pool_step_aside();
	pthread_mutex_lock(&transfer->driver->lock);
	while (!transfer_is_done(transfer) && (is_wanted = cancel_check(err)))
	{
		uint64_t until = clock_nanoseconds() + CANCEL_POLL;
		struct timespec time = {(time_t) (until / 1000000000), (long) (until % 1000000000)};

		pthread_cond_clockwait(&transfer->ended, &transfer->driver->lock, CLOCK_MONOTONIC, &time);
	}
	pthread_mutex_unlock(&transfer->driver->lock);
	pool_step_back();
	return is_wanted;
}

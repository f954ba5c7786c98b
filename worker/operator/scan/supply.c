/*
 * supply.c
 *		Claims morsels ahead of the lanes, and fetches their bytes.
 *
 * The number claimed ahead starts small, since a LIMIT may want no more, and
 * grows while lanes have to wait, until their bytes would last through a round
 * trip.  Memory bounds how many of them are fetched.
 *
 * The first is claimed as the fragment starts, so that its scans list and open
 * together, and not each when its phase comes.
 */
#include "operator/scan/supply.h"

#include <pthread.h>
#include <sys/queue.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/pool.h"
#include "operator/fragment.h"

/* So many files are opened at once. */
#define CLAIMERS 16

#define FIRST_AHEAD_PER_LANE 4
#define MOST_AHEAD 64

/* Fetched bytes take at most this share of the query's memory, and this much for each lane. */
#define ROOM_SHARE 8
#define MOST_ROOM_PER_LANE ((size_t) 64 << 20)

/* About the fastest that a lane reads. */
#define LANE_BYTES_PER_NANOSECOND 1

/* The round trip's estimate may rise by this share with each parcel, in case one was lucky. */
#define ROUND_TRIP_DRIFT 32

/* A claim and its bytes. */
typedef struct Parcel
{
	Claim claim;
	Memory *memory;
	Fetch *fetch; /* null until there is room */
	size_t bytes;
	uint64_t asked_at;
	bool was_awaited;
	STAILQ_ENTRY(Parcel) link;
} Parcel;

typedef struct Claimer
{
	Task task;
	Supply *supply;
	bool is_active;
} Claimer;

struct Supply
{
	Operator *scan;
	MorselQueue *queue;
	ClaimForesight foresee;
	size_t room;
	Parcel **in_lanes;
	StoreTraffic traffic;
	atomic_bool is_stopped;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t claimer_ended;
	Claimer claimers[CLAIMERS];
	size_t active_claimers;
	STAILQ_HEAD(, Parcel) ahead;
	size_t ahead_count;
	size_t wanted_ahead;
	uint64_t round_trip;  /* the least that an awaited parcel took; 0 before the first */
	size_t fetched_bytes; /* of the parcels ahead and in lanes */
	Buffer ranges;
	uint64_t asks; /* by lanes, which is how a claimer learns of a wake */
	bool has_starved;
	bool is_exhausted;
	bool has_failed;
	Error error;
};

static void
wake_lanes(void *fragment)
{
	fragment_wake(fragment);
}

static void
fail(Supply *supply, const Error *err)
{
	if (!supply->has_failed)
		supply->error = *err;
	supply->has_failed = true;
}

/* Of a morsel that is too large only the start of each range is fetched, and reads go on from there. */
static bool
fetch_parcel(Supply *supply, Parcel *parcel, Error *err)
{
	const File *file = parcel->claim.file->source->file;
	size_t most = supply->room / (supply->scan->lanes + 1);
	ByteRange *ranges;
	size_t count;

	supply->ranges.size = 0;
	TRY(supply->foresee(supply->scan, &parcel->claim, &supply->ranges, err));
	ranges = (ByteRange *) supply->ranges.data;
	count = supply->ranges.size / sizeof *ranges;
	parcel->bytes = file_plan_ranges(file, ranges, &count, most);
	parcel->asked_at = clock_nanoseconds();
	parcel->fetch = file_fetch(file, ranges, count, (Waker){wake_lanes, supply->scan->fragment},
							   parcel->memory);
	supply->fetched_bytes += parcel->bytes;
	return true;
}

/* Returns whether the first parcel was among those that it started. */
static bool
start_fetches(Supply *supply)
{
	Parcel *first = STAILQ_FIRST(&supply->ahead);
	bool was_waiting = first && !first->fetch;
	Error err;

	/* All head starts together take one scan's room. */
	if (first && supply->asks == 0 && first->claim.morsel->size > supply->room / MOST_HEAD_STARTS)
		return false;
	for (Parcel *parcel = first; parcel && !supply->has_failed; parcel = STAILQ_NEXT(parcel, link))
	{
		if (parcel != first && supply->fetched_bytes >= supply->room)
			break;
		if (!parcel->fetch && !fetch_parcel(supply, parcel, &err))
			fail(supply, &err);
	}
	return was_waiting;
}

static void
add_parcel(Supply *supply, Claim claim)
{
	Memory *memory = memory_create(supply->scan->memory, "fetch", MEMORY_UNLIMITED);
	Parcel *parcel = MEMORY_NEW(memory, Parcel, 1);

	*parcel = (Parcel){.claim = claim, .memory = memory};
	STAILQ_INSERT_TAIL(&supply->ahead, parcel, link);
	supply->ahead_count++;
}

static bool
wants_claims(const Supply *supply, size_t under_way)
{
	size_t count = supply->ahead_count + under_way;

	if (supply->is_stopped || supply->has_failed || supply->is_exhausted)
		return false;
	if (supply->asks == 0)
		return count == 0 && queue_next_is_certain(supply->queue);
	return count < supply->wanted_ahead;
}

/* Called with the lock held, which it lets go of meanwhile.  False if the queue says to wait. */
static bool
claim_one(Supply *supply, bool *has_news)
{
	uint64_t asks = supply->asks;
	Claim claim = {0};
	Progress progress;
	Error err;

	pthread_mutex_unlock(&supply->lock);
	if (*has_news)
		fragment_wake(supply->scan->fragment);
	progress = queue_next(supply->queue, &claim, &err);
	pthread_mutex_lock(&supply->lock);

	if (progress == PROGRESS_FAILED)
		fail(supply, &err);
	else if (claim.file)
		add_parcel(supply, claim);
	supply->is_exhausted |= progress == PROGRESS_DONE;
	*has_news = !supply->is_stopped && start_fetches(supply);
	return progress != PROGRESS_WAIT || supply->asks != asks;
}

/* Its last wake comes under the lock, after which the supply may be gone. */
static void
run_claimer(Task *task)
{
	Claimer *claimer = (Claimer *) task;
	Supply *supply = claimer->supply;
	bool has_news = false;

	cancel_flag = &supply->is_stopped;
	pthread_mutex_lock(&supply->lock);
	while (wants_claims(supply, supply->active_claimers - 1) && claim_one(supply, &has_news))
		continue;
	cancel_flag = NULL;
	claimer->is_active = false;
	supply->active_claimers--;
	if (has_news || supply->has_failed || (supply->is_exhausted && supply->active_claimers == 0))
		fragment_wake(supply->scan->fragment);
	pthread_cond_signal(&supply->claimer_ended);
	pthread_mutex_unlock(&supply->lock);
}

/* They are urgent since they take little time, and the network is idle until they have run. */
static void
start_claimers(Supply *supply)
{
	for (int i = 0; i < CLAIMERS && wants_claims(supply, supply->active_claimers); i++)
	{
		Claimer *claimer = &supply->claimers[i];

		if (claimer->is_active)
			continue;
		*claimer = (Claimer){{.run = run_claimer, .is_urgent = true}, supply, true};
		supply->active_claimers++;
		pool_submit(&claimer->task);
	}
}

static void
take_head_start(void *argument)
{
	Supply *supply = argument;

	pthread_mutex_lock(&supply->lock);
	start_claimers(supply);
	pthread_mutex_unlock(&supply->lock);
}

/* Only the quickest tell how far the store is: the others have queued behind one another. */
static void
note_round_trip(Supply *supply, const Parcel *parcel)
{
	uint64_t taken = clock_nanoseconds() - parcel->asked_at;
	uint64_t most = supply->round_trip + supply->round_trip / ROUND_TRIP_DRIFT;

	supply->round_trip = most > 0 ? MIN(taken, most) : taken;
}

/* If not, the store or the link is at its limit, and more requests would only crowd each other. */
static bool
would_gain_from_more(const Supply *supply)
{
	return supply->round_trip == 0 || supply->fetched_bytes < supply->round_trip *
																  LANE_BYTES_PER_NANOSECOND *
																  supply->scan->lanes;
}

/* One slow response must not keep lanes from the parcels behind it. */
static Parcel *
find_arrived(const Supply *supply)
{
	Parcel *parcel = STAILQ_FIRST(&supply->ahead);

	for (; parcel && parcel->fetch; parcel = STAILQ_NEXT(parcel, link))
		if (parcel->fetch->has_arrived(parcel->fetch))
			return parcel;
	return NULL;
}

static Progress
hand_over(Supply *supply, int lane, Claim *claim, Error *err)
{
	Parcel *first = STAILQ_FIRST(&supply->ahead);
	Parcel *parcel = find_arrived(supply);

	if (supply->has_failed)
	{
		*err = supply->error;
		return PROGRESS_FAILED;
	}
	if (!first && supply->is_exhausted && supply->active_claimers == 0)
		return PROGRESS_DONE;
	if (!parcel)
	{
		if (first)
			first->was_awaited = true;
		supply->has_starved = true;
		return PROGRESS_WAIT;
	}
	STAILQ_REMOVE(&supply->ahead, parcel, Parcel, link);
	supply->ahead_count--;
	if (parcel->was_awaited)
		note_round_trip(supply, parcel);
	if (supply->has_starved && supply->wanted_ahead < MOST_AHEAD && would_gain_from_more(supply))
		supply->wanted_ahead = MIN(2 * supply->wanted_ahead, MOST_AHEAD);
	supply->has_starved = false;
	supply->in_lanes[lane] = parcel;
	*claim = parcel->claim;
	return PROGRESS_MORE;
}

/* Returns its bytes.  They go first, since the file may close with the claim. */
static size_t
give_back(Supply *supply, int lane, Claim *claim)
{
	Parcel *parcel = supply->in_lanes[lane];
	size_t bytes;

	if (!parcel)
		return 0;
	bytes = parcel->bytes;
	supply->in_lanes[lane] = NULL;
	memory_destroy(parcel->memory);
	queue_release(supply->queue, claim);
	*claim = (Claim){0};
	return bytes;
}

Progress
supply_next(Supply *supply, int lane, Claim *claim, Error *err)
{
	size_t freed = give_back(supply, lane, claim);
	Progress progress;
	bool has_news;

	pthread_mutex_lock(&supply->lock);
	supply->asks++;
	supply->fetched_bytes -= freed;
	start_fetches(supply);
	progress = hand_over(supply, lane, claim, err);
	has_news = start_fetches(supply);
	start_claimers(supply);
	pthread_mutex_unlock(&supply->lock);
	if (has_news)
		fragment_wake(supply->scan->fragment);
	return progress;
}

static void
stop_claimers(Supply *supply)
{
	bool must_wait;

	supply->is_stopped = true;
	pthread_mutex_lock(&supply->lock);
	must_wait = supply->active_claimers > 0;
	if (must_wait)
		pool_step_aside();
	while (supply->active_claimers > 0)
		pthread_cond_wait(&supply->claimer_ended, &supply->lock);
	pthread_mutex_unlock(&supply->lock);
	if (must_wait)
		pool_step_back();
}

/* It runs before the accounts of the files are destroyed, as their fetches need. */
static void
close_supply(void *argument)
{
	Supply *supply = argument;

	stop_claimers(supply);
	for (Parcel *parcel = STAILQ_FIRST(&supply->ahead), *next; parcel; parcel = next)
	{
		next = STAILQ_NEXT(parcel, link);
		memory_destroy(parcel->memory);
	}
	for (int lane = 0; lane < supply->scan->lanes; lane++)
		if (supply->in_lanes[lane])
			memory_destroy(supply->in_lanes[lane]->memory);

	operator_count(supply->scan, "Requests", supply->traffic.requests);
	operator_count(supply->scan, "Bytes Fetched", supply->traffic.bytes);
	if (supply->traffic.retries > 0)
		operator_count(supply->scan, "Retries", supply->traffic.retries);
}

Supply *
supply_create(Operator *scan, Table *table, MorselQueue *queue, ClaimForesight foresee)
{
	Supply *supply = MEMORY_NEW(scan->memory, Supply, 1);

	*supply = (Supply){
		.scan = scan,
		.queue = queue,
		.foresee = foresee,
		.room =
			MIN(memory_limit(scan->memory) / ROOM_SHARE, MOST_ROOM_PER_LANE * (scan->lanes + 1)),
		.in_lanes = MEMORY_NEW(scan->memory, Parcel *, scan->lanes),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.claimer_ended = PTHREAD_COND_INITIALIZER,
		.wanted_ahead = (size_t) FIRST_AHEAD_PER_LANE * scan->lanes,
		.ranges.memory = scan->memory,
	};
	STAILQ_INIT(&supply->ahead);
	table->rules.traffic = &supply->traffic;
	memory_on_destroy(scan->memory, close_supply, supply);
	fragment_ask_head_start(scan, take_head_start, supply);
	return supply;
}

/*
 * backlog.c
 *		Moves a scan's work from a worker that lags to those that have none left.
 *
 * Work is given from the end, so the same ranges tend to move each time, and a
 * little at a time, since the taker has no cached copy and may be no faster.
 */
#include "operator/exchange/backlog.h"

#include "base/clock.h"
#include "format/format.h"
#include "proto/range_cost.h"

typedef enum PeerState
{
	PEER_MAY_GIVE,
	PEER_ASKED,
	PEER_SPENT
} PeerState;

/* A peer that waits for an answer. */
typedef struct Asker
{
	uint32_t minor;
	struct Asker *next;
} Asker;

typedef struct Grant
{
	const Drill__FileShare *share;
	size_t taken;
	struct Grant *next;
} Grant;

struct Backlog
{
	const SwitchboardSetup *setup;
	const Drill__FragmentHandle *handle;
	const Drill__FileShare *share;
	const Drill__Placement *placement;
	uint64_t dealt_bytes;

	pthread_mutex_t lock; /* guards the rest */
	Operator *scan;		  /* while it lasts */
	Stock *const *stocks;
	bool has_ended;

	/* Those of the share's ranges that are still to be opened here. */
	Drill__FileRange **ranges;
	size_t count;
	uint64_t bytes;

	Grant *grants;
	int opening;
	uint64_t began; /* when it first took a file, or until then, when it was made */
	bool has_begun;
	uint64_t claimed_bytes;

	PeerState *peers;
	Asker *askers;
};

struct Backlogs
{
	Backlog *all;
	size_t count;
};

/* An answer that is being put together. */
typedef struct Offer
{
	uint32_t minor;
	uint64_t quota;
	uint64_t bytes;
	Drill__FileShare share;
	Arena arena;
} Offer;

static bool
backlog_init(Backlog *backlog, const SwitchboardSetup *setup, const Drill__FragmentHandle *handle,
			 const Drill__FileShare *share, Error *err)
{
	if (handle->major >= setup->query->n_placements)
		return error_bad_plan(err, "a fragment with a share has no placement");
	*backlog = (Backlog){.setup = setup,
						 .handle = handle,
						 .share = share,
						 .placement = setup->query->placements[handle->major],
						 .lock = PTHREAD_MUTEX_INITIALIZER,
						 .count = share->n_ranges,
						 .began = clock_nanoseconds(),
						 .peers = MEMORY_NEW(setup->memory, PeerState, share->n_peers)};
	backlog->ranges = MEMORY_NEW(setup->memory, Drill__FileRange *, share->n_ranges);
	for (size_t i = 0; i < share->n_ranges; i++)
		backlog->bytes += range_cost(backlog->ranges[i] = share->ranges[i]);
	backlog->dealt_bytes = backlog->bytes;
	return true;
}

static bool
is_reachable(const Backlog *backlog, uint32_t minor)
{
	const Drill__QuerySetup *query = backlog->setup->query;

	return minor < backlog->placement->n_endpoints &&
		   backlog->placement->endpoints[minor] < query->n_endpoints &&
		   backlog->placement->endpoints[minor] != query->own_endpoint;
}

static bool
check_peers(const Backlog *backlog, Error *err)
{
	for (size_t i = 0; i < backlog->share->n_peers; i++)
		if (!is_reachable(backlog, backlog->share->peers[i]))
			return error_bad_plan(err, "a scan's peer is on no other worker");
	return true;
}

bool
backlogs_create(const SwitchboardSetup *setup, Backlogs **out, Error *err)
{
	const Drill__QuerySetup *query = setup->query;
	Backlogs *backlogs;
	size_t count = 0;

	for (size_t i = 0; i < query->n_fragments; i++)
		count += query->fragments[i]->n_shares;
	*out = NULL;
	if (count == 0)
		return true;

	*out = backlogs = MEMORY_NEW(setup->memory, Backlogs, 1);
	backlogs->all = MEMORY_NEW(setup->memory, Backlog, count);
	for (size_t i = 0; i < query->n_fragments; i++)
		for (size_t j = 0; j < query->fragments[i]->n_shares; j++)
		{
			Backlog *backlog = &backlogs->all[backlogs->count++];

			TRY(backlog_init(backlog, setup, query->fragments[i]->handle,
							 query->fragments[i]->shares[j], err));
			TRY(check_peers(backlog, err));
		}
	return true;
}

Backlog *
backlogs_find(const Backlogs *all, const Drill__FragmentHandle *handle, uint32_t scan)
{
	for (size_t i = 0; all && i < all->count; i++)
	{
		Backlog *backlog = &all->all[i];

		if (backlog->handle->major == handle->major && backlog->handle->minor == handle->minor &&
			backlog->share->operator_id == scan)
			return backlog;
	}
	return NULL;
}

static void
send_to_peer(const Backlog *backlog, uint32_t minor, Drill__MessageKind kind, Loan body)
{
	const SwitchboardSetup *setup = backlog->setup;
	Drill__Envelope envelope = envelope_create(kind, setup->query_id);
	Drill__Stream stream = stream_create(backlog->handle, 0);

	stream.has_to_minor = stream.has_scan = true;
	stream.to_minor = minor;
	stream.scan = backlog->share->operator_id;
	envelope.stream = &stream;
	setup->send(backlog->placement->endpoints[minor], &envelope, body, setup->argument);
}

static bool
is_held_by(const Drill__FileRange *range, uint32_t minor)
{
	for (size_t i = 0; i < range->n_holders; i++)
		if (range->holders[i] == minor)
			return true;
	return range->n_holders == 0;
}

/* Never 0, so that each morsel counts as work. */
static uint64_t
morsel_cost(const Morsel *morsel)
{
	return morsel->size + 1;
}

static Stock *
first_stock(const Backlog *backlog)
{
	return backlog->stocks ? *backlog->stocks : NULL;
}

/* What no lane has begun, and how many ranges and morsels that is. */
static uint64_t
remaining_bytes(const Backlog *backlog, size_t *count)
{
	uint64_t bytes = backlog->bytes;

	*count = backlog->count;
	for (const Stock *stock = first_stock(backlog); stock; stock = stock->later)
	{
		for (size_t i = stock->next; i < stock->end; i++)
			bytes += morsel_cost(stock->morsels[i]);
		*count += stock->end - stock->next;
	}
	return bytes;
}

/* With no pace to go by, it expects to need as long as it has waited. */
static bool
lags(const Backlog *backlog, uint64_t remaining)
{
	double milliseconds = (double) (clock_nanoseconds() - backlog->began) / 1e6;

	if (backlog->claimed_bytes > 0)
		milliseconds *= (double) remaining / (double) backlog->claimed_bytes;
	return milliseconds >= backlog->share->threshold;
}

static void
offer_ranges(Backlog *backlog, Offer *offer)
{
	size_t first = backlog->count;
	size_t kept;

	for (; first > 0 && offer->bytes < offer->quota; first--)
		if (is_held_by(backlog->ranges[first - 1], offer->minor))
			offer->bytes += range_cost(backlog->ranges[first - 1]);

	kept = first;
	for (size_t i = first; i < backlog->count; i++)
	{
		if (is_held_by(backlog->ranges[i], offer->minor))
			offer->share.ranges[offer->share.n_ranges++] = backlog->ranges[i];
		else
			backlog->ranges[kept++] = backlog->ranges[i];
	}
	backlog->count = kept;
	backlog->bytes -= offer->bytes;
}

static void
offer_morsels(Stock *stock, Offer *offer)
{
	size_t end = stock->end;

	if (!stock->range || !is_held_by(stock->range, offer->minor))
		return;
	while (stock->end > stock->next && offer->bytes < offer->quota)
		offer->bytes += morsel_cost(stock->morsels[--stock->end]);
	for (size_t i = stock->end; i < end; i++)
	{
		Drill__FileRange *range = ARENA_NEW(&offer->arena, Drill__FileRange, 1);

		*range = *stock->range;
		range->has_morsel = true;
		range->morsel = (uint32_t) (stock->morsels[i] - stock->all);
		offer->share.ranges[offer->share.n_ranges++] = range;
	}
}

static void
send_offer(const Backlog *backlog, Offer *offer)
{
	Loan body = {.size = drill__file_share__get_packed_size(&offer->share)};

	body.bytes = arena_take(&offer->arena, body.size);
	drill__file_share__pack(&offer->share, body.bytes);
	send_to_peer(backlog, offer->minor, DRILL__MESSAGE_KIND__WORK_GRANT, body);
}

/* Returns false if it has nothing yet, but a file that is being opened may bring some. */
static bool
answer(Backlog *backlog, uint32_t minor)
{
	Offer offer = {minor, .share = DRILL__FILE_SHARE__INIT, .arena.memory = backlog->setup->memory};
	size_t most;
	uint64_t remaining = remaining_bytes(backlog, &most);
	bool is_final;

	if (!backlog->has_ended && most > 0 && lags(backlog, remaining))
	{
		offer.quota = remaining / (backlog->share->n_peers + 2) + 1;
		offer.share.ranges = ARENA_NEW(&offer.arena, Drill__FileRange *, most);
		offer_ranges(backlog, &offer);
		for (Stock *stock = first_stock(backlog); stock; stock = stock->later)
			offer_morsels(stock, &offer);
	}
	is_final = offer.share.n_ranges > 0 || backlog->has_ended || backlog->opening == 0;
	if (is_final)
		send_offer(backlog, &offer);
	arena_free(&offer.arena);
	return is_final;
}

static void
answer_askers(Backlog *backlog)
{
	for (Asker **link = &backlog->askers; *link;)
	{
		Asker *asker = *link;

		if (!answer(backlog, asker->minor))
			link = &asker->next;
		else
		{
			*link = asker->next;
			memory_free(asker);
		}
	}
}

static bool
accept_request(Backlog *backlog, uint32_t minor)
{
	Asker *asker;

	TRY(is_reachable(backlog, minor));
	asker = MEMORY_NEW(backlog->setup->memory, Asker, 1);
	*asker = (Asker){minor, backlog->askers};
	backlog->askers = asker;
	answer_askers(backlog);
	return true;
}

static void
keep_for_grant(void *arena, void *block)
{
}

static bool
accept_grant(Backlog *backlog, uint32_t minor, zmq_msg_t *body)
{
	Arena arena = {.memory = backlog->setup->memory};
	ProtobufCAllocator allocator = {arena_take_callback, keep_for_grant, &arena};
	const Drill__FileShare *share;
	size_t peer = 0;

	while (peer < backlog->share->n_peers && backlog->share->peers[peer] != minor)
		peer++;
	TRY(peer < backlog->share->n_peers && backlog->peers[peer] == PEER_ASKED);
	TRY(share = drill__file_share__unpack(&allocator, zmq_msg_size(body), zmq_msg_data(body)));

	backlog->peers[peer] = share->n_ranges > 0 ? PEER_MAY_GIVE : PEER_SPENT;
	if (share->n_ranges == 0)
		arena_free(&arena);
	else
	{
		Grant *grant = ARENA_NEW(&arena, Grant, 1);

		*grant = (Grant){share, 0, backlog->grants};
		backlog->grants = grant;
	}
	if (backlog->scan)
		fragment_wake(backlog->scan->fragment);
	return true;
}

bool
backlogs_deliver(const Backlogs *all, Message *message, Error *err)
{
	const Drill__Stream *stream = message->envelope->stream;
	Drill__FragmentHandle own = {.major = stream->sender->major, .minor = stream->to_minor};
	Backlog *backlog = backlogs_find(all, &own, stream->scan);
	bool understood = false;

	if (backlog)
	{
		pthread_mutex_lock(&backlog->lock);
		if (message->envelope->kind == DRILL__MESSAGE_KIND__WORK_REQUEST)
			understood = accept_request(backlog, stream->sender->minor);
		else if (message->envelope->kind == DRILL__MESSAGE_KIND__WORK_GRANT)
			understood = accept_grant(backlog, stream->sender->minor, &message->body);
		pthread_mutex_unlock(&backlog->lock);
	}
	return understood ||
		   error_set(err, ERROR_PROTOCOL, "received an unexpected message about a scan's work");
}

static void
detach(void *argument)
{
	Backlog *backlog = argument;

	pthread_mutex_lock(&backlog->lock);
	backlog->scan = NULL;
	backlog->stocks = NULL;
	backlog->has_ended = true;
	answer_askers(backlog);
	pthread_mutex_unlock(&backlog->lock);
}

pthread_mutex_t *
backlog_attach(Backlog *backlog, Operator *scan, Stock *const *stocks)
{
	pthread_mutex_lock(&backlog->lock);
	backlog->scan = scan;
	backlog->stocks = stocks;
	pthread_mutex_unlock(&backlog->lock);
	memory_on_destroy(scan->memory, detach, backlog);
	return &backlog->lock;
}

int64_t
backlog_newest(const Backlog *backlog)
{
	return backlog->share->newest;
}

bool
backlog_is_empty(const Backlog *backlog)
{
	return backlog->count == 0 && !backlog->grants;
}

/* How many of the ranges at one end are of the same file, and of the same kind. */
static size_t
run_length(Drill__FileRange *const *ranges, size_t count, bool from_end)
{
	const Drill__FileRange *first = ranges[from_end ? count - 1 : 0];
	size_t length = 1;

	for (; length < count; length++)
	{
		const Drill__FileRange *range = ranges[from_end ? count - 1 - length : length];

		if (range->has_morsel != first->has_morsel || strcmp(range->name, first->name) != 0)
			break;
	}
	return length;
}

static FileRun
take_granted(Backlog *backlog)
{
	Grant *grant = backlog->grants;
	FileRun run = {grant->share->ranges + grant->taken, .has_moved = true};

	run.count = run_length(run.ranges, grant->share->n_ranges - grant->taken, false);
	grant->taken += run.count;
	if (grant->taken == grant->share->n_ranges)
		backlog->grants = grant->next;
	return run;
}

static FileRun
take_dealt(Backlog *backlog, bool from_end)
{
	FileRun run = {.count = run_length(backlog->ranges, backlog->count, from_end)};
	uint64_t bytes = 0;

	backlog->count -= run.count;
	run.ranges = backlog->ranges + (from_end ? backlog->count : 0);
	backlog->ranges += from_end ? 0 : run.count;
	for (size_t i = 0; i < run.count; i++)
		bytes += range_cost(run.ranges[i]);
	backlog->bytes -= bytes;
	run.share = (double) bytes / (double) MAX(backlog->dealt_bytes, 1);
	return run;
}

FileRun
backlog_take(Backlog *backlog, bool from_end)
{
	if (!backlog->has_begun)
		backlog->began = clock_nanoseconds();
	backlog->has_begun = true;
	backlog->opening++;
	return backlog->count > 0 ? take_dealt(backlog, from_end) : take_granted(backlog);
}

void
backlog_opened(Backlog *backlog)
{
	backlog->opening--;
	answer_askers(backlog);
}

void
backlog_note_claim(Backlog *backlog, uint64_t bytes)
{
	backlog->claimed_bytes += bytes + 1;
}

bool
backlog_ask(Backlog *backlog)
{
	bool is_due = false;

	/* One that lost all its work before it could begin is the last that should have more. */
	if (backlog->dealt_bytes > 0 && !backlog->has_begun)
		return false;
	for (size_t i = 0; i < backlog->share->n_peers; i++)
	{
		if (backlog->peers[i] == PEER_MAY_GIVE)
		{
			backlog->peers[i] = PEER_ASKED;
			send_to_peer(backlog, backlog->share->peers[i], DRILL__MESSAGE_KIND__WORK_REQUEST,
						 (Loan){0});
		}
		is_due |= backlog->peers[i] == PEER_ASKED;
	}
	return is_due;
}

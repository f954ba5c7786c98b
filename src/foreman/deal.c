/*
 * deal.c
 *		Deals a scan's ranges by rendezvous hashing with bounded loads.
 *
 * A range goes to its favourite among the minor fragments that can read it,
 * unless that one is full.  Its favourite depends only on its path and offset
 * and on the workers' identities, so it finds its cached copy again under
 * another filter, beside new files, and after workers have come or gone.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "foreman/deal.h"
#include "foreman/rendezvous.h"
#include "proto/range_cost.h"
#include "settings.h"

/* More ranges balance better, but have more workers open each file. */
#define RANGES_PER_MINOR 16
#define LEAST_RANGES 256
#define LEAST_RANGE_BYTES 4096

/* A minor fragment is full at so much of the mean. */
#define MOST_LOAD (1 + 1.0 / 32)

/* Ranges of at least this share of the mean go first, or they would land on top of full loads. */
#define LARGE_SHARE 0.25

/* Keys fall into so many slots, so that scoring all minor fragments is done once for each. */
#define SLOTS 16384

/* A range whose favourite is full tries the favourites of so many other slots. */
#define MOST_PROBES 16

/* How many others a minor fragment asks for work.  Asking all would take the width squared. */
#define MOST_PEERS 8

/* A smaller scan is over before a request for work could be answered. */
#define LEAST_MOVABLE_BYTES (1 << 20)

/* How often overfull holders may pass ranges on. */
#define MOST_SWEEPS 4

#define UNDEALT (-1)

typedef struct Dealer
{
	const Survey *survey;
	const MajorFragment *fragment;
	int width;

	/* By minor fragment. */
	uint64 *identities;
	uint64 *loads;
	int *siblings; /* the next on the same worker, or -1 */

	int *first_minors; /* by position in the cluster */
	int16 *favourites; /* by slot; one more than the minor fragment, or 0 until it is needed */
	uint64 total;
	uint64 most_load;

	/* By range. */
	uint64 *keys;
	int16 *owners;
} Dealer;

/* A power of two, so that it stays the same while a table grows. */
uint64
deal_range_bytes(double table_bytes, int width)
{
	double wanted = table_bytes / Max(LEAST_RANGES, RANGES_PER_MINOR * width);
	uint64 bytes = LEAST_RANGE_BYTES;

	while ((double) bytes < wanted && bytes < PG_INT64_MAX / 2)
		bytes *= 2;
	return bytes;
}

static void
seat_minors(Dealer *dealer, const Cluster *cluster)
{
	int worker_count = list_length(cluster->workers);

	dealer->identities = palloc(dealer->width * sizeof(uint64));
	dealer->loads = palloc0(dealer->width * sizeof(uint64));
	dealer->siblings = palloc(dealer->width * sizeof(int));
	dealer->first_minors =
		memset(palloc(worker_count * sizeof(int)), -1, worker_count * sizeof(int));
	for (int minor = 0; minor < dealer->width; minor++)
	{
		int worker = dealer->fragment->workers[minor];
		int sibling = dealer->siblings[minor] = dealer->first_minors[worker];
		const WorkerAddress *address = list_nth(cluster->workers, worker);

		dealer->identities[minor] =
			sibling < 0 ? address->identity : rendezvous_score(dealer->identities[sibling], 1);
		dealer->first_minors[worker] = minor;
	}
}

/* From positions in the cluster to the minor fragments that run there. */
static void
hold_by_minors(const Dealer *dealer, Drill__FileRange *range)
{
	const uint32 *workers = range->holders;
	size_t count = range->n_holders;
	size_t room = 0;

	for (size_t i = 0; i < count; i++)
		for (int minor = dealer->first_minors[workers[i]]; minor >= 0;
			 minor = dealer->siblings[minor])
			room++;
	range->holders = palloc(room * sizeof(uint32));
	range->n_holders = 0;
	for (size_t i = 0; i < count; i++)
		for (int minor = dealer->first_minors[workers[i]]; minor >= 0;
			 minor = dealer->siblings[minor])
			range->holders[range->n_holders++] = minor;
	if (range->n_holders == 0)
		elog(ERROR, "no fragment runs on a worker that holds a file");
}

static void
weigh_ranges(Dealer *dealer)
{
	const Survey *survey = dealer->survey;
	uint64 table_key = rendezvous_key(survey->scan->path, 0);
	uint64 file_key = 0;

	dealer->keys = palloc_extended(survey->count * sizeof(uint64), MCXT_ALLOC_HUGE);
	dealer->owners = palloc_extended(survey->count * sizeof(int16), MCXT_ALLOC_HUGE);
	for (size_t i = 0; i < survey->count; i++)
	{
		Drill__FileRange *range = &survey->ranges[i];

		if (range->start == 0)
			file_key = rendezvous_key(range->name, table_key);
		if (range->n_holders > 0)
			hold_by_minors(dealer, range);
		dealer->keys[i] = rendezvous_score(file_key, range->start);
		dealer->owners[i] = UNDEALT;
		dealer->total += range_cost(range);
	}
	dealer->most_load = (uint64) ((double) dealer->total / dealer->width * MOST_LOAD);
}

static bool
has_room(const Dealer *dealer, int minor, uint64 cost)
{
	return dealer->loads[minor] == 0 || dealer->loads[minor] + cost <= dealer->most_load;
}

static int
slot_favourite(Dealer *dealer, uint64 key)
{
	int slot = (int) (key % SLOTS);
	uint64 slot_key = rendezvous_score(slot, SLOTS);
	uint64 best = 0;
	int winner = 0;

	if (dealer->favourites[slot] > 0)
		return dealer->favourites[slot] - 1;
	for (int minor = 0; minor < dealer->width; minor++)
	{
		uint64 score = rendezvous_score(slot_key, dealer->identities[minor]);

		if (score > best)
		{
			best = score;
			winner = minor;
		}
	}
	dealer->favourites[slot] = (int16) (winner + 1);
	return winner;
}

/* Among those that can read the range: the best that has room for so much, else the least loaded. */
static int
best_with_room(const Dealer *dealer, size_t position, uint64 cost)
{
	const Drill__FileRange *range = &dealer->survey->ranges[position];
	size_t count = range->n_holders > 0 ? range->n_holders : (size_t) dealer->width;
	uint64 best_load = PG_UINT64_MAX;
	uint64 best_score = 0;
	int winner = 0;

	for (size_t i = 0; i < count; i++)
	{
		int minor = (int) (range->n_holders > 0 ? range->holders[i] : i);
		uint64 load = cost == 0 || has_room(dealer, minor, cost) ? 0 : dealer->loads[minor];
		uint64 score = rendezvous_score(dealer->keys[position], dealer->identities[minor]);

		if (load < best_load || (load == best_load && score > best_score))
		{
			best_load = load;
			best_score = score;
			winner = minor;
		}
	}
	return winner;
}

static int
first_choice(Dealer *dealer, size_t position)
{
	if (dealer->survey->ranges[position].n_holders > 0)
		return best_with_room(dealer, position, 0);
	return slot_favourite(dealer, dealer->keys[position]);
}

static int
second_choice(Dealer *dealer, size_t position)
{
	const Drill__FileRange *range = &dealer->survey->ranges[position];

	for (int probe = 1; probe <= MOST_PROBES && range->n_holders == 0; probe++)
	{
		int minor = slot_favourite(dealer, rendezvous_score(dealer->keys[position], probe));

		if (has_room(dealer, minor, range_cost(range)))
			return minor;
	}
	return best_with_room(dealer, position, range_cost(range));
}

static void
assign(Dealer *dealer, size_t position, int minor)
{
	dealer->owners[position] = (int16) minor;
	dealer->loads[minor] += range_cost(&dealer->survey->ranges[position]);
}

/* Deals the ranges that cost at least so much.  All try their favourites before any tries others. */
static void
deal_round(Dealer *dealer, uint64 least_cost)
{
	const Survey *survey = dealer->survey;

	for (size_t i = 0; i < survey->count; i++)
	{
		uint64 cost = range_cost(&survey->ranges[i]);
		int minor;

		if (dealer->owners[i] != UNDEALT || cost < least_cost)
			continue;
		minor = first_choice(dealer, i);
		if (has_room(dealer, minor, cost))
			assign(dealer, i, minor);
	}
	for (size_t i = 0; i < survey->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (dealer->owners[i] == UNDEALT && range_cost(&survey->ranges[i]) >= least_cost)
			assign(dealer, i, second_choice(dealer, i));
	}
}

/* With few holders, all of a late range's may be full.  Returns whether any range changed hands. */
static bool
relieve_holders(Dealer *dealer)
{
	bool has_changed = false;

	for (size_t i = 0; i < dealer->survey->count; i++)
	{
		int owner = dealer->owners[i];
		uint64 cost;
		int other;

		if (dealer->loads[owner] <= dealer->most_load)
			continue;
		cost = range_cost(&dealer->survey->ranges[i]);
		other = best_with_room(dealer, i, cost);
		if (dealer->loads[other] + cost >= dealer->loads[owner])
			continue;
		dealer->loads[owner] -= cost;
		assign(dealer, i, other);
		has_changed = true;
	}
	return has_changed;
}

static Drill__FileShare *
gather_shares(const Dealer *dealer)
{
	const Survey *survey = dealer->survey;
	Drill__FileShare *shares = palloc(dealer->width * sizeof *shares);
	Drill__FileRange **next =
		palloc_extended(survey->count * sizeof(Drill__FileRange *), MCXT_ALLOC_HUGE);

	for (int minor = 0; minor < dealer->width; minor++)
	{
		drill__file_share__init(&shares[minor]);
		shares[minor].newest = survey->newest[dealer->fragment->workers[minor]];
	}
	for (size_t i = 0; i < survey->count; i++)
		shares[dealer->owners[i]].n_ranges++;
	for (Drill__FileShare *share = shares; share < shares + dealer->width; share++)
	{
		share->ranges = next;
		next += share->n_ranges;
		share->n_ranges = 0;
	}
	for (size_t i = 0; i < survey->count; i++)
	{
		Drill__FileShare *share = &shares[dealer->owners[i]];

		survey->ranges[i].has_sample = false;
		share->ranges[share->n_ranges++] = &survey->ranges[i];
	}
	return shares;
}

/* Minor fragments of one worker share its threads, so moving work between them gains nothing. */
static void
add_peer(const Dealer *dealer, Drill__FileShare *shares, int taker, int giver)
{
	Drill__FileShare *share = &shares[taker];

	if (share->n_peers == MOST_PEERS || shares[giver].n_ranges == 0 ||
		dealer->fragment->workers[taker] == dealer->fragment->workers[giver])
		return;
	for (size_t i = 0; i < share->n_peers; i++)
		if (share->peers[i] == (uint32) giver)
			return;
	share->peers[share->n_peers++] = giver;
}

/* Where all can read all, each helps its neighbours.  Otherwise, those whose files it holds. */
static void
choose_peers(const Dealer *dealer, Drill__FileShare *shares)
{
	const Survey *survey = dealer->survey;

	for (int minor = 0; minor < dealer->width; minor++)
	{
		shares[minor].has_threshold = true;
		shares[minor].threshold = drill_settings.rebalance_threshold;
		shares[minor].peers = palloc(MOST_PEERS * sizeof(uint32));
		for (int step = 1; step < dealer->width && shares[minor].n_peers < MOST_PEERS &&
						   !placement_is_local(survey->placement);
			 step++)
			add_peer(dealer, shares, minor, (minor + step) % dealer->width);
	}
	for (size_t i = 0; i < survey->count; i++)
		for (size_t j = 0; j < survey->ranges[i].n_holders; j++)
			add_peer(dealer, shares, (int) survey->ranges[i].holders[j], dealer->owners[i]);
}

Drill__FileShare *
deal_survey(const Survey *survey, const Cluster *cluster, const MajorFragment *fragment)
{
	Dealer dealer = {.survey = survey,
					 .fragment = fragment,
					 .width = fragment->width,
					 .favourites = palloc0(SLOTS * sizeof(int16))};
	int threshold = drill_settings.rebalance_threshold;
	Drill__FileShare *shares;

	seat_minors(&dealer, cluster);
	weigh_ranges(&dealer);
	for (size_t i = 0; i < survey->count; i++)
		if (survey->ranges[i].n_holders == 1)
			assign(&dealer, i, (int) survey->ranges[i].holders[0]);
	deal_round(&dealer, (uint64) ((double) dealer.total / dealer.width * LARGE_SHARE));
	deal_round(&dealer, 0);
	for (int sweep = 0; sweep < MOST_SWEEPS && placement_is_local(survey->placement); sweep++)
		if (!relieve_holders(&dealer))
			break;

	shares = gather_shares(&dealer);
	if (threshold == 0 || (threshold > 0 && dealer.total >= LEAST_MOVABLE_BYTES))
		choose_peers(&dealer, shares);
	return shares;
}

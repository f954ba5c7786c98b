/*
 * buckets.c
 *		Keeps each lane's rows in a partitioned store, or hands them to a dealer.
 */
#include "operator/window/buckets.h"

#include <pthread.h>

#include "operator/fragment.h"
#include "operator/store/lane_budget.h"
#include "vector/hash.h"

/* The stores' partition 0 has the rows that are not dealt, and the buckets follow. */
#define BUCKET_BITS 8
#define BUCKETS (1 << BUCKET_BITS)
#define MOST_UNDEALT_ROWS (8 * BATCH_ROWS)

typedef struct BucketLane
{
	Arena scratch;
	LaneNeed need;
	RowDealer *dealer; /* once the lane spills */
	BucketReader reader;
	bool is_reading;
} LANE_ALIGNED BucketLane;

struct Buckets
{
	const Operator *owner;
	RowOrder order;
	size_t key_count; /* that rows are dealt by */
	RowStore *stores;
	BucketLane *lanes;
	atomic_bool dealing;
	atomic_size_t need;
	atomic_uint next;

	pthread_mutex_t lock; /* guards the making of these */
	atomic_uint spilled_count;
	SpilledPart *spilled[DEALER_MOST_PARTS];
};

Buckets *
buckets_create(const Operator *owner, RowOrder order)
{
	Buckets *buckets = MEMORY_NEW(owner->memory, Buckets, 1);

	*buckets = (Buckets){.owner = owner,
						 .order = order,
						 .stores = MEMORY_NEW(owner->memory, RowStore, owner->lanes),
						 .lanes = MEMORY_NEW(owner->memory, BucketLane, owner->lanes),
						 .lock = PTHREAD_MUTEX_INITIALIZER};
	for (size_t i = 0; i < order.key_count; i++)
		buckets->key_count += order.keys[i].groups_only;
	for (int i = 0; i < owner->lanes; i++)
	{
		row_store_init(&buckets->stores[i], order.types, order.width,
					   buckets->key_count > 0 ? BUCKETS + 1 : 1,
					   memory_create(owner->memory, "rows", MEMORY_UNLIMITED));
		buckets->lanes[i] =
			(BucketLane){.scratch.memory = owner->memory, .need.total = &buckets->need};
	}
	return buckets;
}

/* Gives each row one of so many numbers from first on. */
static uint32_t *
choose_buckets(const Buckets *buckets, const Batch *batch, uint32_t first, uint32_t count,
			   Arena *scratch)
{
	Vector *keys = ARENA_NEW(scratch, Vector, buckets->key_count);
	uint64_t *hashes = ARENA_NEW(scratch, uint64_t, batch->rows);
	uint32_t *numbers = ARENA_NEW(scratch, uint32_t, batch->rows);

	if (buckets->key_count == 0)
		return memset(numbers, 0, batch->rows * sizeof *numbers);
	for (size_t i = 0; i < buckets->key_count; i++)
	{
		uint32_t column = buckets->order.keys[i].column;

		keys[i] = vector_as_key(&batch->columns[column], buckets->order.types[column], batch->rows,
								scratch);
	}
	hash_keys(keys, buckets->key_count, batch->rows, hashes);
	for (uint32_t row = 0, rows = batch->rows; row < rows; row++)
		numbers[row] = first + (uint32_t) ((hashes[row] >> 32) * count >> 32);
	return numbers;
}

static bool
deal_rows(Buckets *buckets, int number, const Batch *batch, Error *err)
{
	BucketLane *lane = &buckets->lanes[number];
	Arena *scratch = &lane->scratch;

	if (lane->dealer)
		return row_dealer_add(lane->dealer, batch,
							  choose_buckets(buckets, batch, 0, buckets->spilled_count, scratch),
							  err);
	return row_store_scatter(&buckets->stores[number], batch->columns,
							 choose_buckets(buckets, batch, 1, BUCKETS, scratch), batch->rows,
							 scratch, err);
}

static bool
deal_kept_rows(Buckets *buckets, int number, const Vector *columns, uint32_t rows, Error *err)
{
	Arena *scratch = &buckets->lanes[number].scratch;

	for (uint32_t first = 0; first < rows; first += BATCH_ROWS)
	{
		Batch batch;

		TRY(fragment_check(buckets->owner->fragment, err));
		arena_reset(scratch);
		batch =
			row_slice(columns, buckets->order.width, first, MIN(rows - first, BATCH_ROWS), scratch);
		TRY(deal_rows(buckets, number, &batch, err));
	}
	return true;
}

static void
create_spilled_buckets(Buckets *buckets)
{
	uint32_t count = buckets->key_count > 0 ? row_dealer_most_parts(buckets->owner) : 1;

	pthread_mutex_lock(&buckets->lock);
	if (buckets->spilled_count == 0)
	{
		for (uint32_t i = 0; i < count; i++)
			buckets->spilled[i] = spilled_part_create(buckets->owner->memory);
		buckets->spilled_count = count;
	}
	pthread_mutex_unlock(&buckets->lock);
}

static bool
begin_spilling(Buckets *buckets, int number, Error *err)
{
	RowStore *store = &buckets->stores[number];

	create_spilled_buckets(buckets);
	buckets->lanes[number].dealer =
		row_dealer_create(buckets->owner, buckets->order.types, buckets->order.width,
						  buckets->spilled, buckets->spilled_count);
	for (uint32_t i = 0; store->partitions && i < store->partition_count; i++)
		for (const RowChunk *chunk = store->partitions[i].first; chunk; chunk = chunk->next)
			TRY(deal_kept_rows(buckets, number, chunk->columns, chunk->rows, err));
	row_store_clear(store);
	lane_need_set(&buckets->lanes[number].need, buckets->owner, 0);
	return true;
}

/* What it takes to sort the store's share of the largest bucket, while other lanes sort usual ones. */
static size_t
bytes_to_sort(const Buckets *buckets, const RowStore *store)
{
	size_t largest = 0;
	size_t others = store->rows * buckets->owner->lanes / BUCKETS;

	for (uint32_t i = 0; i < store->partition_count; i++)
		largest = MAX(largest, store->partitions[i].rows);
	return MIN(largest + others, store->rows) * row_sort_bytes_per_row(buckets->order);
}

bool
buckets_add(Buckets *buckets, int number, const Batch *batch, Error *err)
{
	BucketLane *lane = &buckets->lanes[number];
	RowStore *store = &buckets->stores[number];

	arena_reset(&lane->scratch);
	if (!buckets->dealing && buckets->key_count > 0 && store->rows >= MOST_UNDEALT_ROWS)
		buckets->dealing = true;
	if (buckets->dealing || lane->dealer)
		TRY(deal_rows(buckets, number, batch, err));
	else
		TRY(row_store_append(store, batch->columns, NULL, batch->rows, &lane->scratch, err));

	if (!lane->dealer && (buckets->spilled_count > 0 ||
						  lane_should_spill(&lane->need, buckets->owner, memory_used(store->memory),
											bytes_to_sort(buckets, store))))
		return begin_spilling(buckets, number, err);
	return true;
}

bool
buckets_settle(Buckets *buckets, int number, Error *err)
{
	SCOPED(row_table_free) RowTable table = {0};
	BucketLane *lane = &buckets->lanes[number];

	if (buckets->spilled_count > 0)
	{
		if (!lane->dealer)
			TRY(begin_spilling(buckets, number, err));
		return row_dealer_finish(lane->dealer, err);
	}
	if (!buckets->dealing)
		return true;

	/* These came before the input proved large. */
	TRY(row_table_take(&table, buckets->owner, &buckets->stores[number], 1, 0, err));
	return deal_kept_rows(buckets, number, table.columns, table.rows, err);
}

static Progress
next_run_from_disk(Buckets *buckets, BucketLane *lane, Run *run, Error *err)
{
	const Operator *owner = buckets->owner;
	Progress progress;

	if (!lane->is_reading)
	{
		uint32_t number = buckets->next++;

		bucket_reader_close(&lane->reader);
		if (number >= buckets->spilled_count)
			return PROGRESS_DONE;
		bucket_reader_open(&lane->reader, owner, buckets->order, buckets->spilled[number],
						   lane_budget(owner, buckets->key_count > 0 ? owner->lanes : 1));
	}
	TRY(progress = bucket_reader_step(&lane->reader, run, err));
	lane->is_reading = progress == PROGRESS_MORE;
	return PROGRESS_MORE;
}

Progress
buckets_next_run(Buckets *buckets, int lane, Run *run, Error *err)
{
	const Operator *owner = buckets->owner;
	uint32_t number;

	if (buckets->spilled_count > 0)
		return next_run_from_disk(buckets, &buckets->lanes[lane], run, err);
	number = buckets->next++;
	if (number > (buckets->dealing ? BUCKETS : 0))
		return PROGRESS_DONE;
	TRY(run_open(run, owner, buckets->stores, owner->lanes, number, buckets->order, err));
	if (!buckets->dealing)
		memory_promise(owner->memory, 0);
	return PROGRESS_MORE;
}

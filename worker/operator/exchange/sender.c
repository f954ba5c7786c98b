/*
 * sender.c
 *		Packs a fragment's rows into frames, and deals them to its receivers.
 *
 * Each lane fills a frame for each partition: one per destination under HASH,
 * else just one.  While any frame waits for credit, the lanes stop.
 */
#include "base/clock.h"
#include "operator/exchange/stream.h"
#include "proto/batch.h"
#include "vector/hash.h"
#include "vector/vector.h"

/* A frame is sent once it is this full, which keeps it in cache. */
#define FULL_BYTES (FRAME_BYTES / 4)
#define LEAST_FULL_BYTES (FRAME_BYTES / 32)
#define TINY_FULL_BYTES 256 /* under the smallest windows */

/* A frame that is not full yet can grow to so many times a full one. */
#define MOST_OVERFILL (FRAME_BYTES / FULL_BYTES)

/* How long rows wait for their frame to fill.  It doubles from the first to the second. */
#define FIRST_PATIENCE_NANOSECONDS 250000
#define MOST_PATIENCE_NANOSECONDS 32000000

typedef struct Partition
{
	Buffer frame;
	Batch rows; /* its share of the lane's current batch */
	uint32_t encoded;
} Partition;

typedef struct SenderLane
{
	Arena arena;
	Partition *partitions;
	size_t pending;	   /* the partitions before this one have rows to encode */
	uint64_t deadline; /* for sending frames however empty; 0 if no row waits */
	uint64_t patience;
	size_t turn;
	uint64_t bytes_sent; /* and not yet counted */
} LANE_ALIGNED SenderLane;

typedef struct Sender
{
	const Drill__Sender *plan;
	Exchanges *exchanges;
	size_t partition_count;
	size_t full_bytes;
	bool squeeze;
	SenderLane *lanes;
	atomic_int lanes_running;
} Sender;

static void
sender_deal(Sender *sender, SenderLane *lane, size_t partition, Frame *frame)
{
	const Drill__PlanFragment *plan = sender->exchanges->plan;
	Outlet *outlets = sender->exchanges->outlets;

	if (sender->plan->kind == DRILL__EXCHANGE_KIND__HASH)
		outlet_post(&outlets[partition], frame);
	else if (sender->plan->kind == DRILL__EXCHANGE_KIND__SHARE)
	{
		for (size_t i = 0; i < plan->n_audiences; i++)
		{
			outlet_post(&outlets[lane->turn % plan->audiences[i]->n_destinations], frame);
			outlets += plan->audiences[i]->n_destinations;
		}
		lane->turn++;
	}
	else
		for (size_t i = 0; i < sender->exchanges->outlet_count; i++)
			outlet_post(&outlets[i], frame);
}

static bool
sender_flush(Sender *sender, SenderLane *lane, size_t partition, Error *err)
{
	Buffer *buffer = &lane->partitions[partition].frame;
	Frame *frame;

	if (buffer->size == 0)
		return true;
	TRY(frame = frame_create(sender->exchanges->board, buffer->data, buffer->size, err));
	sender_deal(sender, lane, partition, frame);
	frame_release(frame);
	lane->bytes_sent += buffer->size;
	buffer->size = 0;
	return true;
}

static bool
sender_flush_all(Sender *sender, SenderLane *lane, Error *err)
{
	for (size_t i = 0; i < sender->partition_count; i++)
		TRY(sender_flush(sender, lane, i, err));
	lane->deadline = 0;
	return true;
}

/* Encodes what one frame takes of the last pending partition. */
static bool
sender_encode(Sender *sender, SenderLane *lane, uint32_t width, Error *err)
{
	size_t number = lane->pending - 1;
	Partition *partition = &lane->partitions[number];
	Buffer *buffer = &partition->frame;

	if (partition->encoded < partition->rows.rows)
	{
		BatchPiece piece = batch_piece(&partition->rows, width, partition->encoded,
									   MOST_OVERFILL * sender->full_bytes - buffer->size);

		if (piece.most_bytes > FRAME_MOST_BYTES)
			return error_set(err, ERROR_LIMIT_EXCEEDED, "cannot send a row of %zu bytes",
							 piece.most_bytes);
		TRY(buffer_reserve(buffer, buffer->size + piece.most_bytes, err));
		buffer->size += batch_encode(&piece, sender->squeeze, buffer->data + buffer->size);
		partition->encoded += piece.rows;
	}
	if (partition->encoded == partition->rows.rows)
		lane->pending--;
	return buffer->size < sender->full_bytes || sender_flush(sender, lane, number, err);
}

/* Each row's partition. */
static uint64_t *
sender_hash(Sender *sender, const Operator *input, const Batch *batch, Arena *arena)
{
	Vector *keys = ARENA_NEW(arena, Vector, sender->plan->n_keys);
	uint64_t *hashes = ARENA_NEW(arena, uint64_t, batch->rows);

	for (size_t i = 0; i < sender->plan->n_keys; i++)
	{
		uint32_t column = sender->plan->keys[i];

		keys[i] = vector_as_key(&batch->columns[column], input->types[column], batch->rows, arena);
	}
	hash_keys(keys, sender->plan->n_keys, batch->rows, hashes);
	for (uint32_t row = 0; row < batch->rows; row++)
		hashes[row] = hash_partition(hashes[row], (uint32_t) sender->partition_count);
	return hashes;
}

static void
sender_split(Sender *sender, SenderLane *lane, const Operator *input, const Batch *batch)
{
	Arena *arena = &lane->arena;
	const uint64_t *numbers = sender_hash(sender, input, batch, arena);
	uint32_t *picks = ARENA_NEW(arena, uint32_t, batch->rows);
	uint32_t *ends = ARENA_NEW(arena, uint32_t, sender->partition_count + 1);
	uint32_t start = 0;

	/* A counting sort, after which each partition's start has moved to its end. */
	memset(ends, 0, (sender->partition_count + 1) * sizeof *ends);
	for (uint32_t row = 0; row < batch->rows; row++)
		ends[numbers[row] + 1]++;
	for (size_t i = 1; i < sender->partition_count; i++)
		ends[i] += ends[i - 1];
	for (uint32_t row = 0; row < batch->rows; row++)
		picks[ends[numbers[row]]++] = row;

	for (size_t i = 0; i < sender->partition_count; i++)
	{
		Batch *part = &lane->partitions[i].rows;

		*part = (Batch){ends[i] - start, ARENA_NEW(arena, Vector, input->width)};
		for (uint32_t column = 0; column < input->width && part->rows > 0; column++)
			part->columns[column] =
				vector_gather(&batch->columns[column], picks + start, part->rows, arena);
		start = ends[i];
	}
}

static void
sender_accept(Sender *sender, SenderLane *lane, const Operator *input, const Batch *batch)
{
	arena_reset(&lane->arena);
	if (sender->partition_count == 1)
		lane->partitions[0].rows = *batch;
	else
		sender_split(sender, lane, input, batch);

	for (size_t i = 0; i < sender->partition_count; i++)
		lane->partitions[i].encoded = 0;
	lane->pending = sender->partition_count;
	if (lane->deadline == 0)
		lane->deadline = clock_nanoseconds() + lane->patience;
}

static Progress
sender_pull(Operator *self, int lane_number, Error *err)
{
	Sender *sender = self->state;
	SenderLane *lane = &sender->lanes[lane_number];
	Batch batch;
	Progress progress;

	TRY(progress = operator_next(self->inputs[0], lane_number, &batch, err));
	if (progress != PROGRESS_MORE)
		TRY(sender_flush_all(sender, lane, err));
	else if (batch.rows > 0)
		sender_accept(sender, lane, self->inputs[0], &batch);

	if (lane->bytes_sent > 0 || progress == PROGRESS_DONE)
		operator_count(self, "Bytes Sent", lane->bytes_sent);
	lane->bytes_sent = 0;
	if (progress == PROGRESS_DONE && atomic_fetch_sub(&sender->lanes_running, 1) == 1)
		outlets_finish(sender->exchanges);
	return progress;
}

static bool
sender_is_congested(Sender *sender)
{
	return atomic_load(&sender->exchanges->backlog) > 0;
}

static Progress
sender_step(Operator *self, int lane_number, Error *err)
{
	Sender *sender = self->state;
	SenderLane *lane = &sender->lanes[lane_number];

	if (sender_is_congested(sender))
		return PROGRESS_WAIT;
	if (lane->pending == 0)
	{
		Progress progress = sender_pull(self, lane_number, err);

		if (progress != PROGRESS_MORE)
			return progress;
	}

	while (lane->pending > 0 && !sender_is_congested(sender))
		TRY(sender_encode(sender, lane, self->inputs[0]->width, err));

	if (lane->pending == 0 && lane->deadline != 0 && clock_nanoseconds() >= lane->deadline)
	{
		lane->patience = MIN(2 * lane->patience, MOST_PATIENCE_NANOSECONDS);
		TRY(sender_flush_all(sender, lane, err));
	}
	return PROGRESS_MORE;
}

static bool
sender_is_encrypted(const Exchanges *exchanges)
{
	for (size_t i = 0; i < exchanges->outlet_count; i++)
		if (!exchanges->outlets[i].local)
			return exchanges->board->setup.encrypted;
	return false;
}

/* A frame goes whole on any credit, so its size is what a window can be overdrawn by. */
static size_t
sender_full_bytes(const Sender *sender)
{
	size_t share = MAX(LEAST_FULL_BYTES, FULL_BYTES / sender->partition_count);
	size_t window = sender->exchanges->outlets[0].destination->window;

	return MAX(MIN(share, window / 2), TINY_FULL_BYTES);
}

bool
sender_create(Operator *self, Error *err)
{
	Exchanges *exchanges = fragment_setup(self->fragment)->exchanges;
	const Drill__Sender *plan = self->plan->sender;
	bool hashes = plan->kind == DRILL__EXCHANGE_KIND__HASH;
	Sender *sender = MEMORY_NEW(self->memory, Sender, 1);

	if (self->plan != exchanges->plan->root || self->plan->n_inputs != 1 ||
		exchanges->outlet_count == 0 || (hashes && plan->n_keys == 0))
		return error_bad_plan(err, "misplaced sender");
	TRY(operator_build_input(self, 0, err));
	TRY(operator_check_columns(plan->keys, plan->n_keys, self->inputs[0]->width, err));

	sender->plan = plan;
	sender->exchanges = exchanges;
	sender->partition_count = hashes ? exchanges->outlet_count : 1;
	sender->full_bytes = sender_full_bytes(sender);
	sender->squeeze = sender_is_encrypted(exchanges);
	sender->lanes = MEMORY_NEW(self->memory, SenderLane, self->lanes);
	atomic_init(&sender->lanes_running, self->lanes);

	for (int i = 0; i < self->lanes; i++)
	{
		SenderLane *lane = &sender->lanes[i];

		lane->arena.memory = self->memory;
		lane->patience = FIRST_PATIENCE_NANOSECONDS;
		lane->turn = exchanges->plan->handle->minor + i;
		lane->partitions = MEMORY_NEW(self->memory, Partition, sender->partition_count);
		for (size_t j = 0; j < sender->partition_count; j++)
			lane->partitions[j].frame.memory = self->memory;
	}

	self->state = sender;
	fragment_add_phase(self, sender_step);
	return true;
}

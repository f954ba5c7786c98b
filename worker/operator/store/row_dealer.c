/*
 * row_dealer.c
 *		Gathers rows in a partitioned store, and empties that into files.
 */
#include "operator/store/row_dealer.h"

#include "base/budget.h"
#include "operator/fragment.h"
#include "operator/store/row_table.h"

#define LEAST_QUOTA ((size_t) 128 << 10)
#define MOST_QUOTA ((size_t) 8 << 20)

/* What a part should get from each round, on average. */
#define LEAST_BYTES_PER_PART ((size_t) 16 << 10)

#define FRAMES_PER_QUOTA 8

struct RowDealer
{
	RowStore store; /* alone in an account, which measures it */
	Operator owner; /* with the dealer's account */
	SpilledPart *const *parts;
	size_t quota;
	SpillWriter writer;
	Arena scratch;
};

SpilledPart *
spilled_part_create(Memory *memory)
{
	SpilledPart *part = MEMORY_NEW(memory, SpilledPart, 1);

	part->file = spill_file_create(memory);
	part->holders = 1;
	return part;
}

void
spilled_part_release(SpilledPart *part)
{
	if (--part->holders > 0)
		return;
	spill_file_destroy(part->file);
	memory_free(part);
}

static size_t
find_quota(const Operator *owner)
{
	size_t share = budget_room(owner->memory) / 4 / owner->lanes;

	return MIN(MAX(share, LEAST_QUOTA), MOST_QUOTA);
}

uint32_t
row_dealer_most_parts(const Operator *owner)
{
	size_t parts = find_quota(owner) / LEAST_BYTES_PER_PART;

	return MIN(parts, DEALER_MOST_PARTS);
}

RowDealer *
row_dealer_create(const Operator *owner, const DataType *types, uint32_t width,
				  SpilledPart *const *parts, uint32_t part_count)
{
	Memory *memory = memory_create(owner->memory, "dealer", MEMORY_UNLIMITED);
	RowDealer *dealer = MEMORY_NEW(memory, RowDealer, 1);

	dealer->owner = (Operator){.fragment = owner->fragment, .memory = memory};
	dealer->parts = parts;
	dealer->quota = find_quota(owner);
	dealer->writer = spill_writer(NULL, width, dealer->quota / FRAMES_PER_QUOTA, memory);
	dealer->scratch.memory = memory;
	row_store_init(&dealer->store, types, width, part_count,
				   memory_create(memory, "dealt rows", MEMORY_UNLIMITED));
	return dealer;
}

static bool
write_part(RowDealer *dealer, uint32_t number, Error *err)
{
	SCOPED(row_table_free) RowTable table = {0};

	TRY(row_table_take(&table, &dealer->owner, &dealer->store, 1, number, err));
	dealer->writer.file = dealer->parts[number]->file;
	dealer->parts[number]->rows += table.rows;
	for (uint32_t first = 0; first < table.rows; first += BATCH_ROWS)
	{
		Batch batch = row_slice(table.columns, table.width, first,
								MIN(table.rows - first, BATCH_ROWS), &table.arena);

		TRY(spill_writer_add(&dealer->writer, &batch, err));
	}
	return spill_writer_flush(&dealer->writer, err);
}

static bool
write_parts(RowDealer *dealer, Error *err)
{
	RowStore *store = &dealer->store;

	for (uint32_t i = 0; store->rows > 0 && i < store->partition_count; i++)
	{
		TRY(fragment_check(dealer->owner.fragment, err));
		if (store->partitions[i].rows > 0)
			TRY(write_part(dealer, i, err));
	}
	row_store_clear(store);
	return true;
}

bool
row_dealer_add(RowDealer *dealer, const Batch *batch, const uint32_t *places, Error *err)
{
	RowStore *store = &dealer->store;

	for (uint32_t first = 0; first < batch->rows;)
	{
		Batch piece;

		arena_reset(&dealer->scratch);
		piece = row_slice_within(batch, store->width, first, dealer->quota, &dealer->scratch);
		TRY(row_store_scatter(store, piece.columns, places + first, piece.rows, &dealer->scratch,
							  err));

		/* Rows of no columns take no memory. */
		if (memory_used(store->memory) > dealer->quota || store->rows > dealer->quota)
			TRY(write_parts(dealer, err));
		first += piece.rows;
	}
	return true;
}

bool
row_dealer_finish(RowDealer *dealer, Error *err)
{
	TRY(write_parts(dealer, err));
	memory_destroy(dealer->owner.memory);
	return true;
}

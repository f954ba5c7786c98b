/*
 * cargo.c
 *		Has a sorter for each call with unloaded rows.
 *
 * A sorted row is its group's number, the fields, and for a Collection with no
 * keys a serial number, which keeps the rows of each writer together and in order.
 */
#include "operator/aggregate/cargo.h"

#include "operator/aggregate/methods.h"
#include "operator/sort/row_breaks.h"
#include "operator/sort/row_sorter.h"
#include "proto/array.h"

#define STAGED_ROWS 1024
#define SERIAL_BITS 48

/* Results are built by doubling, so their rows may have only this share of the budget. */
#define RESULTS_SHARE 8

typedef struct Consignment
{
	const Collection *collection;
	RowSorter *sorter; /* null until the call's first row */

	/* Rows on their way to the sorter.  They borrow their strings. */
	Batch staged;
	int64_t serial;

	/* The batch that came back last. */
	Batch sorted;
	uint32_t next_row;
	const uint8_t *breaks; /* if repeats are dropped */
	BreakFinder finder;
	Arena arena;
	bool is_sorted;
	bool has_ended;

	States states;
} Consignment;

struct Cargo
{
	const GroupSpill *spill;
	const GroupTable *table;
	Memory *memory;
	size_t budget;
	size_t sorter_budget;
	size_t *group_bytes; /* of each group's cargo */
	Consignment *calls;

	/* The groups being served, and the call that is. */
	uint32_t first;
	uint32_t end;
	uint32_t call;
	Arena keep;
	Arena scratch;
};

Cargo *
cargo_create(const GroupSpill *spill, const GroupTable *table, size_t budget, Error *err)
{
	Memory *memory = memory_create(spill->self->memory, "cargo", MEMORY_UNLIMITED);
	uint32_t calls = spill->layout->accumulator_count;
	Cargo *cargo = MEMORY_NEW(memory, Cargo, 1);
	size_t sorters = 0;

	*cargo = (Cargo){.spill = spill,
					 .table = table,
					 .memory = memory,
					 .budget = budget,
					 .calls = MEMORY_NEW(memory, Consignment, calls),
					 .keep.memory = memory,
					 .scratch.memory = memory};
	for (uint32_t i = 0; i < calls; i++)
	{
		cargo->calls[i].collection = spill->collections[i];
		sorters += spill->collections[i] != NULL;
	}
	cargo->sorter_budget = budget / MAX(sorters, 1);
	TRY(cargo->group_bytes = memory_alloc_zeroed(memory, table->count * sizeof(size_t), err));
	return cargo;
}

void
cargo_destroy(Cargo *cargo)
{
	if (!cargo)
		return;
	for (uint32_t i = 0; i < cargo->spill->layout->accumulator_count; i++)
		row_sorter_destroy(cargo->calls[i].sorter);
	memory_destroy(cargo->memory);
}

static RowOrder
order_by_group(RowOrder fields, Memory *memory)
{
	DataType *types = MEMORY_NEW(memory, DataType, fields.width + 2);
	SortKey *keys = MEMORY_NEW(memory, SortKey, fields.key_count + 2);
	RowOrder order = {types, 1 + fields.width, keys, 1 + fields.key_count};

	types[0] = type_plain(TYPE_INT4);
	memcpy(types + 1, fields.types, fields.width * sizeof *types);
	for (size_t i = 0; i < fields.key_count; i++)
	{
		keys[1 + i] = fields.keys[i];
		keys[1 + i].column++;
	}
	if (fields.key_count == 0)
	{
		keys[order.key_count++].column = order.width;
		types[order.width++] = type_plain(TYPE_INT8);
	}
	return order;
}

static void
open_consignment(Cargo *cargo, Consignment *call)
{
	RowOrder order = order_by_group(call->collection->fields, cargo->memory);
	Arena staging = {.memory = cargo->memory};

	call->sorter = row_sorter_create(cargo->spill->self, order, UINT64_MAX, 1);
	call->finder = (BreakFinder){.order = order, .arena.memory = cargo->memory};
	call->arena.memory = cargo->memory;
	call->staged.columns = ARENA_NEW(&staging, Vector, order.width);
	for (uint32_t i = 0; i < order.width; i++)
	{
		call->staged.columns[i] = vector_create(order.types[i], STAGED_ROWS, &staging);
		call->staged.columns[i].nulls = MEMORY_NEW(cargo->memory, uint8_t, STAGED_ROWS);
	}
}

static bool
flush_staged(Cargo *cargo, Consignment *call, Error *err)
{
	Batch batch = call->staged;

	call->staged.rows = 0;
	arena_reset(&cargo->scratch);
	return batch.rows == 0 ||
		   row_sorter_add(call->sorter, &batch, cargo->sorter_budget, &cargo->scratch, err);
}

static bool
stage_row(Cargo *cargo, Consignment *call, uint32_t group, uint32_t writer, ArrayCursor *cursor,
		  Error *err)
{
	RowOrder fields = call->collection->fields;
	uint32_t row = call->staged.rows++;
	Vector *columns;

	if (!call->sorter)
		open_consignment(cargo, call);
	columns = call->staged.columns;
	((uint32_t *) columns[0].values)[row] = group;
	for (uint32_t i = 1; i <= fields.width; i++)
	{
		Cell cell;
		bool is_null;

		cursor->layout = columns[i].layout;
		if (!array_cursor_next(cursor, &cell, &is_null))
			return error_set(err, ERROR_CORRUPT, "a spill file on a worker is damaged");
		finish_store(&columns[i], row, &cell);
		columns[i].nulls[row] = is_null;
	}
	if (fields.key_count == 0)
		((int64_t *) columns[1 + fields.width].values)[row] =
			(int64_t) writer << SERIAL_BITS | call->serial++;
	return call->staged.rows < STAGED_ROWS || flush_staged(cargo, call, err);
}

static uint32_t
read_number(ArrayCursor *cursor)
{
	uint32_t number;

	memcpy(&number, cursor->next, sizeof number);
	cursor->next += sizeof number;
	return number;
}

bool
cargo_add(Cargo *cargo, GroupRows stored, const uint32_t *numbers, Error *err)
{
	for (uint32_t i = 0; i < stored.count; i++)
	{
		const StringView *rows = group_spill_cargo(cargo->spill, group_rows_at(stored, i));
		ArrayCursor cursor = array_cursor(rows, LAYOUT_STRING);
		uint32_t writer = rows->length > 0 ? read_number(&cursor) : 0;

		cargo->group_bytes[numbers[i]] += rows->length;
		while (cursor.next < cursor.end)
			TRY(stage_row(cargo, &cargo->calls[read_number(&cursor)], numbers[i], writer, &cursor,
						  err));
	}
	for (uint32_t i = 0; i < cargo->spill->layout->accumulator_count; i++)
		TRY(flush_staged(cargo, &cargo->calls[i], err));
	return true;
}

static States
resume_states(Cargo *cargo, uint32_t call)
{
	const GroupLayout *layout = cargo->spill->layout;
	States unloaded =
		group_layout_states(layout, call, group_table_rows(cargo->table, cargo->first));
	size_t size = cargo->calls[call].collection->resumed.state_size;
	size_t count = cargo->end - cargo->first;
	States states = {memset(arena_take(&cargo->keep, count * size), 0, count * size), size};

	for (size_t i = 0; i < count; i++)
		memcpy(STATE_AT(char, states, i), STATE_AT(char, unloaded, i),
			   MIN(size, layout->accumulators[call].state_size));
	return states;
}

uint32_t
cargo_start_groups(Cargo *cargo, uint32_t first)
{
	uint32_t most = MIN(cargo->table->count, first + BATCH_ROWS);
	size_t bytes = cargo->group_bytes[first];

	cargo->first = first;
	for (cargo->end = first + 1; cargo->end < most; cargo->end++)
	{
		bytes += cargo->group_bytes[cargo->end];
		if (bytes > cargo->budget / RESULTS_SHARE)
			break;
	}
	cargo->call = 0;
	arena_reset(&cargo->keep);
	for (uint32_t i = 0; i < cargo->spill->layout->accumulator_count; i++)
		if (cargo->calls[i].sorter)
			cargo->calls[i].states = resume_states(cargo, i);
	return cargo->end - first;
}

static bool
fetch_sorted(const Cargo *cargo, Consignment *call, Error *err)
{
	Progress progress;

	if (!call->is_sorted)
		TRY(row_sorter_finish(call->sorter, cargo->sorter_budget, err));
	call->is_sorted = true;
	call->next_row = call->sorted.rows = 0;
	TRY(progress = row_sorter_next(call->sorter, cargo->sorter_budget, &call->sorted, err));
	call->has_ended = progress == PROGRESS_DONE;
	arena_reset(&call->arena);
	if (call->sorted.rows > 0 && call->collection->drops_repeats)
		TRY(call->breaks = break_finder_next(&call->finder, &call->sorted, &call->arena, err));
	return true;
}

/* Gives the resumed accumulator the sorted batch's rows that are of the present groups. */
static bool
deliver_rows(Cargo *cargo, Consignment *call, Error *err)
{
	const uint32_t *numbers = call->sorted.columns[0].values;
	uint32_t *picks = ARENA_NEW(&cargo->scratch, uint32_t, call->sorted.rows);
	uint32_t *groups = ARENA_NEW(&cargo->scratch, uint32_t, call->sorted.rows);
	Vector args[ACCUMULATOR_MOST_ARGS];
	Batch batch = {0, args};
	uint32_t row = call->next_row;

	for (; row < call->sorted.rows && numbers[row] < cargo->end; row++)
	{
		picks[batch.rows] = row;
		groups[batch.rows] = numbers[row] - cargo->first;
		batch.rows += !call->breaks || call->breaks[row] != BREAK_NONE;
	}
	call->next_row = row;
	if (batch.rows == 0)
		return true;
	for (uint32_t i = 0; i < MIN(call->collection->fields.width, ACCUMULATOR_MOST_ARGS); i++)
		args[i] = vector_gather(&call->sorted.columns[1 + i], picks, batch.rows, &cargo->scratch);
	return accumulator_update_args(&call->collection->resumed, call->states, &batch, groups,
								   (StateArenas){&cargo->keep, &cargo->scratch}, err);
}

Progress
cargo_deliver(Cargo *cargo, Error *err)
{
	for (; cargo->call < cargo->spill->layout->accumulator_count; cargo->call++)
	{
		Consignment *call = &cargo->calls[cargo->call];

		if (!call->sorter || call->has_ended)
			continue;
		arena_reset(&cargo->scratch);
		if (call->next_row < call->sorted.rows)
			TRY(deliver_rows(cargo, call, err));
		if (call->next_row == call->sorted.rows)
			return fetch_sorted(cargo, call, err) ? PROGRESS_MORE : PROGRESS_FAILED;
	}
	return PROGRESS_DONE;
}

States
cargo_states(const Cargo *cargo, uint32_t call)
{
	return cargo->calls[call].states;
}

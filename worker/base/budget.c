/*
 * budget.c
 *		Works out an account's room from the accounts above it.
 */
#include "base/budget.h"

#include <stdint.h>

#define BYTES_PER_LANE ((size_t) 32 << 20)
#define LEAST_LANES 2

void
budget_set(Memory *query, size_t limit)
{
	memory_set_target(query, limit);
	memory_set_limit(query, MAX(limit, BUDGET_LEAST_LIMIT));
}

int
budget_lanes(const Memory *query, int threads)
{
	size_t affordable = memory_limit(query) / BYTES_PER_LANE;

	return (int) MIN(MAX(affordable, LEAST_LANES), (size_t) threads);
}

/*
 * A fifth of a limit is left for buffers that come and go.  An account may have
 * three quarters of what the others leave of the rest, and always a sliver,
 * which is thinner in the worker, where there are more to have one.
 */
static size_t
room_under(const Memory *above, size_t own)
{
	MemoryLoad load = memory_load(above);
	size_t others = load.committed - MIN(load.committed, own);
	size_t shared = load.limit / 5 * 4;
	size_t sliver = load.limit / (memory_parent(above) ? 64 : 512);

	if (load.limit == MEMORY_UNLIMITED)
		return MEMORY_UNLIMITED;
	return MIN(MAX((shared - MIN(shared, others)) / 4 * 3, sliver), load.target / 5 * 3);
}

size_t
budget_room(const Memory *memory)
{
	size_t own = memory_load(memory).committed;
	size_t room = MEMORY_UNLIMITED;

	if (!memory_spill_space(memory))
		return room;
	for (const Memory *above = memory; above; above = memory_parent(above))
	{
		size_t under = room_under(above, own);

		room = MIN(room, under);
	}
	return MAX(room, BUDGET_LEAST_ROOM);
}

size_t
budget_buffer_room(const Memory *memory)
{
	size_t own = memory_load(memory).committed;
	size_t left = MEMORY_UNLIMITED;

	for (const Memory *above = memory; above; above = memory_parent(above))
	{
		MemoryLoad load = memory_load(above);
		size_t others = load.committed - MIN(load.committed, own);

		left = MIN(left, load.limit - MIN(load.limit, others));
	}
	return left / 2;
}

bool
budget_should_spill(Memory *memory, size_t extra)
{
	bool should = memory_used(memory) + extra > budget_room(memory);

	memory_promise(memory, should ? 0 : extra);
	return should;
}

/*
 * window.c
 *		One lane's window of rows, as conditions narrow it.
 */
#include "operator/scan/window.h"

#include "vector/vector_kernels.h"

#define NOT_FETCHED UINT32_MAX

/* The step from one depth to the next. */
typedef struct Narrowing
{
	const uint32_t *survivors;
	uint32_t count;

	/* Which rows of this depth are alive at a later one. */
	const uint32_t *alive;
	uint32_t alive_depth;
} Narrowing;

void
window_init(Window *window, const Table *table, size_t most_narrowings, Memory *memory)
{
	*window = (Window){
		.table = table,
		.columns = MEMORY_NEW(memory, Vector, table->width),
		.arena.memory = memory,
		.narrowings = MEMORY_NEW(memory, Narrowing, most_narrowings),
		.column_depths = MEMORY_NEW(memory, uint32_t, table->width),
	};
}

bool
window_advance(Window *window, Error *err)
{
	arena_reset(&window->arena);
	window->depth = 0;
	for (uint32_t i = 0; i < window->table->width; i++)
		window->column_depths[i] = NOT_FETCHED;
	return window->format->advance(window->reader, &window->rows, err);
}

void
window_narrow(Window *window, const uint32_t *survivors, uint32_t count)
{
	if (count == window->rows)
		return;
	window->narrowings[window->depth] = (Narrowing){survivors, count, survivors, window->depth + 1};
	window->depth++;
	window->rows = count;
}

/* Where the rows alive now were at an earlier depth. */
static const uint32_t *
alive_since(Window *window, uint32_t depth)
{
	Narrowing *from = &window->narrowings[depth];

	for (; from->alive_depth < window->depth; from->alive_depth++)
	{
		const Narrowing *next = &window->narrowings[from->alive_depth];
		uint32_t *alive = ARENA_NEW(&window->arena, uint32_t, next->count);

		vector_kernels()->gather(from->alive, sizeof *alive, next->survivors, next->count, alive);
		from->alive = alive;
	}
	return from->alive;
}

bool
window_fetch(Window *window, const uint32_t *columns, size_t count, Error *err)
{
	const ScanFile *file = window->file;

	for (size_t i = 0; i < count; i++)
	{
		uint32_t column = columns[i];
		uint32_t depth = window->column_depths[column];
		Vector *vector = &window->columns[column];

		if (depth == window->depth)
			continue;
		window->column_depths[column] = window->depth;
		if (file->path_values[column])
			*vector = *file->path_values[column];
		else if (depth != NOT_FETCHED)
			*vector =
				vector_gather(vector, alive_since(window, depth), window->rows, &window->arena);
		else
			TRY(window->format->read(window->reader, window->table->request_columns[column],
									 window->depth > 0 ? alive_since(window, 0) : NULL,
									 window->rows, vector, err));
	}
	return true;
}

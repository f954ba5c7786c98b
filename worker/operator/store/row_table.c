/*
 * row_table.c
 *		Joins the chunks of a partition into whole columns.
 */
#include "operator/store/row_table.h"

#include "operator/fragment.h"
#include "operator/store/pieces.h"
#include "vector/vector_kernels.h"

#define SHARED_COPY_ROWS (4 * PIECE_ROWS)

typedef struct Move
{
	RowChunk *chunk;
	uint32_t first_row;
} Move;

typedef struct Assembly
{
	RowTable *table;
	ColumnShape *shapes;
	Move *moves;
	size_t move_count;
	uint32_t column; /* that is being moved */
} Assembly;

static RowPartition *
partition_with_rows(RowStore *store, uint32_t partition)
{
	return store->partitions && store->partitions[partition].rows > 0
			   ? &store->partitions[partition]
			   : NULL;
}

/* Finds the shapes that hold every store's rows, and counts those and their chunks. */
static size_t
survey_stores(Assembly *assembly, RowStore *stores, int store_count, uint32_t number)
{
	size_t rows = 0;

	for (uint32_t i = 0; i < stores->width; i++)
		assembly->shapes[i] = (ColumnShape){.type = stores->types[i]};
	for (RowStore *store = stores; store < stores + store_count; store++)
	{
		const RowPartition *partition = partition_with_rows(store, number);

		if (!partition)
			continue;
		for (uint32_t i = 0; i < store->width; i++)
		{
			if (rows == 0)
				assembly->shapes[i] = store->shapes[i];
			else
				column_shape_widen(&assembly->shapes[i], &store->shapes[i], store->types[i]);
		}
		rows += partition->rows;
		for (const RowChunk *chunk = partition->first; chunk; chunk = chunk->next)
			assembly->move_count++;
	}
	return rows;
}

/* Brings numerics that were kept before their column widened into its final layout. */
static bool
widen_chunk(RowChunk *chunk, RowTable *table, const Operator *owner, Error *err)
{
	for (uint32_t i = 0; i < table->width; i++)
		if (chunk->columns[i].layout != type_layout(table->types[i]))
		{
			TRY(fragment_check(owner->fragment, err));
			TRY(memory_check(owner->memory, err));
			chunk->columns[i] =
				vector_canonical(&chunk->columns[i], table->types[i], chunk->rows, &table->arena);
		}
	return true;
}

static void
detach_chunks(Assembly *assembly, RowStore *stores, int store_count, uint32_t number)
{
	Move *move = assembly->moves;
	uint32_t rows = 0;

	for (RowStore *store = stores; store < stores + store_count; store++)
	{
		RowPartition *partition = partition_with_rows(store, number);

		if (!partition)
			continue;
		for (RowChunk *chunk = partition->first; chunk; chunk = chunk->next)
		{
			*move++ = (Move){chunk, rows};
			rows += chunk->rows;
		}
		*partition = (RowPartition){0};
	}
}

static bool
move_column(void *argument, size_t number, Error *err)
{
	const Assembly *assembly = argument;
	const Move *move = &assembly->moves[number];
	uint32_t column = assembly->column;

	column_copy(&assembly->table->chunk->columns[column], move->first_row,
				&move->chunk->columns[column], 0, move->chunk->rows);
	row_chunk_close_column(move->chunk, column);
	return true;
}

/* A column at a time, so that only one is ever held twice. */
static bool
move_chunks(Assembly *assembly, const Operator *owner, Error *err)
{
	RowTable *table = assembly->table;

	TRY(table->chunk =
			row_chunk_create(assembly->shapes, table->width, table->rows, owner->memory, err));
	for (uint32_t column = 0; column < table->width; column++)
	{
		assembly->column = column;
		TRY(row_chunk_open_column(table->chunk, column, &assembly->shapes[column], owner->memory,
								  err));
		if (table->rows > SHARED_COPY_ROWS)
			TRY(pieces_run(owner, assembly->move_count, move_column, assembly, err));
		else
			for (size_t i = 0; i < assembly->move_count; i++)
				TRY(move_column(assembly, i, err));
	}
	for (size_t i = 0; i < assembly->move_count; i++)
		row_chunk_free(assembly->moves[i].chunk);
	return true;
}

bool
row_table_take(RowTable *table, const Operator *owner, RowStore *stores, int store_count,
			   uint32_t partition, Error *err)
{
	Assembly assembly = {.table = table};
	size_t rows;

	*table = (RowTable){.width = stores->width, .arena = {.memory = owner->memory}};
	table->types = ARENA_NEW(&table->arena, DataType, table->width + 1);
	assembly.shapes = ARENA_NEW(&table->arena, ColumnShape, table->width + 1);
	rows = survey_stores(&assembly, stores, store_count, partition);
	if (rows > TABLE_MOST_ROWS)
		return error_set(err, ERROR_LIMIT_EXCEEDED,
						 "cannot keep more than %d rows in one sort, join or window on one worker",
						 TABLE_MOST_ROWS);
	table->rows = rows;
	for (uint32_t i = 0; i < table->width; i++)
		table->types[i] = assembly.shapes[i].type;

	assembly.moves = ARENA_NEW(&table->arena, Move, assembly.move_count + 1);
	detach_chunks(&assembly, stores, store_count, partition);
	for (size_t i = 0; i < assembly.move_count; i++)
		TRY(widen_chunk(assembly.moves[i].chunk, table, owner, err));
	if (assembly.move_count == 1)
		table->chunk = assembly.moves[0].chunk;
	else
		TRY(move_chunks(&assembly, owner, err));
	table->columns = table->chunk->columns;
	for (uint32_t i = 0; i < table->width; i++)
		table->columns[i].magnitude_bits = assembly.shapes[i].magnitude_bits;
	return true;
}

void
row_table_free(RowTable *table)
{
	row_chunk_free(table->chunk);
	arena_free(&table->arena);
	*table = (RowTable){0};
}

Vector
row_table_view(const RowTable *table, uint32_t column, const uint32_t *rows, uint32_t count,
			   Arena *arena)
{
	Vector view = table->columns[column];

	view.form = VECTOR_DICTIONARY;
	view.codes = (uint32_t *) rows;
	view.dictionary_size = table->rows;
	if (view.nulls)
	{
		view.nulls = ARENA_NEW(arena, uint8_t, count);
		vector_kernels()->gather(table->columns[column].nulls, 1, rows, count, view.nulls);
	}
	return view;
}

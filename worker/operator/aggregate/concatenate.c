/*
 * concatenate.c
 *		string_agg and array_agg, both of which join strings end to end.
 */
#include "operator/aggregate/methods.h"
#include "proto/array.h"

#define PIECE_BYTES 4096

typedef struct Concatenation
{
	char *bytes;
	uint32_t size;
	uint32_t capacity;

	/* The first row's delimiter, which shows only once these rows are merged behind others. */
	uint32_t hidden;
	bool has_rows;
} Concatenation;

/* Makes room for so many more bytes, and returns it.  Earlier bytes stay where they were too. */
static char *
extend(Concatenation *state, size_t more, Arena *keep, Error *err)
{
	size_t size = state->size + more;

	if (size > STRING_MOST_BYTES)
	{
		error_write(err, ERROR_LIMIT_EXCEEDED, "result of string_agg or array_agg exceeds 1 GB");
		return NULL;
	}
	if (size > state->capacity || !state->bytes)
	{
		size_t capacity = MAX(size, 2 * (size_t) state->size);
		char *bytes = arena_alloc_bytes(keep, capacity, err);

		if (!bytes)
		{
			(void) error_hint(err, "One result of string_agg or array_agg can take up to four "
								   "times its size in memory.");
			return NULL;
		}
		if (state->bytes)
			memcpy(bytes, state->bytes, state->size);
		state->bytes = bytes;
		state->capacity = capacity;
	}
	state->size = size;
	state->has_rows = true;
	return state->bytes + size - more;
}

static bool
strings_update(const Update *update, Error *err)
{
	const StringView *values = update_flat_arg(update, 0).values;
	Vector delimiters = update_flat_arg(update, 1);

	for (uint32_t i = 0; i < update->rows; i++)
	{
		Concatenation *state = STATE_AT(Concatenation, update->states, update->groups[i]);
		const StringView *delimiter = &((const StringView *) delimiters.values)[i];
		uint32_t gap = vector_is_null(&delimiters, i) ? 0 : delimiter->length;
		char *room;

		if (!state->has_rows)
			state->hidden = gap;
		TRY(room = extend(state, (size_t) gap + values[i].length, update->arenas.keep, err));
		memcpy(room, string_bytes(delimiter), gap);
		memcpy(room + gap, string_bytes(&values[i]), values[i].length);
	}
	return true;
}

static bool
elements_update(const Update *update, Error *err)
{
	Vector values = update_canonical_arg(update, 0);

	for (uint32_t i = 0; i < update->rows; i++)
	{
		Cell cell = vector_cell(&values, i);
		const Cell *element = vector_is_null(&values, i) ? NULL : &cell;
		char *room = extend(STATE_AT(Concatenation, update->states, update->groups[i]),
							array_element_size(element, values.layout), update->arenas.keep, err);

		TRY(room);
		array_element_write(room, element, values.layout);
	}
	return true;
}

static bool
concatenation_merge(const Merge *merge, Error *err)
{
	for (uint32_t i = 0; i < merge->count; i++)
	{
		const Concatenation *source = MERGE_SOURCE(Concatenation, merge, i);
		Concatenation *target = MERGE_TARGET(Concatenation, merge, i);
		char *room;

		if (!target->has_rows)
		{
			/* Bytes once written never change, so they can be shared, but not the room after them. */
			*target = *source;
			target->capacity = target->size;
		}
		else if (source->has_rows)
		{
			TRY(room = extend(target, source->size, merge->arenas.keep, err));
			memcpy(room, source->bytes, source->size);
		}
	}
	return true;
}

static bool
concatenation_finish(const Finish *finish, Vector *out, Error *err)
{
	for (uint32_t i = 0; i < finish->count; i++)
	{
		const Concatenation *state = STATE_AT(Concatenation, finish->states, i);

		if (state->has_rows)
			((StringView *) out->values)[i] =
				string_view(state->bytes + state->hidden, state->size - state->hidden);
		else
			finish_store_null(out, i);
	}
	return true;
}

/* As the rows of a string_agg that would give the same, so that no row is long. */
static bool
concatenation_unload(const Accumulator *accumulator, void *argument, RowSink *sink, Error *err)
{
	Concatenation state = *(Concatenation *) argument;
	uint32_t at = state.hidden;

	*(Concatenation *) argument = (Concatenation){0};
	if (!state.has_rows)
		return true;
	do
	{
		uint32_t length = MIN(state.size - at, PIECE_BYTES);
		Cell fields[] = {{.string = string_view(state.bytes + at, length)},
						 {.string = string_view(state.bytes, at == state.hidden ? at : 0)}};

		TRY(sink->put(sink, fields, (uint8_t[2]){0}, err));
		at += length;
	} while (at < state.size);
	return true;
}

static Collection
concatenation_collection(const Accumulator *accumulator, Memory *memory)
{
	static const AggregateMethods pieces = {
		sizeof(Concatenation), 1, strings_update, concatenation_merge, concatenation_finish, NULL};
	DataType *types = MEMORY_NEW(memory, DataType, 2);
	Collection collection = {.fields = {.types = types, .width = 2},
							 .unload = concatenation_unload,
							 .resumed = *accumulator};

	types[0] = types[1] = type_plain(TYPE_BYTEA);
	collection.resumed.methods = &pieces;
	return collection;
}

const AggregateMethods *
concatenate_methods(const Accumulator *accumulator)
{
	static const AggregateMethods strings = {sizeof(Concatenation), 1,
											 strings_update,		concatenation_merge,
											 concatenation_finish,	concatenation_collection};
	static const AggregateMethods elements = {sizeof(Concatenation), 0,
											  elements_update,		 concatenation_merge,
											  concatenation_finish,	 concatenation_collection};
	const DataType *args = accumulator->arg_types;
	TypeId type = accumulator->type.id;

	if (accumulator->call->function == AGG_ARRAY_AGG)
		return type_equal(accumulator->type, type_array_of(args[0])) ? &elements : NULL;
	if (type != TYPE_TEXT && type != TYPE_BYTEA)
		return NULL;
	return args[0].id == type && args[1].id == type ? &strings : NULL;
}

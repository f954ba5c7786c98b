/*
 * sorted_input.c
 *		Calls with ORDER BY, or with a DISTINCT that a hash set cannot serve.
 *
 * A group's rows are kept until its result is asked for.  They are then
 * sorted, rid of repeats, and given to the plain aggregate.  A record has a
 * Cell for each field, then a byte for each that says whether it is NULL.
 */
#include "operator/aggregate/ordinal.h"
#include "operator/aggregate/records.h"
#include "operator/aggregate/replay.h"

typedef struct Field
{
	uint32_t column;
	DataType type;
} Field;

typedef struct FieldOrder
{
	uint32_t field;
	Comparator compare;
	const Collation *collation;
	bool descending;
	bool nulls_first;
} FieldOrder;

typedef struct SortedInput
{
	Accumulator plain;
	Field *fields; /* the arguments, then the columns that are only sorted by */
	uint32_t field_count;
	FieldOrder *order;
	uint32_t order_count;
	Layout first_layout;
	RecordOrder record_order;
	size_t record_size;
} SortedInput;

static uint8_t *
record_nulls(const SortedInput *input, const void *record)
{
	return (uint8_t *) record + input->field_count * sizeof(Cell);
}

static bool
store_field(const Update *update, Cell *const *records, uint32_t field, Error *err)
{
	const SortedInput *input = update->accumulator->detail;
	Vector values = update_column(update, input->fields[field].column);
	size_t width = layout_width(type_layout(input->fields[field].type));

	values =
		vector_canonical(&values, input->fields[field].type, update->rows, update->arenas.scratch);
	for (uint32_t i = 0; i < update->rows; i++)
	{
		bool is_null = vector_is_null(&values, i);

		records[i][field] = (Cell){.int128 = 0};
		if (!is_null)
			cell_copy(&records[i][field], (const char *) values.values + i * width, width);
		record_nulls(input, records[i])[field] = is_null;
		if (values.layout == LAYOUT_STRING)
			TRY(string_keep(&records[i][field].string, update->arenas.keep, err));
	}
	return true;
}

static bool
sorted_update(const Update *update, Error *err)
{
	const SortedInput *input = update->accumulator->detail;
	Cell **records = ARENA_NEW(update->arenas.scratch, Cell *, update->rows);

	for (uint32_t i = 0; i < update->rows; i++)
		TRY(records[i] = record_list_add(STATE_AT(RecordList, update->states, update->groups[i]),
										 input->record_size, update->arenas.keep, err));
	for (uint32_t field = 0; field < input->field_count; field++)
		TRY(store_field(update, records, field, err));
	return true;
}

static bool
sorted_merge(const Merge *merge, Error *err)
{
	for (uint32_t i = 0; i < merge->count; i++)
		record_list_join(MERGE_TARGET(RecordList, merge, i), MERGE_SOURCE(RecordList, merge, i));
	return true;
}

static int
compare_records(const void *a, const void *b, const void *context)
{
	const SortedInput *input = context;

	for (const FieldOrder *key = input->order; key < input->order + input->order_count; key++)
	{
		int a_null = record_nulls(input, a)[key->field];
		int b_null = record_nulls(input, b)[key->field];
		int order;

		if (a_null != b_null)
			return key->nulls_first ? b_null - a_null : a_null - b_null;
		if (a_null)
			continue;
		order = key->compare((const Cell *) a + key->field, (const Cell *) b + key->field,
							 key->collation);
		if (order != 0)
			return (order < 0) == key->descending ? 1 : -1;
	}
	return 0;
}

static bool
has_words(DataType type, const Collation *collation)
{
	return layout_has_ordinals(type_layout(type)) || type.id == TYPE_BYTEA ||
		   type.id == TYPE_UUID || (type.id == TYPE_TEXT && collation_is_bytewise(collation));
}

static uint64_t
cell_word(const Cell *cell, Layout layout)
{
	uint64_t first_bytes = 0;

	if (layout == LAYOUT_STRING)
	{
		memcpy(&first_bytes, string_bytes(&cell->string), sizeof first_bytes);
		return __builtin_bswap64(first_bytes);
	}
	if (layout == LAYOUT_FLOAT32 || layout == LAYOUT_FLOAT64)
		return ordinal_sort_word(
			ordinal_from_float(layout == LAYOUT_FLOAT32 ? cell->float32 : cell->float64), layout);

	/* A record's cells are padded with zeros. */
	return ordinal_sort_word(layout == LAYOUT_INT32 ? cell->int32 : cell->int64, layout);
}

/* Never contradicts the first key. */
static uint64_t
record_word(const void *record, const void *context)
{
	const SortedInput *input = context;
	const FieldOrder *key = input->order;
	uint64_t word = cell_word((const Cell *) record + key->field, input->first_layout);

	if (record_nulls(input, record)[key->field])
		return key->nulls_first ? 0 : UINT64_MAX;
	return key->descending ? ~word : word;
}

static bool
sorted_finish(const Finish *finish, Vector *out, Error *err)
{
	const SortedInput *input = finish->accumulator->detail;
	SCOPED(buffer_free) Buffer room = {.memory = finish->scratch->memory};
	SCOPED(replay_free) Replay replay = replay_start(&input->plain, finish);

	for (uint32_t group = 0; group < finish->count; group++)
	{
		const RecordList *list = STATE_AT(RecordList, finish->states, group);
		const void **records = record_list_sort(list, input->record_size, input->record_order,
												finish->accumulator->owner, &room, err);

		TRY(records);
		for (size_t i = 0; i < list->count; i++)
			if (i == 0 || !finish->accumulator->call->distinct ||
				compare_records(records[i - 1], records[i], input) != 0)
				TRY(replay_row(&replay, group, records[i], record_nulls(input, records[i]), err));
	}
	return replay_finish(&replay, out, err);
}

static bool
sorted_unload(const Accumulator *accumulator, void *state, RowSink *sink, Error *err)
{
	const SortedInput *input = accumulator->detail;
	RecordList list = *(RecordList *) state;
	const struct RecordChunk *chunk = NULL;

	*(RecordList *) state = (RecordList){0};
	for (const char *record, *end; record_list_next_chunk(&list, &chunk, &record, &end);)
		for (; record < end; record += input->record_size)
			TRY(sink->put(sink, (const Cell *) record, record_nulls(input, record), err));
	return true;
}

static Collection
sorted_collection(const Accumulator *accumulator, Memory *memory)
{
	const SortedInput *input = accumulator->detail;
	DataType *types = MEMORY_NEW(memory, DataType, input->field_count);
	SortKey *keys = MEMORY_NEW(memory, SortKey, input->order_count);

	for (uint32_t i = 0; i < input->field_count; i++)
		types[i] = input->fields[i].type;
	for (uint32_t i = 0; i < input->order_count; i++)
	{
		const FieldOrder *order = &input->order[i];

		keys[i] = (SortKey){.column = order->field,
							.descending = order->descending,
							.nulls_first = order->nulls_first,
							.collation = sort_key_collation(types[order->field], order->collation)};
	}
	return (Collection){.fields = {types, input->field_count, keys, input->order_count},
						.drops_repeats = accumulator->call->distinct,
						.unload = sorted_unload,
						.resumed = input->plain};
}

static uint32_t
find_field(SortedInput *input, uint32_t column, const DataType *input_types)
{
	for (uint32_t field = 0; field < input->field_count; field++)
		if (input->fields[field].column == column)
			return field;
	input->fields[input->field_count] = (Field){column, input_types[column]};
	return input->field_count++;
}

static bool
add_order(SortedInput *input, const Drill__SortKey *key, const Operator *self,
		  const DataType *input_types, Error *err)
{
	FieldOrder *order = &input->order[input->order_count++];

	*order = (FieldOrder){.field = find_field(input, key->column, input_types),
						  .compare = comparator_for(input_types[key->column]),
						  .descending = key->descending,
						  .nulls_first = key->nulls_first};
	if (!order->compare)
		return error_bad_plan(err, "an aggregate's input cannot be ordered");
	return environment_collation(fragment_setup(self->fragment)->environment, key->collation,
								 &order->collation, err);
}

bool
sorted_input_bind(Accumulator *out, const Accumulator *plain, const Operator *self,
				  const DataType *input_types, Error *err)
{
	static const AggregateMethods methods[ACCUMULATOR_MOST_ARGS + 1] = {
		{sizeof(RecordList), 0, sorted_update, sorted_merge, sorted_finish, sorted_collection},
		{sizeof(RecordList), 1, sorted_update, sorted_merge, sorted_finish, sorted_collection},
		{sizeof(RecordList), 2, sorted_update, sorted_merge, sorted_finish, sorted_collection},
	};
	const Drill__AggregateCall *call = plain->call;
	SortedInput *input = MEMORY_NEW(self->memory, SortedInput, 1);
	DataType first_type;

	input->plain = *plain;
	input->fields = MEMORY_NEW(self->memory, Field, call->n_args + call->n_order);
	input->order = MEMORY_NEW(self->memory, FieldOrder, call->n_args + call->n_order);
	for (size_t i = 0; i < call->n_args; i++)
		input->fields[input->field_count++] = (Field){call->args[i], plain->arg_types[i]};
	for (size_t i = 0; i < call->n_order; i++)
		TRY(add_order(input, call->order[i], self, input_types, err));
	for (size_t i = 0; call->distinct && i < call->n_args; i++)
		TRY(add_order(input, &(Drill__SortKey){.column = call->args[i]}, self, input_types, err));
	input->record_size = input->field_count * sizeof(Cell) + (input->field_count + 7) / 8 * 8;

	first_type = input->fields[input->order->field].type;
	input->first_layout = type_layout(first_type);
	input->record_order =
		(RecordOrder){has_words(first_type, input->order->collation) ? record_word : NULL,
					  compare_records, input};

	*out = *plain;
	out->methods = &methods[plain->methods->strict_args];
	out->state_size = sizeof(RecordList);
	out->detail = input;
	return true;
}

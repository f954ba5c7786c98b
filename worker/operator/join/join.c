/*
 * join.c
 *		Sets up a join, and builds its table from the right input.
 */
#include "operator/join/join.h"

#include "base/budget.h"
#include "operator/runtime_filter.h"

/* Past these sizes, too few rows would share an entry for work per entry to pay. */
#define STRING_DICTIONARY_ROWS (1 << 17)
#define DICTIONARY_ROWS 256

/* A smaller table is gone through sooner than it is searched. */
#define RANGE_INDEX_ROWS 64

/* For each row: slots that may be a third full, a link and a filter; or two codes and a sort. */
#define KEY_INDEX_BYTES 30
#define PACKED_KEY_BYTES 9
#define RANGE_INDEX_BYTES 48

/* The most of strings that is kept between two looks at the budget. */
#define PIECE_BYTES ((size_t) 1 << 20)

/* PostgreSQL's bound on a row's columns. */
#define MOST_KEYS 1664

#define KIND(name) [DRILL__JOIN_KIND__##name]

static const JoinRules rules_of_kind[] = {
	KIND(INNER) = {true, LEFTOVERS_NONE, LEFTOVERS_NONE},
	KIND(LEFT) = {true, LEFTOVERS_UNMATCHED, LEFTOVERS_NONE},
	KIND(RIGHT) = {true, LEFTOVERS_NONE, LEFTOVERS_UNMATCHED},
	KIND(FULL) = {true, LEFTOVERS_UNMATCHED, LEFTOVERS_UNMATCHED},
	KIND(SEMI) = {false, LEFTOVERS_MATCHED, LEFTOVERS_NONE},
	KIND(ANTI) = {false, LEFTOVERS_UNMATCHED, LEFTOVERS_NONE},
	KIND(RIGHT_SEMI) = {false, LEFTOVERS_NONE, LEFTOVERS_MATCHED},
	KIND(RIGHT_ANTI) = {false, LEFTOVERS_NONE, LEFTOVERS_UNMATCHED},
	KIND(SINGLE) = {false, LEFTOVERS_PARTNERED, LEFTOVERS_NONE},
	KIND(MARK) = {false, LEFTOVERS_MARKED, LEFTOVERS_NONE},
};

size_t
join_index_bytes(const Join *join, size_t rows)
{
	size_t keys = join->plan->n_keys;

	if (keys == 0)
		return rows * (join->conditions ? RANGE_INDEX_BYTES : sizeof(Cell));
	return rows * (KEY_INDEX_BYTES + (keys > 1 ? PACKED_KEY_BYTES : 0));
}

static Batch
table_columns_of(const Join *join, const Batch *batch, Arena *scratch)
{
	Batch kept = {batch->rows, ARENA_NEW(scratch, Vector, join->table_width)};

	for (uint32_t i = 0; i < join->table_width; i++)
	{
		const Vector *column = &batch->columns[join->sources[i]];

		kept.columns[i] = i < join->plan->n_keys
							  ? vector_as_key(column, join->table_types[i], batch->rows, scratch)
							  : *column;
	}
	return kept;
}

static bool
keep_piece(Operator *self, int number, const Batch *piece, Error *err)
{
	Join *join = self->state;
	size_t rows;

	if (join->spill)
		return join_spill_right_rows(self, number, piece, err);
	TRY(row_store_append(&join->stores[number], piece->columns, NULL, piece->rows,
						 &join->lanes[number].batch_arena, err));
	rows = atomic_fetch_add(&join->kept_rows, piece->rows) + piece->rows;
	if (budget_should_spill(self->memory, join_index_bytes(join, rows)) || rows > JOIN_MOST_ROWS)
		join_start_spilling(self);
	return true;
}

static bool
keep_right_rows(Operator *self, int number, const Batch *batch, Error *err)
{
	const Join *join = self->state;
	Arena *scratch = &join->lanes[number].batch_arena;
	Batch kept;

	arena_reset(scratch);
	kept = table_columns_of(join, batch, scratch);
	for (uint32_t first = 0; first < kept.rows;)
	{
		Batch piece = row_slice_within(&kept, join->table_width, first, PIECE_BYTES, scratch);

		TRY(keep_piece(self, number, &piece, err));
		first += piece.rows;
	}
	return true;
}

static ProgramScope
scope_of_pairs(const Operator *self)
{
	const Join *join = self->state;

	return operator_scope(self, &(Operator){.types = join->types, .width = join->pair_width});
}

static bool
build_index(Operator *self, Error *err)
{
	Join *join = self->state;
	JoinRules *rules = &join->rules;
	ProgramScope scope = scope_of_pairs(self);

	join->index = (JoinIndex){.keys = join->table.columns,
							  .nulls_match = join->nulls_match,
							  .key_count = join->plan->n_keys,
							  .rows = join->table.rows,
							  .existence_only = join_stops_at_first_match(join) &&
												!join->conditions && !join->test};
	if (join->plan->n_keys > 0 && join->table.rows > 0)
		TRY(join_index_build(&join->index, self, err));
	else if (join->conditions && join->table.rows >= RANGE_INDEX_ROWS)
		TRY(range_index_build(self, &scope, &join->table, join->places, &join->range_index, err));

	/* With one match at most, an outer join hands on the left batch as it is. */
	if (rules->gives_pairs && rules->left == LEFTOVERS_UNMATCHED && !join->is_block &&
		(join->plan->n_keys > 0 ? !join->index.next : join->table.rows <= 1))
		*rules = (JoinRules){false, LEFTOVERS_PARTNERED, rules->right};
	return true;
}

static bool
publish_filters(Operator *self, Error *err)
{
	const Join *join = self->state;
	const JoinIndex *index = &join->index;
	const KeyBitmap *bitmap = index->bitmap.bits && !index->packing ? &index->bitmap : NULL;

	for (size_t i = 0; i < join->plan->n_keys; i++)
	{
		const Drill__JoinKey *key = join->plan->keys[i];
		RuntimeFilter *filter;

		if (!key->has_runtime_filter)
			continue;
		TRY(runtime_filter_for_keys(self, join->types[key->left], &index->keys[i], index->rows,
									key->nulls_match, bitmap, &filter, err));
		TRY(runtime_filter_publish(filter, self, key->runtime_filter, err));
	}
	return true;
}

bool
join_build_table(Operator *self, RowStore *stores, int store_count, Error *err)
{
	Join *join = self->state;
	const RowTable *table = &join->table;

	TRY(row_table_take(&join->table, self, stores, store_count, 0, err));
	memory_promise(self->memory, 0);
	TRY(build_index(self, err));
	if (join->plan->null_aware)
		TRY(join_list_null_keys(self, err));
	if (join->rules.right != LEFTOVERS_NONE)
		TRY(join->right_matched = memory_alloc_zeroed(self->memory, table->rows, err));
	join->dictionary_ids = MEMORY_NEW(self->memory, uint64_t, table->width);
	for (uint32_t i = 0; i < table->width; i++)
		if (table->rows <=
			(table->columns[i].layout == LAYOUT_STRING ? STRING_DICTIONARY_ROWS : DICTIONARY_ROWS))
			join->dictionary_ids[i] = vector_new_dictionary_id();
	return true;
}

static Progress
finish_right(Operator *self, int lane, Error *err)
{
	Join *join = self->state;

	if (join->spill)
		return join_finish_spilled_right(self, err);
	TRY(join_build_table(self, join->stores, self->lanes, err));
	TRY(publish_filters(self, err));
	return PROGRESS_DONE;
}

static bool
check_keys(const Join *join, Error *err)
{
	const Drill__Join *plan = join->plan;

	if (plan->n_keys > MOST_KEYS)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "cannot join on more than %d keys", MOST_KEYS);
	for (size_t i = 0; i < plan->n_keys; i++)
	{
		const Drill__JoinKey *key = plan->keys[i];

		TRY(operator_check_columns(&key->left, 1, join->left_width, err));
		TRY(operator_check_columns(&key->right, 1, join->pair_width - join->left_width, err));
		if (!type_equal(join->types[key->left], join->types[join->left_width + key->right]))
			return error_bad_plan(err, "a join's keys differ in type");
		join->nulls_match[i] = key->nulls_match;
	}
	return true;
}

static bool
check_output(const Operator *self, Error *err)
{
	const Join *join = self->state;
	const Drill__Join *plan = join->plan;
	bool marks = plan->kind == DRILL__JOIN_KIND__MARK;
	Operator pairs = {.types = join->types, .width = join->pair_width + marks};

	if ((plan->null_aware || plan->test) && !marks)
		return error_bad_plan(err, "a join has a mark's options but no mark");
	if (plan->null_aware && (plan->test || plan->n_conditions > 0))
		return error_bad_plan(err, "a null-aware join has conditions");
	if (plan->test && plan->test->type->id != TYPE_BOOL)
		return error_bad_plan(err, "a mark's test is not boolean");
	return operator_check_output(self, &pairs, plan->output, plan->n_output, err);
}

static bool
compile_programs(Operator *self, Error *err)
{
	Join *join = self->state;
	const Drill__Join *plan = join->plan;
	ProgramScope scope = scope_of_pairs(self);

	if (plan->n_conditions > 0)
		TRY(program_compile(plan->conditions, plan->n_conditions, &scope, &join->conditions, err));
	return !plan->test || program_compile(&plan->test, 1, &scope, &join->test, err);
}

static bool
column_is_needed(const Join *join, uint32_t column)
{
	for (size_t i = 0; i < join->plan->n_output; i++)
		if (join->plan->output[i] == column)
			return true;
	return (join->conditions && program_uses_column(join->conditions, column)) ||
		   (join->test && program_uses_column(join->test, column));
}

static void
create_stores(Operator *self)
{
	Join *join = self->state;
	const Operator *right = self->inputs[1];
	size_t most = join->plan->n_keys + right->width;
	DataType *types = MEMORY_NEW(self->memory, DataType, most);
	uint32_t width = 0;

	join->sources = MEMORY_NEW(self->memory, uint32_t, most);
	join->places = MEMORY_NEW(self->memory, uint32_t, right->width);
	memset(join->places, 0xff, right->width * sizeof *join->places);
	for (; width < join->plan->n_keys; width++)
	{
		uint32_t column = join->sources[width] = join->plan->keys[width]->right;

		if (type_equality_is_bitwise(right->types[column]))
			join->places[column] = width;
	}
	for (uint32_t column = 0; column < right->width; column++)
		if (join->places[column] == NO_COLUMN && column_is_needed(join, join->left_width + column))
		{
			join->places[column] = width;
			join->sources[width++] = column;
		}
	for (uint32_t i = 0; i < width; i++)
		types[i] = right->types[join->sources[i]];
	join->table_types = types;
	join->table_width = width;
	join->stores = row_store_per_lane(self, types, width, 1);
}

static void
create_state(Operator *self)
{
	Join *join = self->state = MEMORY_NEW(self->memory, Join, 1);
	const Operator *left = self->inputs[0];
	const Operator *right = self->inputs[1];

	join->plan = self->plan->join;
	join->rules = rules_of_kind[join->plan->kind];
	join->left_width = left->width;
	join->pair_width = left->width + right->width;
	join->types = MEMORY_NEW(self->memory, DataType, join->pair_width + 1);
	memcpy(join->types, left->types, left->width * sizeof(DataType));
	memcpy(join->types + left->width, right->types, right->width * sizeof(DataType));
	join->types[join->pair_width] = type_plain(TYPE_BOOL);
	join->nulls_match = MEMORY_NEW(self->memory, bool, join->plan->n_keys);

	join->probing_lanes = self->lanes;
	join->lanes = MEMORY_NEW(self->memory, JoinLane, self->lanes);
	for (int i = 0; i < self->lanes; i++)
		join->lanes[i] = (JoinLane){.number = i,
									.batch_arena = {.memory = self->memory},
									.step_arena = {.memory = self->memory},
									.entries = {.heads = {.memory = self->memory}}};
}

bool
join_create(Operator *self, Error *err)
{
	if ((size_t) self->plan->join->kind >= LENGTH_OF(rules_of_kind))
		return error_bad_plan(err, "unknown kind of join");

	/* The left input's phases come last, so that its scans find the runtime filters. */
	TRY(operator_build_input(self, 1, err));
	fragment_add_drain(self, self->inputs[1], keep_right_rows);
	fragment_add_serial_phase(self, finish_right);
	TRY(operator_build_input(self, 0, err));

	create_state(self);
	TRY(check_keys(self->state, err));
	TRY(check_output(self, err));
	TRY(compile_programs(self, err));
	create_stores(self);
	self->next = join_next;
	return true;
}

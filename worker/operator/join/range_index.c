/*
 * range_index.c
 *		Finds a join's inequalities, sorts its table by them, and searches it.
 *
 * An operand is evaluated for rows that an earlier condition may guard it
 * against.  So an error here only means that the index is not used.
 */
#include "operator/join/range_index.h"

#include "operator/fragment.h"
#include "operator/sort/row_sort.h"
#include "operator/sort/sort_kernels.h"
#include "proto/function.h"

typedef enum Side
{
	SIDE_LEFT = 1,
	SIDE_RIGHT = 2
} Side;

/* One inequality between an operand of each side. */
typedef struct Limit
{
	Program *left; /* a null pointer if the join has no such inequality */
	Program *right;
	DataType type;
	int64_t *codes; /* of the right operand; once sorted, the greatest so far */
} Limit;

struct RangeIndex
{
	Limit upper; /* right <= left */
	Limit lower; /* right >= left */
	uint32_t *order;
	uint32_t rows;
};

static unsigned
sides_used(const Drill__Expr *expression, uint32_t left_width)
{
	unsigned sides = 0;

	if (expression->kind == DRILL__EXPR_KIND__COLUMN)
		return expression->index < left_width ? SIDE_LEFT : SIDE_RIGHT;
	for (size_t i = 0; i < expression->n_args; i++)
		sides |= sides_used(expression->args[i], left_width);
	return sides;
}

/* The type of a comparison's operands, if they have codes that can be compared. */
static bool
operands_have_codes(const Drill__Expr *comparison, DataType *type)
{
	DataType other;

	return comparison->n_args == 2 && type_decode(comparison->args[0]->type, type) &&
		   type_decode(comparison->args[1]->type, &other) && type->id == other.id &&
		   type->scale == other.scale && type_layout(*type) == type_layout(other) &&
		   layout_width(type_layout(other)) <= sizeof(int64_t);
}

static bool
consider_condition(RangeIndex *index, const Drill__Expr *condition, const ProgramScope *scope,
				   uint32_t left_width, Error *err)
{
	bool less = condition->index == FN_LESS || condition->index == FN_LESS_EQUAL;
	bool greater = condition->index == FN_GREATER || condition->index == FN_GREATER_EQUAL;
	DataType type;
	Limit *limit;
	int right;

	if (condition->kind != DRILL__EXPR_KIND__CALL || !(less || greater) ||
		!operands_have_codes(condition, &type))
		return true;
	right = sides_used(condition->args[0], left_width) != SIDE_RIGHT;
	limit = less == (right == 0) ? &index->upper : &index->lower;
	if (limit->left || sides_used(condition->args[right], left_width) != SIDE_RIGHT ||
		sides_used(condition->args[!right], left_width) != SIDE_LEFT)
		return true;
	limit->type = type;
	TRY(program_compile(&condition->args[right], 1, scope, &limit->right, err));
	return program_compile(&condition->args[!right], 1, scope, &limit->left, err);
}

/* Codes in the order of an operand's values.  False if it fails. */
static bool
encode_operand(Program *program, DataType type, int lane, const Batch *batch, int64_t null_code,
			   Arena *arena, int64_t *codes)
{
	Error ignored;
	Vector values;

	TRY(program_run(program, lane, batch, &values, &ignored));
	values = vector_canonical(&values, type, batch->rows, arena);
	sort_kernels()->encode(&values, 0, batch->rows, codes);
	for (uint32_t row = 0; values.nulls && row < batch->rows; row++)
		codes[row] = values.nulls[row] ? null_code : codes[row];
	return true;
}

/* Drops the limit if its right operand fails for some row. */
static bool
encode_table(Limit *limit, int64_t null_code, const Operator *owner, const RowTable *table,
			 const uint32_t *places, Error *err)
{
	SCOPED(arena_free) Arena scratch = {.memory = owner->memory};
	uint32_t left_width = owner->inputs[0]->width;
	uint32_t right_width = owner->inputs[1]->width;

	if (limit->left)
		TRY(limit->codes = memory_alloc(owner->memory, table->rows * sizeof(int64_t), err));
	for (uint32_t first = 0; limit->left && first < table->rows; first += BATCH_ROWS)
	{
		Batch batch = {.rows = MIN(table->rows - first, BATCH_ROWS)};

		TRY(fragment_check(owner->fragment, err));
		arena_reset(&scratch);
		batch.columns = ARENA_NEW(&scratch, Vector, left_width + right_width);
		for (uint32_t i = 0; i < right_width; i++)
			if (program_uses_column(limit->right, left_width + i))
				batch.columns[left_width + i] = vector_slice(&table->columns[places[i]], first);
		if (!encode_operand(limit->right, limit->type, 0, &batch, null_code, &scratch,
							limit->codes + first))
			limit->left = NULL;
	}
	return true;
}

static bool
keep_running_maximum(const RangeIndex *index, Limit *limit, const Operator *owner, Error *err)
{
	int64_t greatest = INT64_MIN;
	int64_t *sorted;

	if (!limit->left)
		return true;
	TRY(sorted = memory_alloc(owner->memory, index->rows * sizeof *sorted, err));
	for (uint32_t i = 0; i < index->rows; i++)
	{
		if (i % BATCH_ROWS == 0)
			TRY(fragment_check(owner->fragment, err));
		sorted[i] = greatest = MAX(greatest, limit->codes[index->order[i]]);
	}
	memory_free(limit->codes);
	limit->codes = sorted;
	return true;
}

static bool
sort_by_limits(RangeIndex *index, const Operator *owner, Error *err)
{
	DataType type = type_plain(TYPE_INT8);
	Vector codes = {.layout = LAYOUT_INT64,
					.values = index->upper.left ? index->upper.codes : index->lower.codes};
	RowTable table = {.rows = index->rows, .width = 1, .columns = &codes, .types = &type};

	TRY(row_sort(owner, &table, &(SortKey){.column = 0}, 1, &index->order, NULL, err));
	TRY(keep_running_maximum(index, &index->upper, owner, err));
	return keep_running_maximum(index, &index->lower, owner, err);
}

bool
range_index_build(const Operator *owner, const ProgramScope *scope, const RowTable *table,
				  const uint32_t *places, RangeIndex **out, Error *err)
{
	const Drill__Join *plan = owner->plan->join;
	RangeIndex *index = MEMORY_NEW(owner->memory, RangeIndex, 1);

	index->rows = table->rows;
	for (size_t i = 0; i < plan->n_conditions; i++)
		TRY(consider_condition(index, plan->conditions[i], scope, owner->inputs[0]->width, err));
	TRY(encode_table(&index->upper, INT64_MAX, owner, table, places, err));
	TRY(encode_table(&index->lower, INT64_MIN, owner, table, places, err));
	if (!index->upper.left && !index->lower.left)
		return true;
	*out = index;
	return sort_by_limits(index, owner, err);
}

/* All rows search in step, so that their cache misses overlap. */
static void
search_codes(const int64_t *sorted, uint32_t size, const int64_t *codes, uint32_t rows,
			 bool past_equals, uint32_t *restrict places)
{
	memset(places, 0, rows * sizeof *places);
	while (size > 0)
	{
		uint32_t step = (size + 1) / 2;

		for (uint32_t row = 0; row < rows; row++)
		{
			int64_t found = sorted[places[row] + step - 1];

			places[row] +=
				step & -(uint32_t) (past_equals ? found <= codes[row] : found < codes[row]);
		}
		size -= step;
	}
}

/* Where each left row's candidates start or end.  A NULL goes as far as it can towards the other end. */
static uint32_t *
find_edges(const RangeIndex *index, bool ends, int lane, const Batch *left, Arena *arena)
{
	const Limit *limit = ends ? &index->upper : &index->lower;
	uint32_t *places = ARENA_NEW(arena, uint32_t, left->rows);
	int64_t *codes = ARENA_NEW(arena, int64_t, left->rows);

	if (!limit->left)
	{
		for (uint32_t row = 0; row < left->rows; row++)
			places[row] = ends ? index->rows : 0;
		return places;
	}
	TRY(encode_operand(limit->left, limit->type, lane, left, ends ? INT64_MIN : INT64_MAX, arena,
					   codes));
	search_codes(limit->codes, index->rows, codes, left->rows, ends, places);
	return places;
}

bool
range_index_find(const RangeIndex *index, int lane, const Batch *left, Arena *arena,
				 RangeMatches *out)
{
	*out = (RangeMatches){.rows = index->order};
	TRY(out->starts = find_edges(index, false, lane, left, arena));
	TRY(out->ends = find_edges(index, true, lane, left, arena));
	for (uint32_t row = 0; row < left->rows; row++)
		out->total += out->ends[row] - MIN(out->starts[row], out->ends[row]);
	return true;
}

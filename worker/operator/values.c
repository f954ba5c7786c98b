/*
 * values.c
 *		Outputs rows that the plan spells out.
 */
#include "operator/operator.h"

typedef struct Values
{
	uint32_t next_row;
	Arena arena;
} Values;

static bool
read_column(Operator *self, uint32_t column, uint32_t rows, Vector *out, Error *err)
{
	Values *values = self->state;
	size_t width;

	*out = vector_create(self->types[column], rows, &values->arena);
	width = layout_width(out->layout);
	for (uint32_t row = 0; row < rows; row++)
	{
		size_t position = (size_t) (values->next_row + row) * self->width + column;
		const Drill__Expr *constant = self->plan->values->cells[position];
		Cell cell;

		if (!constant->has_value)
			vector_set_null(out, row, rows, &values->arena);
		else if (cell_from_bytes(constant->value, out->layout, &cell))
			memcpy((char *) out->values + row * width, &cell, width);
		else
			return error_bad_plan(err, "a constant of the wrong size");
	}
	return true;
}

static Progress
values_next(Operator *self, int lane, Batch *out, Error *err)
{
	Values *values = self->state;

	if (lane > 0 || values->next_row == self->plan->values->rows)
		return PROGRESS_DONE;

	arena_reset(&values->arena);
	out->rows = MIN(self->plan->values->rows - values->next_row, BATCH_ROWS);
	out->columns = ARENA_NEW(&values->arena, Vector, self->width);
	for (uint32_t i = 0; i < self->width; i++)
		TRY(read_column(self, i, out->rows, &out->columns[i], err));
	values->next_row += out->rows;
	return PROGRESS_MORE;
}

bool
values_create(Operator *self, Error *err)
{
	Values *values = self->state = MEMORY_NEW(self->memory, Values, 1);

	if (self->plan->values->n_cells != (size_t) self->plan->values->rows * self->width)
		return error_bad_plan(err, "wrong number of values");
	values->arena.memory = self->memory;
	self->next = values_next;
	return true;
}

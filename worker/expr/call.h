/*
 * call.h
 *		What the body of a scalar function is given, and must do.
 *
 * The evaluator deals with dictionaries, so each argument is flat or
 * constant.  result is flat, in the canonical layout of the call's type, with
 * room for call->rows values.  A body may instead point it at other memory
 * that lasts as long as the arena, or choose a narrower numeric layout.
 *
 * For a strict function, result->nulls already marks the rows with a NULL
 * argument, and strings there are already empty.  The body must raise no
 * error for those rows.  It adds NULLs of its own with call_set_null.
 */
#ifndef DRILL_CALL_H
#define DRILL_CALL_H

#include "expr/environment.h"
#include "proto/function.h"
#include "vector/vector.h"

typedef struct Call
{
	uint32_t rows; /* 1 to BATCH_ROWS */
	uint32_t arg_count;
	const Vector *args;
	const DataType *arg_types;
	DataType type;
	const Collation *collation;
	const Environment *environment;

	Arena *arena; /* for the result; lasts until the next batch */

	/*
	 * The body's own, such as a compiled pattern: null at first, then kept for
	 * this call site and thread, in memory.  An argument that is constant in
	 * one batch may have another value in the next.
	 */
	void *state;
	Memory *memory;
} Call;

typedef bool (*FunctionBody)(Call *call, Vector *result, Error *err);

#define FUNCTION(id, label, body, flags) MUST_CHECK bool body(Call *, Vector *, Error *);
#include "proto/function/all.def"

#define CALL_ARG(type, call, position, row) VECTOR_AT(type, &(call)->args[position], row)

/* Loops over the rows whose result is not NULL yet. */
#define for_each_live_row(row, call, result)                                                       \
	for (uint32_t row = 0; (row) < (call)->rows; (row)++)                                          \
		if (!(result)->nulls || !(result)->nulls[row])

/* Safe even where result->nulls is shared with an argument. */
void call_set_null(Call *call, Vector *result, uint32_t row);

/* The rows where a flat argument is NULL, or a null pointer.  It may be an argument's own mask. */
uint8_t *call_null_rows(const Call *call);

/* Sets up *result as described above, and runs the body; once only, if all arguments are constant. */
MUST_CHECK bool call_run(FunctionId id, Call *call, Vector *result, Error *err);
MUST_CHECK bool call_run_body(FunctionBody body, bool strict, Call *call, Vector *result,
							  Error *err);

#endif

/*
 * program.h
 *		Evaluates expressions over batches.
 *
 * A program keeps separate scratch space for each lane, so lanes can run it
 * at once.  Results last until the lane's next call, or as long as the input
 * if that is shorter.  What depends on one dictionary vector alone is worked
 * out once per dictionary, and comes out as a dictionary vector.  No error is
 * raised for a value that no row has.
 */
#ifndef DRILL_PROGRAM_H
#define DRILL_PROGRAM_H

#include "expr/environment.h"
#include "vector/vector.h"

/* About as deep as PostgreSQL goes with its default stack. */
#define EXPRESSION_MOST_DEPTH 4000

typedef struct Program Program;

/* What expressions are compiled against. */
typedef struct ProgramScope
{
	const DataType *types; /* of the input's columns */
	uint32_t width;
	int lanes;
	const Environment *environment;
	Memory *memory;
} ProgramScope;

/* The messages must outlive the program.  Parts that they share are computed once. */
MUST_CHECK bool program_compile(Drill__Expr *const *expressions, size_t count,
								const ProgramScope *scope, Program **out, Error *err);

/* Only the columns that it uses need be set in its input. */
bool program_uses_column(const Program *program, uint32_t column);

/* Gives one vector per expression, in any form. */
MUST_CHECK bool program_run(Program *program, int lane, const Batch *input, Vector *results,
							Error *err);

/*
 * The most rows that the lane's next program_run should be given.  It is below
 * BATCH_ROWS until it is known that the values which the program builds are short.
 */
uint32_t program_most_rows(const Program *program, int lane);

/*
 * Takes the expressions as conditions, and lists the rows that pass them all.
 * One that can fail sees only the rows that passed those before it.  *rows is
 * the program's own memory.
 */
MUST_CHECK bool program_select(Program *program, int lane, const Batch *input,
							   const uint32_t **rows, uint32_t *count, Error *err);

/* In its canonical layout.  False for NULL, and for an expression that needs a row or fails. */
bool program_evaluate_constant(const Drill__Expr *expr, DataType type,
							   const Environment *environment, Arena *arena, Cell *out);

#endif

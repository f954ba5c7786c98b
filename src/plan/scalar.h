/*
 * scalar.h
 *		Scalar expressions of our plan tree.
 *
 * A Scalar is never changed once made, so trees share parts freely.
 * Everything is allocated in the current memory context.
 */
#ifndef DRILL_SCALAR_H
#define DRILL_SCALAR_H

#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"

#include "plan/each.h"
#include "proto/function.h"
#include "proto/value.h"

/* Estimates about a column.  Each number is negative if unknown. */
typedef struct ColumnEstimate
{
	double distinct;
	double null_fraction;
	double width;
	bool has_range; /* of a number, date or time, in the type's own unit */
	double least;
	double greatest;
} ColumnEstimate;

/* One Rel defines a column; it is then known by its address wherever it flows. */
typedef struct Column
{
	int id; /* for sets of columns; unique in a plan */
	DataType type;
	const char *name;		  /* for EXPLAIN */
	ColumnEstimate estimate;  /* the optimizer's */
	double unjoined_distinct; /* before any join has narrowed it, or 0 */
} Column;

typedef enum ScalarKind
{
	SCALAR_COLUMN, /* of the input, or in a subquery, of any query around it */
	SCALAR_CONSTANT,
	SCALAR_PARAMETER, /* a constant that is known only when execution starts */
	SCALAR_CALL,
	SCALAR_AND, /* these four are as in expr.proto */
	SCALAR_OR,
	SCALAR_CASE,
	SCALAR_COALESCE,
	SCALAR_SUBQUERY /* the optimizer turns it into a join */
} ScalarKind;

typedef enum SubqueryKind
{
	SUBQUERY_EXISTS,
	SUBQUERY_VALUE, /* its one argument at the query's one row, or NULL with no row */
	SUBQUERY_ANY	/* the three-valued OR of its one argument over the query's rows */
} SubqueryKind;

typedef struct Scalar
{
	ScalarKind kind;
	DataType type;
	List *args;

	Column *column;

	Cell value; /* in the type's canonical layout */
	bool is_null;

	int parameter; /* a position in the values given to rel_encode */

	FunctionId function;
	int collation; /* a position in the plan's Environment; 0 is C */

	SubqueryKind subquery_kind;
	struct Rel *query; /* the argument may use its columns, as well as outer ones */
} Scalar;

/* Starts the numbering of a new plan's columns. */
extern void column_numbering_reset(void);
extern Column *column_create(DataType type, const char *name);

extern Scalar *scalar_column(Column *column);

/* A null pointer gives NULL.  A long string's bytes are borrowed. */
extern Scalar *scalar_constant(DataType type, const Cell *value);
extern Scalar *scalar_bool(bool value);
extern Scalar *scalar_int8(int64 value);
extern Scalar *scalar_parameter(DataType type, int parameter);
extern Scalar *scalar_call(FunctionId function, DataType type, List *args, int collation);

/* A call that gives a boolean, under the C collation. */
extern Scalar *scalar_test(FunctionId function, List *args);

/* With no arguments these are true and false; with one, it. */
extern Scalar *scalar_and(List *args);
extern Scalar *scalar_or(List *args);

/* These widen their results to a common type. */
extern Scalar *scalar_case(List *args);
extern Scalar *scalar_coalesce(List *args);

extern Scalar *scalar_subquery(SubqueryKind kind, struct Rel *query, Scalar *argument);

/*
 * The type that holds the values of two types with one TypeId, each keeping
 * its display scale: numerics of different scales give SCALE_VARIES.
 */
extern DataType scalar_common_type(DataType a, DataType b);

/* A cast that cannot fail and keeps order, as to a common type.  Folds what constants it can. */
extern Scalar *scalar_widen(Scalar *scalar, DataType type);

extern bool scalar_is_call(const Scalar *scalar, FunctionId function);
extern bool scalar_equal(const Scalar *a, const Scalar *b);
extern bool scalar_has_subquery(const Scalar *scalar);
extern bool scalar_can_fail(const Scalar *scalar);

/* The terms of an AND, or else the scalar alone. */
extern List *scalar_conjuncts(Scalar *scalar);

/* The ids of the columns that it needs from outside, its subqueries' needs included. */
extern Bitmapset *scalar_column_ids(const Scalar *scalar);
extern Bitmapset *scalars_column_ids(const List *scalars);
extern Bitmapset *columns_ids(const List *columns);

/* A copy with each argument passed through map, or the scalar itself if none changed. */
typedef Scalar *(*ScalarMap)(Scalar *scalar, void *context);
extern Scalar *scalar_map_args(Scalar *scalar, ScalarMap map, void *context);

#endif

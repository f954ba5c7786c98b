/*
 * rel.h
 *		Relational operators of our plan tree.
 *
 * The translator builds the tree, the optimizer rewrites it in place and adds
 * exchanges, and the Foreman cuts it there.  Each Rel has one parent, except
 * that several REL_SHARED may read one definition.  plan.proto says what each
 * operator does.
 *
 * Only REL_SORT gives an order, and only filters, projections and limits
 * keep it.
 */
#ifndef DRILL_REL_H
#define DRILL_REL_H

#include "plan/scalar.h"
#include "proto/aggregate.h"
#include "proto/plan.pb-c.h"

typedef enum RelKind
{
	REL_SCAN,	   /* defines a column for each of its sources */
	REL_UPLOAD,	   /* rows that the backend computes and sends, as from a heap table */
	REL_VALUES,	   /* rows of constants and parameters */
	REL_SHARED,	   /* reads a definition that runs once, as a CTE does */
	REL_FILTER,	   /* its input's columns */
	REL_PROJECT,   /* its input's columns, and one more for each expression */
	REL_EXPAND,	   /* the same, with an output row for each list of expressions in rows */
	REL_AGGREGATE, /* its keys, and a column for each call */
	REL_JOIN,	   /* the columns of the sides that its kind outputs, and a mark */
	REL_SORT,
	REL_LIMIT,
	REL_UNION,
	REL_WINDOW,	 /* its input's columns, and one more for each call */
	REL_UNNEST,	 /* its input's columns, and the function's */
	REL_EXCHANGE /* a receiver here, and a sender on top of its input */
} RelKind;

/* Where a scan's column comes from. */
typedef struct ColumnSource
{
	int attribute; /* its number in the foreign table */
	List *subpath; /* C strings; see ScanColumn in table.proto */
} ColumnSource;

typedef struct OrderKey
{
	Column *column;
	bool descending;
	bool nulls_first;
	int collation;
} OrderKey;

typedef struct AggregateCall
{
	AggregateId function;
	DataType type;
	List *args;		/* Columns */
	Column *filter; /* or null */
	bool distinct;
	List *order; /* OrderKeys */
	int collation;
} AggregateCall;

typedef struct WindowFrame
{
	Drill__FrameUnit unit;
	Drill__FrameEdgeKind start;
	Drill__FrameEdgeKind end;
	Scalar *start_offset; /* a constant or parameter, or null */
	Scalar *end_offset;
	Drill__FrameExclusion exclusion;
} WindowFrame;

typedef struct JoinKey
{
	Column *left;
	Column *right;
	bool nulls_match;
	int runtime_filter; /* 0 for none */
} JoinKey;

/* A runtime filter that a scan applies. */
typedef struct FilterTarget
{
	int runtime_filter;
	Column *column;
} FilterTarget;

typedef struct Rel
{
	RelKind kind;
	List *inputs;
	List *defined; /* the Columns that it makes */

	/* Scans, filters and joins: Scalars that must all be true, in PostgreSQL's order. */
	List *conditions;

	List *expressions; /* project: a Scalar for each defined column */
	List *rows;		   /* values, expand: Lists of such Scalars */
	List *keys;	 /* Columns: an aggregate's groups, a window's partition, an exchange's hash */
	List *calls; /* aggregate, window: an AggregateCall for each defined column */
	List *order; /* sort, window, merge exchange: OrderKeys */

	/* Union: for each input, a List of its Columns that become the defined ones. */
	List *branches;

	struct
	{
		Oid relation;
		const struct FileSource *files; /* in place of a relation, for drill.read */
		Oid user;						/* whose mapping is used */
		List *sources;					/* a ColumnSource for each defined column */
		List *filter_targets;
		Drill__Database *database; /* of another database, while it is dispatched */
		double table_rows;		   /* the optimizer's estimate, before any condition */
		double table_bytes;
		bool is_local; /* each worker reads its own files, so all must take part */
	} scan;

	struct
	{
		int number;		 /* the translator's name for the plan that gives the rows */
		List *positions; /* of each defined column in that plan's output, from 0 */
	} upload;

	struct
	{
		struct Rel *definition; /* uses no outer column */
		List *columns;			/* those of its columns that become the defined ones */
	} shared;

	struct
	{
		/* Until the optimizer is done with it, the right input may use the left's columns. */
		Drill__JoinKind kind;
		List *keys; /* JoinKeys, which the optimizer takes out of the conditions */
		bool null_aware;
		Scalar *test;
	} join;

	/* A limit's bounds: bigint constants or parameters, or null.  A top-N sort has them too. */
	Scalar *offset;
	Scalar *count;
	int runtime_filter; /* of a top-N; 0 for none */

	bool partial; /* an aggregate or limit that another one finishes */
	WindowFrame frame;

	struct
	{
		uint32 function;
		List *args; /* Columns */
		bool ordinality;
		bool keep_empty;
	} unnest;

	Drill__ExchangeKind exchange;

	/* Set by the optimizer, except for an upload's estimate. */
	double estimated_rows;
	List *output; /* the Columns that it outputs, in order */
	bool single;  /* its fragment must have width one */

	/* Set by the Foreman: its fragment and number there; of an exchange, the receiver's. */
	int major;
	int operator_id;
	int sending_major;
} Rel;

static inline Rel *
rel_input(const Rel *rel)
{
	return linitial(rel->inputs);
}

static inline Rel *
rel_right(const Rel *rel)
{
	return lsecond(rel->inputs);
}

/* For the kinds that have no constructor below.  input may be null. */
extern Rel *rel_create(RelKind kind, Rel *input);

/* With no conditions, this is the input itself. */
extern Rel *rel_filter(Rel *input, List *conditions);

/* With no order, this is the input itself. */
extern Rel *rel_sort(Rel *input, List *order);

extern Rel *rel_join(Drill__JoinKind kind, Rel *left, Rel *right, List *conditions);

/* Widens each branch's Columns to common types. */
extern Rel *rel_union(List *inputs, List *branches);
extern Rel *rel_shared(Rel *definition, List *columns);

/* A column with the scalar's value.  Puts a projection on top of *rel if it has to. */
extern Column *rel_compute(Rel **rel, Scalar *scalar, const char *name);

/* The same for a given column. */
extern void rel_define(Rel **rel, Column *column, Scalar *scalar);

/* The column for a call of an aggregate or window, which is added unless it is there. */
extern Column *rel_add_call(Rel *rel, AggregateCall *call);

extern bool join_outputs_left(Drill__JoinKind kind);
extern bool join_outputs_right(Drill__JoinKind kind);

/* The Columns that a parent may use. */
extern List *rel_columns(const Rel *rel);
extern Bitmapset *rel_column_ids(const Rel *rel);

/* The ids of the columns that the whole tree needs from queries around it. */
extern Bitmapset *rel_outer_ids(const Rel *rel);

/* A copy of the tree with columns of its own.  Replaces the Columns in *columns by their copies. */
extern Rel *rel_copy(const Rel *rel, List **columns);

#endif

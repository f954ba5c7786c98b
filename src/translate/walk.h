/*
 * walk.h
 *		Translates a subtree of PostgreSQL's plan, node by node.
 *
 * The translation of a node gives a Stream: the rows as they are before the
 * node's own conditions and target list, which walk.c then applies.  Nothing
 * is sorted on the way.  A Stream only notes the order that PostgreSQL's node
 * promises, and whoever depends on that order sorts.
 */
#ifndef DRILL_TRANSLATE_WALK_H
#define DRILL_TRANSLATE_WALK_H

#include "cluster/cluster.h"
#include "translate/context.h"
#include "translate/statement.h"

/* What the leaves of a node's expressions stand for. */
typedef struct Scope
{
	/* A Scalar for each output of the inputs, or null for one that nobody needs. */
	List *outer;
	List *inner;

	/* Other leaves, such as a table's Vars and Aggrefs, and a Scalar for each. */
	List *leaves;
	List *values;

	/* Inside "CASE x WHEN": x, its value, and the scope that it is in. */
	Expr *case_expression;
	Scalar *case_value;
	const struct Scope *case_scope;

	bool is_conditional; /* in a branch of CASE or COALESCE, which PostgreSQL may never take */
} Scope;

typedef struct Stream
{
	Rel *rel;
	Scope scope;
	List *conditions; /* Exprs that are still to be applied */
	List *order;	  /* OrderKeys */
} Stream;

/* A plan that the backend runs, and whose rows it sends to the workers. */
typedef struct Upload
{
	Plan *plan;
	Bitmapset *needed;
} Upload;

/* The position, in an upload, of a column that numbers its rows and so stands for their order. */
#define UPLOAD_ROW_NUMBER (-1)

/* What a translation has taken on so far.  Its Lists only grow, so that a failed part can be undone. */
typedef struct Gathered
{
	const Cluster *cluster;
	List *parameters;  /* Params that the backend evaluates */
	List *uploads;	   /* Uploads */
	List *init_plans;  /* the SubPlans that hung on translated nodes */
	List *absorbed;	   /* the plan_id of each translated subplan */
	List *definitions; /* of shared subplans; see subquery.c */
	List *cte_scans;   /* the translated CteScans */
	List *row_numbers; /* Columns at UPLOAD_ROW_NUMBER */
	List *reasons;	   /* why parts that read files became uploads */

	int scans;
	bool combines; /* does more with rows than pass them on */
	double uploaded_rows;
	double pulled_rows; /* what the backend would receive if nothing were uploaded */
} Gathered;

/* The left side of a nested loop, until the function on its right takes it; see nested.h. */
typedef struct Lateral
{
	const Stream *left;
	bool keeps_left; /* it is a LEFT JOIN */
} Lateral;

typedef struct PlanWalk
{
	const Statement *statement;
	Gathered gathered;

	/* By number, the value of each executor parameter that a translated node sets. */
	Scalar **bindings;
	Lateral lateral;

	Bitmapset *kept_ctes; /* by plan_id: these have readers elsewhere, so the backend runs them */

	/* If set, why the optimizer could not make joins of all the subqueries.  None is shipped then. */
	const char *keeps_subqueries;
} PlanWalk;

/* walk.c */

/* A node before its own conditions and target list.  needed is what its parent uses of the latter. */
extern Stream *walk_node(Translation *translation, const Plan *plan, const Bitmapset *needed);

/* A whole node: scope.outer has its outputs, which are columns. */
extern Stream *walk_whole(Translation *translation, const Plan *plan, const Bitmapset *needed);

/* The same, or else an upload of its rows. */
extern Stream *walk_plan(Translation *translation, const Plan *plan, const Bitmapset *needed);

/* The same for an input of parent, of which "needed" is used. */
extern Stream *walk_input(Translation *translation, const Plan *parent, const Plan *input,
						  const Bitmapset *needed);

extern Gathered walk_save(const PlanWalk *walk);

/* Forgets all since then, and the refusal, which it returns. */
extern const char *walk_undo(Translation *translation, const Gathered *saved);

/* Whether any of these parameters, or any in the expression, depends on a translated node. */
extern bool walk_binds(const PlanWalk *walk, const Bitmapset *parameters);
extern bool walk_binds_expression(const PlanWalk *walk, const void *expression);

extern Stream *stream_over(Rel *rel);
extern Column *stream_output(const Stream *stream, int position);
extern void stream_define(Stream *stream, const void *leaf, Scalar *value);

/* Adds a filter for Exprs in the stream's scope. */
extern bool stream_filter(Translation *translation, Stream *stream, const List *conditions);

/* Each of these translates nodes of some kinds, as walk_node does. */
typedef Stream *NodeTranslator(Translation *translation, const Plan *plan, const Bitmapset *needed);

extern NodeTranslator scan_translate_files, scan_translate_values, scan_translate_result,
	scan_translate_subquery, scan_translate_cte, upload_translate_scan, append_translate,
	join_translate, group_translate_aggregate, group_translate_group, distinct_translate_unique,
	distinct_translate_set_operation, window_translate, order_translate_sort, limit_translate;

/* scan.c: reads the given attributes, and appends a Column for each to *columns. */
extern Rel *scan_create(Oid relation, Oid user, const Bitmapset *attributes, List **columns);

/* For drill.read.  Its one attribute is the record. */
extern Rel *scan_create_records(const struct FileSource *files, bool reads_record);

/* append.c: the rows of all the Streams, which have so many outputs, in no order. */
extern Stream *append_unite(Translation *translation, const List *inputs, int width);

/* upload.c: as walk_whole. */
extern Stream *upload_translate(Translation *translation, const Plan *plan,
								const Bitmapset *needed);

/* limit.c: the first rows in the stream's order.  Either bound may be null. */
extern void limit_stream(Stream *stream, Scalar *offset, Scalar *count);
extern bool limit_apply(Translation *translation, Stream *stream, const Limit *limit);

/* window.c: a column with a ranking function's value. */
extern Column *window_add_rank(Stream *stream, AggregateId function, List *partition, List *order);

#endif

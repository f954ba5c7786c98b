/*
 * version.h
 *		All that differs among PostgreSQL 15, 16, 17 and 18.
 *
 * No other file tests the version.  Each difference has a name here, which
 * means the same on all four.
 */
#ifndef DRILL_COMPAT_VERSION_H
#define DRILL_COMPAT_VERSION_H

/* The translator reads plan nodes, whose meaning changes between major versions. */
#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "drill_fdw needs PostgreSQL 15, 16, 17 or 18: name its pg_config with PG_CONFIG"
#endif

#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_proc.h"
#include "commands/explain.h"
#include "commands/vacuum.h"
#include "executor/execPartition.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/pathnode.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/guc_tables.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

#include "proto/environment.pb-c.h"

#define SINCE_16 (PG_VERSION_NUM >= 160000)
#define SINCE_17 (PG_VERSION_NUM >= 170000)
#define SINCE_18 (PG_VERSION_NUM >= 180000)

#if SINCE_16
#include "varatt.h"
#endif
#if SINCE_18
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

/* Privileges */

#if SINCE_16
#define compat_function_access(function, user)                                                     \
	object_aclcheck(ProcedureRelationId, function, user, ACL_EXECUTE)
#define compat_server_access(server, user)                                                         \
	object_aclcheck(ForeignServerRelationId, server, user, ACL_USAGE)
#define compat_owns_relation(relation, user) object_ownercheck(RelationRelationId, relation, user)
#else
#define compat_function_access(function, user) pg_proc_aclcheck(function, user, ACL_EXECUTE)
#define compat_server_access(server, user) pg_foreign_server_aclcheck(server, user, ACL_USAGE)
#define compat_owns_relation(relation, user) pg_class_ownercheck(relation, user)
#endif

/* The owner of the view through which a statement names a table, or else InvalidOid. */
static inline Oid
compat_view_owner(const PlannedStmt *planned, const RangeTblEntry *entry)
{
#if SINCE_16
	if (entry->perminfoindex == 0)
		return InvalidOid;
	return getRTEPermissionInfo(planned->permInfos, (RangeTblEntry *) entry)->checkAsUser;
#else
	return entry->checkAsUser;
#endif
}

/* The role as which a scan reads.  Unlike the above, this also holds for a partition. */
static inline Oid
compat_scan_user(const PlannedStmt *planned, const Scan *scan)
{
	Oid owner = compat_view_owner(planned, rt_fetch(scan->scanrelid, planned->rtable));

#if SINCE_16
	if (IsA(scan, ForeignScan))
		owner = ((const ForeignScan *) scan)->checkAsUser;
#endif
	return OidIsValid(owner) ? owner : GetUserId();
}

/* Calls whose arguments have changed */

#if SINCE_18
#define COMPAT_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count
#define COMPAT_RUN_ARGUMENTS query, direction, count
#define compat_analysis_delay_point() vacuum_delay_point(true)
#else
#define COMPAT_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define COMPAT_RUN_ARGUMENTS query, direction, count, once
#define compat_analysis_delay_point() vacuum_delay_point()
#endif

static inline ForeignPath *
compat_scan_path(PlannerInfo *root, RelOptInfo *rel, Cost startup, Cost total)
{
#if SINCE_18
	return create_foreignscan_path(root, rel, NULL, rel->rows, 0, startup, total, NIL,
								   rel->lateral_relids, NULL, NIL, NIL);
#elif SINCE_17
	return create_foreignscan_path(root, rel, NULL, rel->rows, startup, total, NIL,
								   rel->lateral_relids, NULL, NIL, NIL);
#else
	return create_foreignscan_path(root, rel, NULL, rel->rows, startup, total, NIL,
								   rel->lateral_relids, NULL, NIL);
#endif
}

/* A Var for each column.  With dropped ones, each of those is a NULL constant. */
static inline List *
compat_table_columns(RangeTblEntry *table, int varno, bool with_dropped)
{
	List *columns = NIL;

#if SINCE_18
	expandRTE(table, varno, 0, VAR_RETURNING_DEFAULT, -1, with_dropped, NULL, &columns);
#else
	expandRTE(table, varno, 0, -1, with_dropped, NULL, &columns);
#endif
	return columns;
}

/* TZ, DTZ, DYNTZ or UNKNOWN_FIELD. */
static inline int
compat_zone_abbreviation(char *lowered, int *east)
{
	pg_tz *zone;
#if SINCE_16
	DateTimeErrorExtra unused;
	int kind;

	return DecodeTimezoneAbbrev(0, lowered, &kind, east, &zone, &unused) == 0 ? kind : DYNTZ;
#else
	return DecodeTimezoneAbbrev(0, lowered, east, &zone);
#endif
}

/* Whether the column is computed at each use, so that no file has it. */
static inline bool
compat_column_is_virtual(const FormData_pg_attribute *attribute)
{
#if SINCE_18
	return attribute->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL;
#else
	return false;
#endif
}

static inline bool
compat_column_is_absent(const FormData_pg_attribute *attribute)
{
	return attribute->attisdropped || compat_column_is_virtual(attribute);
}

/* Plans */

/* The executor's flag for EXPLAIN (GENERIC_PLAN), under which parameters have no values. */
#if SINCE_16
#define COMPAT_EXPLAIN_GENERIC EXEC_FLAG_EXPLAIN_GENERIC
#else
#define COMPAT_EXPLAIN_GENERIC 0
#endif

/* Whether the planner relies on the order in which a CTE gives its rows. */
#define COMPAT_CTE_KEEPS_ORDER SINCE_17

/* A right semi or right anti join as the plain one that it mirrors; any other as it is. */
static inline JoinType
compat_unmirrored_join(JoinType type)
{
#if SINCE_18
	if (type == JOIN_RIGHT_SEMI)
		return JOIN_SEMI;
#endif
#if SINCE_16
	if (type == JOIN_RIGHT_ANTI)
		return JOIN_ANTI;
#endif
	return type;
}

static inline List *
compat_merge_conditions(const ModifyTable *modify)
{
#if SINCE_17
	return modify->mergeJoinConditions;
#else
	return NIL;
#endif
}

/* The nodes of SQL/JSON, which can fail without calling a function. */
static inline bool
compat_is_json_syntax(const Node *node)
{
#if SINCE_17
	if (IsA(node, JsonExpr))
		return true;
#endif
#if SINCE_16
	if (IsA(node, JsonConstructorExpr) || IsA(node, JsonIsPredicate))
		return true;
#endif
	return false;
}

/* What INTERSECT or EXCEPT compares. */
typedef struct SetOperationKeys
{
	const AttrNumber *positions;
	const Oid *equalities;
	const Oid *collations;

	/* The column that tells the sides apart, where they share one input; else 0. */
	AttrNumber flag;

	/* Where there are two inputs and they are sorted, their order; else null. */
	const Oid *sort_operators;
	const bool *nulls_first;
} SetOperationKeys;

static inline SetOperationKeys
compat_set_operation_keys(const SetOp *plan)
{
#if SINCE_18
	SetOperationKeys keys = {plan->cmpColIdx, plan->cmpOperators, plan->cmpCollations, .flag = 0};
	Oid *equalities;

	if (plan->strategy != SETOP_SORTED)
		return keys;
	keys.equalities = equalities = palloc(plan->numCols * sizeof(Oid));
	keys.sort_operators = plan->cmpOperators;
	keys.nulls_first = plan->cmpNullsFirst;
	for (int i = 0; i < plan->numCols; i++)
		equalities[i] = get_equality_op_for_ordering_op(plan->cmpOperators[i], NULL);
	return keys;
#else
	return (SetOperationKeys){plan->dupColIdx, plan->dupOperators, plan->dupCollations,
							  .flag = plan->flagColIdx};
#endif
}

/* How an Append or a MergeAppend prunes its inputs as it runs, or null. */
static inline PartitionPruneInfo *
compat_pruning_of(const PlannedStmt *planned, const Plan *plan)
{
#if SINCE_18
	int position = IsA(plan, Append) ? ((const Append *) plan)->part_prune_index
									 : ((const MergeAppend *) plan)->part_prune_index;

	return position < 0 ? NULL : list_nth(planned->partPruneInfos, position);
#else
	return IsA(plan, Append) ? ((const Append *) plan)->part_prune_info
							 : ((const MergeAppend *) plan)->part_prune_info;
#endif
}

/* The inputs that are left when execution starts.  The node's executor must be new. */
static inline Bitmapset *
compat_prune_at_start(const PlannedStmt *planned, PlanState *node, PartitionPruneInfo *pruning,
					  int count)
{
	EState *executor = node->state;
	Bitmapset *inputs;

#if SINCE_18
	ExecInitRangeTable(executor, planned->rtable, planned->permInfos,
					   bms_copy(planned->unprunableRelids));
	executor->es_part_prune_infos = list_make1(pruning);
	ExecDoInitialPruning(executor);
	ExecInitPartitionExecPruning(node, count, 0, pruning->relids, &inputs);
#elif SINCE_16
	ExecInitRangeTable(executor, planned->rtable, planned->permInfos);
	ExecInitPartitionPruning(node, count, pruning, &inputs);
#else
	ExecInitRangeTable(executor, planned->rtable);
	ExecInitPartitionPruning(node, count, pruning, &inputs);
#endif
	return inputs;
}

/* Collations */

/* Columns of pg_database and pg_collation.  One that this version lacks is 0. */
#if SINCE_17
#define COMPAT_DATABASE_LOCALE Anum_pg_database_datlocale
#define COMPAT_COLLATION_LOCALE Anum_pg_collation_colllocale
#else
#define COMPAT_DATABASE_LOCALE Anum_pg_database_daticulocale
#define COMPAT_COLLATION_LOCALE Anum_pg_collation_colliculocale
#endif
#if SINCE_16
#define COMPAT_DATABASE_RULES Anum_pg_database_daticurules
#define COMPAT_COLLATION_RULES Anum_pg_collation_collicurules
#else
#define COMPAT_DATABASE_RULES 0
#define COMPAT_COLLATION_RULES 0
#endif

#if SINCE_18
#define compat_order_is_c(collation) (pg_newlocale_from_collation(collation)->collate_is_c)
#define compat_letters_are_c(collation) (pg_newlocale_from_collation(collation)->ctype_is_c)
#else
#define compat_order_is_c(collation) lc_collate_is_c(collation)
#define compat_letters_are_c(collation) lc_ctype_is_c(collation)
#endif

/* Functions that some versions lack, or name otherwise */

#define COMPAT_NO_FUNCTION OID_MAX

#if SINCE_16
#define COMPAT_F_ANY_VALUE F_ANY_VALUE
#else
#define COMPAT_F_ANY_VALUE COMPAT_NO_FUNCTION
#endif

#if SINCE_18
#define COMPAT_F_MIN_BYTEA F_MIN_BYTEA
#define COMPAT_F_MAX_BYTEA F_MAX_BYTEA
#else
#define COMPAT_F_MIN_BYTEA COMPAT_NO_FUNCTION
#define COMPAT_F_MAX_BYTEA COMPAT_NO_FUNCTION
#define F_REVERSE_TEXT F_REVERSE
#endif

/* Answers */

/* Whether the scale of power(x, 2) depends on the size of x. */
#define COMPAT_POWER_SCALE_VARIES SINCE_16

#define COMPAT_INFINITE_INTERVALS SINCE_17

/* This changed in minor releases, which need no new build, so the server itself is asked. */
static inline bool
compat_right_wraps(void)
{
	Datum rest = OidFunctionCall2(F_RIGHT, CStringGetTextDatum("a"), Int32GetDatum(PG_INT32_MIN));

	return VARSIZE_ANY_EXHDR(DatumGetTextPP(rest)) > 0;
}

/* What workers must do otherwise than for 15. */
static inline uint32
compat_behaviors(void)
{
	uint32 behaviors = compat_right_wraps() ? DRILL__BEHAVIOR__RIGHT_WRAPS : 0;

	if (SINCE_16)
		behaviors |= DRILL__BEHAVIOR__NUMBER_LITERALS | DRILL__BEHAVIOR__CHECKED_ELAPSED |
					 DRILL__BEHAVIOR__BOUNDED_BUCKETS;
	if (COMPAT_INFINITE_INTERVALS)
		behaviors |= DRILL__BEHAVIOR__INFINITE_INTERVALS;
	if (SINCE_18)
		behaviors |= DRILL__BEHAVIOR__EXACT_BUCKETS | DRILL__BEHAVIOR__SIGNED_QUARTERS |
					 DRILL__BEHAVIOR__JSON_NULL_CASTS;
	return behaviors;
}

/*
 * Settings
 *
 * 15 sorts all settings anew for each that is defined, unless that one comes
 * last, and this took a fifth of a connection's first query.  So each is defined
 * under a name that does come last, and then all get their own and are sorted once.
 */

#if SINCE_16
#define compat_setting_name(name) (name)
#define compat_settings_defined() ((void) 0)
#else
#define LATE_NAME_MARK "~~"
#define LATE_NAME_PREFIX_LENGTH 4 /* the mark and a serial number */

/* One that was set before the library was loaded has its place already. */
static inline const char *
compat_setting_name(const char *name)
{
	static uint8 serial;

	if (GetConfigOptionFlags(name, true) != 0)
		return name;
	return psprintf(LATE_NAME_MARK "%02x%s", serial++, name);
}

/* As guc.c orders names: without ASCII's case, and by the sign that char has. */
static inline int
compat_compare_settings(const void *first, const void *second)
{
	const char *a = (*(struct config_generic *const *) first)->name;
	const char *b = (*(struct config_generic *const *) second)->name;

	while (*a && pg_ascii_tolower(*a) == pg_ascii_tolower(*b))
		a++, b++;
	if (!*a || !*b)
		return (*a != '\0') - (*b != '\0');
	return (char) pg_ascii_tolower(*a) - (char) pg_ascii_tolower(*b);
}

static inline void
compat_settings_defined(void)
{
	struct config_generic **all = get_guc_variables();
	int count = GetNumConfigOptions();

	for (int i = 0; i < count; i++)
		if (strncmp(all[i]->name, LATE_NAME_MARK, strlen(LATE_NAME_MARK)) == 0)
			all[i]->name += LATE_NAME_PREFIX_LENGTH;
	qsort(all, count, sizeof(struct config_generic *), compat_compare_settings);
}
#endif

#endif

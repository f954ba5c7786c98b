/*
 * statistics.c
 *		Makes up the pg_statistic row of a column: its share of NULLs, its number
 *		of values, and a histogram of one bucket from its least to its greatest.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "catalog/table.h"
#include "fdw/statistics.h"

static get_relation_stats_hook_type previous_hook;

static bool
bound_datum(double value, Oid type, Datum *out)
{
	switch (type)
	{
		case INT2OID:
			*out = Int16GetDatum((int16) Max(Min(value, PG_INT16_MAX), PG_INT16_MIN));
			return true;
		case INT4OID:
		case DATEOID:
			*out = Int32GetDatum((int32) Max(Min(value, PG_INT32_MAX), PG_INT32_MIN));
			return true;
		case INT8OID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			*out = Int64GetDatum(FLOAT8_FITS_IN_INT64(value) ? (int64) value : 0);
			return FLOAT8_FITS_IN_INT64(value);
		case FLOAT4OID:
			*out = Float4GetDatum((float4) value);
			return true;
		case FLOAT8OID:
			*out = Float8GetDatum(value);
			return true;
		case NUMERICOID:
			*out = DirectFunctionCall1(float8_numeric, Float8GetDatum(value));
			return true;
		default:
			return false;
	}
}

static void
set_histogram(const ColumnEstimate *column, Oid type, Datum *values, bool *nulls)
{
	Datum bounds[2];
	TypeCacheEntry *entry;

	if (!column->has_range || !bound_datum(column->least, type, &bounds[0]) ||
		!bound_datum(column->greatest, type, &bounds[1]))
		return;
	entry = lookup_type_cache(type, TYPECACHE_LT_OPR);
	values[Anum_pg_statistic_stakind1 - 1] = Int16GetDatum(STATISTIC_KIND_HISTOGRAM);
	values[Anum_pg_statistic_staop1 - 1] = ObjectIdGetDatum(entry->lt_opr);
	values[Anum_pg_statistic_stavalues1 - 1] = PointerGetDatum(construct_array(
		bounds, lengthof(bounds), type, entry->typlen, entry->typbyval, entry->typalign));
	nulls[Anum_pg_statistic_stavalues1 - 1] = false;
}

static HeapTuple
statistics_tuple(Oid relation, AttrNumber attribute, const ColumnEstimate *column)
{
	Relation catalog = table_open(StatisticRelationId, AccessShareLock);
	Datum values[Natts_pg_statistic] = {0};
	bool nulls[Natts_pg_statistic] = {0};
	HeapTuple tuple;

	for (int slot = 0; slot < STATISTIC_NUM_SLOTS; slot++)
	{
		nulls[Anum_pg_statistic_stanumbers1 - 1 + slot] = true;
		nulls[Anum_pg_statistic_stavalues1 - 1 + slot] = true;
	}
	values[Anum_pg_statistic_starelid - 1] = ObjectIdGetDatum(relation);
	values[Anum_pg_statistic_staattnum - 1] = Int16GetDatum(attribute);
	values[Anum_pg_statistic_stanullfrac - 1] =
		Float4GetDatum((float4) Max(column->null_fraction, 0));
	values[Anum_pg_statistic_stadistinct - 1] =
		Float4GetDatum((float4) Max(rint(column->distinct), 0));
	set_histogram(column, get_atttype(relation, attribute), values, nulls);
	tuple = heap_form_tuple(RelationGetDescr(catalog), values, nulls);
	table_close(catalog, NoLock);
	return tuple;
}

/* Through a view, that is its owner. */
static Oid
reader_of(const PlannerInfo *root, const RangeTblEntry *entry)
{
	for (int i = 1; i < root->simple_rel_array_size; i++)
		if (root->simple_rte_array[i] == entry && root->simple_rel_array[i] &&
			OidIsValid(root->simple_rel_array[i]->userid))
			return root->simple_rel_array[i]->userid;
	return GetUserId();
}

static bool
supply_statistics(PlannerInfo *root, RangeTblEntry *entry, AttrNumber attribute,
				  VariableStatData *variable)
{
	bool is_column = entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_FOREIGN_TABLE &&
					 !entry->inh && attribute > 0;
	Oid user = is_column ? reader_of(root, entry) : InvalidOid;
	const TableEstimate *estimate = is_column ? table_known_estimate(entry->relid, user) : NULL;

	if (!estimate || SearchSysCacheExists3(STATRELATTINH, ObjectIdGetDatum(entry->relid),
										   Int16GetDatum(attribute), BoolGetDatum(false)))
		return previous_hook && previous_hook(root, entry, attribute, variable);

	variable->statsTuple =
		statistics_tuple(entry->relid, attribute, &estimate->columns[attribute - 1]);
	variable->freefunc = heap_freetuple;

	/* Otherwise only leakproof operators get to see the bounds. */
	variable->acl_ok = entry->securityQuals == NIL &&
					   pg_class_aclcheck(entry->relid, user, ACL_SELECT) == ACLCHECK_OK;
	return true;
}

void
statistics_offer_to_planner(void)
{
	static bool is_offered;

	if (is_offered)
		return;
	is_offered = true;
	previous_hook = get_relation_stats_hook;
	get_relation_stats_hook = supply_statistics;
}

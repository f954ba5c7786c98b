/*
 * table.h
 *		What planning and execution need to know about a foreign table.
 *
 * Wherever a user is given, it is the one whose mapping is used.
 */
#ifndef DRILL_TABLE_H
#define DRILL_TABLE_H

#include "catalog/source.h"
#include "optimize/optimize.h"
#include "proto/table.pb-c.h"

/* Whether the relation is a foreign table of this wrapper. */
extern bool table_is_ours(Oid relation);

/* Asks a worker, at most once per table and statement.  The result lasts for the statement. */
extern const TableEstimate *table_estimate(Oid relation, Oid user);

/* The same for files with no table, whose one column is the record.  It asks each time. */
extern const TableEstimate *table_estimate_records(const FileSource *source);

/* Whichever of those two suits the scan. */
extern const TableEstimate *table_estimate_scan(const Rel *scan);

/* What table_estimate would give without asking, or a null pointer. */
extern const TableEstimate *table_known_estimate(Oid relation, Oid user);

/*
 * For Encoder.describe_scan: sets the path, the options, use_cache and all
 * the columns, one for each that the Rel defines.
 */
extern void table_describe_scan(const Rel *scan, Drill__Scan *message);

extern FileSource table_scan_source(const Rel *scan);

/* What all scans of the same data have in common: the path, if there is one. */
extern const char *table_scan_name(const Rel *scan);

/* Whether the scan's table has on_error 'ignore'. */
extern bool table_ignores_errors(const Rel *scan);

#endif

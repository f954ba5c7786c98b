/*
 * table.h
 *		A Scan message, checked, with its folder opened.
 */
#ifndef DRILL_SCAN_TABLE_H
#define DRILL_SCAN_TABLE_H

#include "format/format.h"
#include "storage/listing.h"

#define NOT_IN_FILES UINT32_MAX

typedef struct Table
{
	const Drill__Scan *message;
	const DataType *types;
	uint32_t width;

	ReadRequest request;
	const uint32_t *request_columns; /* each column's position in request, or NOT_IN_FILES */

	/* Under on_error 'ignore': the request's columns, then the rest of the table's. */
	const ReadRequest *checked_request;

	FolderRules rules;
	Location location; /* set by table_locate */
	Memory *memory;	   /* an account of its own, for the location and listings */
} Table;

/* Touches no file.  The message must outlive the table. */
MUST_CHECK bool table_init(Table *table, const Drill__Scan *message, const FileAccess *access,
						   const Environment *environment, Memory *memory, Error *err);

/* Whether bad records are left out of files of this format. */
static inline bool
table_rejects(const Table *table, const Format *format)
{
	return table->checked_request && format->skips_records;
}

static inline const ReadRequest *
table_request(const Table *table, const Format *format)
{
	return table_rejects(table, format) ? table->checked_request : &table->request;
}

MUST_CHECK bool table_locate(Table *table, Error *err);

/* What one of the table's conditions needs. */
typedef struct ConditionUse
{
	uint32_t *columns; /* ascending */
	uint32_t column_count;
	bool can_fail;
	bool is_costly;
} ConditionUse;

MUST_CHECK bool table_condition_use(const Table *table, const Drill__Expr *condition, Arena *arena,
									ConditionUse *out, Error *err);

#endif

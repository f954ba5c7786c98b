/*
 * table_reader.h
 *		Reads all rows of one foreign table, for a plain Foreign Scan and for ANALYZE.
 *
 * A reader lives in the memory context that is current when it is made, and
 * stops its workers when that context goes.
 */
#ifndef DRILL_TABLE_READER_H
#define DRILL_TABLE_READER_H

#include "utils/relcache.h"

#include "catalog/source.h"

#include "compat/version.h"
#include "translate/statement.h"

typedef struct TableReader TableReader;

/*
 * attributes holds the numbers of the columns to read, and the statement is for
 * drill.queries.  Workers start at the first row fetched.
 */
extern TableReader *table_reader_begin(Relation table, Oid user, const Bitmapset *attributes,
									   const char *statement);

/* For files with no table: the one attribute is the record.  They must outlive the reader. */
extern TableReader *table_reader_begin_records(const FileSource *files);

/*
 * Fills values and nulls for all the table's attributes, with NULL for those
 * not asked for.  They last until the next call.  False at the end.
 */
extern bool table_reader_next(TableReader *reader, Datum *values, bool *nulls);

extern void table_reader_rescan(TableReader *reader);
extern void table_reader_explain(TableReader *reader, ExplainState *explain);
extern void table_reader_end(TableReader *reader);

#endif

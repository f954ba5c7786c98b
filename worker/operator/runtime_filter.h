/*
 * runtime_filter.h
 *		What a join or a top-N learns while it runs about the rows it has no use for.
 *
 * A filter may let useless rows through, so a scan is free to ignore it.  A
 * join's is complete before its probe side starts.  A top-N's appears and
 * tightens while scans run.  Any thread may use one.
 */
#ifndef DRILL_RUNTIME_FILTER_H
#define DRILL_RUNTIME_FILTER_H

#include "format/format.h"
#include "operator/fragment.h"

struct KeyBitmap;
struct SortKey;

/* For scans.  A join's filter of integers also suits a column of a narrower integer type. */

/* Fills in all but the column, for skipping whole morsels.  Strings are copied to the arena. */
void runtime_filter_bound(RuntimeFilter *filter, DataType column_type, Arena *arena,
						  ColumnBound *out);

/*
 * Lists the rows that may be of use, and returns their number.  values is in
 * any form.  out has room for rows + SELECT_SLACK.
 */
uint32_t runtime_filter_select(RuntimeFilter *filter, const Vector *values, uint32_t rows,
							   Arena *arena, uint32_t *out);

/* Whether the greatest values are wanted, so that rows in time order are best read from the end. */
bool runtime_filter_favors_greatest(const RuntimeFilter *filter);

/* For joins and sorts.  A filter lasts as long as its maker's memory. */

/*
 * Passes a join's keys, which came from vector_as_key and must outlive it.
 * bitmap is theirs if the join has made one already, or else a null pointer.
 */
MUST_CHECK bool runtime_filter_for_keys(const Operator *owner, DataType type, const Vector *keys,
										uint32_t rows, bool nulls_match,
										const struct KeyBitmap *bitmap, RuntimeFilter **out,
										Error *err);

/* What a filter must know beforehand of keys that it gets in batches.  Start it as zeros. */
typedef struct KeySurvey
{
	size_t values; /* that are not NULL */
	bool has_null;
	int64_t least; /* of integers, if there are any */
	int64_t greatest;
} KeySurvey;

void key_survey_add(KeySurvey *survey, const Vector *keys, uint32_t rows);
void key_survey_merge(KeySurvey *survey, const KeySurvey *other);

/*
 * A join's filter of at most about so many bytes.  If it wants the keys, any threads
 * add them, and then one ends it.  With too little room, it has only their range.
 */
MUST_CHECK bool runtime_filter_begin(const Operator *owner, DataType type, const KeySurvey *survey,
									 bool nulls_match, size_t most_bytes, RuntimeFilter **out,
									 Error *err);
bool runtime_filter_wants_keys(const RuntimeFilter *filter);
void runtime_filter_add(RuntimeFilter *filter, const Vector *keys, uint32_t rows);
void runtime_filter_end(RuntimeFilter *filter);

/* Passes everything until it is tightened. */
RuntimeFilter *runtime_filter_for_top(const struct SortKey *key, DataType type, Memory *memory);

/* From now on, rejects what comes after a constant in the key's order. */
MUST_CHECK bool runtime_filter_tighten(RuntimeFilter *filter, const Vector *bound, Error *err);

MUST_CHECK bool runtime_filter_publish(RuntimeFilter *filter, const Operator *owner,
									   uint32_t number, Error *err);

#endif

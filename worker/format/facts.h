/*
 * facts.h
 *		Adds up what is known of a field in the parts of a whole: the row groups
 *		of a file, or the files of a table.
 */
#ifndef DRILL_FACTS_H
#define DRILL_FACTS_H

#include "format/format.h"

/* Start one as {0}. */
typedef struct FactsSum
{
	double parts; /* that have any value */
	double rows;

	/* Each figure comes with the rows or parts in which it was known. */
	double nulls, rows_with_nulls;
	double bytes, rows_with_bytes;
	double distinct, values_with_distinct, parts_with_distinct, most_distinct;
	double spans, parts_with_range, least, greatest;
} FactsSum;

/* A part that was sampled stands for weight parts like it; any other has a weight of 1. */
void facts_add(FactsSum *sum, const FieldFacts *part, double rows, double weight);

/* Fills in the figures of *out, whose type must be set. */
void facts_total(const FactsSum *sum, FieldFacts *out);

#endif

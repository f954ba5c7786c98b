/*
 * variant.h
 *		Writes values of Parquet's binary VARIANT encoding as JSON.
 */
#ifndef DRILL_PARQUET_VARIANT_H
#define DRILL_PARQUET_VARIANT_H

#include "format/speller.h"

#define VARIANT_MOST_DEPTH 1000

MUST_CHECK bool variant_write(Speller *speller, const StringView *metadata, const StringView *value,
							  Error *err);

#endif

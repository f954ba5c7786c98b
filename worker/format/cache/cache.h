/*
 * cache.h
 *		The column cache: a reader that stands in front of any format's.
 *
 * It keeps whole columns of morsels, as the first query that needs them
 * decodes them.  An entry belongs to one version of one file, so it is never
 * stale.  The cache gives the same rows and errors as the reader behind it.
 */
#ifndef DRILL_CACHE_H
#define DRILL_CACHE_H

#include "format/format.h"

/* Its start, advance and read alone are set.  They take the sources of the format behind it. */
extern const Format cache_format;

bool cache_suits(const ReadRequest *request);

Reader *cache_create_reader(const Format *format, const ReadRequest *request, Memory *memory);

#endif

/*
 * source.h
 *		Cuts a JSON file into morsels, and remembers which are known to be valid.
 *
 * A string cannot hold a line break, so "}", a line break and "{" can only be
 * the gap between two records, however they are laid out.  A morsel runs from
 * one such gap to another.  A compressed file or a top-level array is one morsel.
 */
#ifndef DRILL_JSON_SOURCE_H
#define DRILL_JSON_SOURCE_H

#include <stdatomic.h>

#include "format/format.h"
#include "format/text_stream.h"

/* Kept from query to query. */
typedef struct JsonFile
{
	TextShape shape;
	Morsel *morsels;
	size_t morsel_count;

	/* For each morsel, one more than its records if it has been checked in full, else 0. */
	atomic_uint_fast64_t *checked;

	double record_bytes; /* of the file, on average, as its start suggests */
} JsonFile;

typedef struct JsonSource
{
	Source source;
	JsonFile *facts;
} JsonSource;

MUST_CHECK bool json_source_open(const File *file, const ReadRequest *request, Memory *memory,
								 Source **out, Error *err);

/* The offsets in the text between which a morsel's records lie. */
MUST_CHECK bool json_source_range(const JsonSource *source, const Morsel *morsel, uint64_t *start,
								  uint64_t *end, Error *err);

#endif

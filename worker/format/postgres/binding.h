/*
 * binding.h
 *		Decides how each of a scan's columns is fetched from the source.
 *
 * A value comes in its binary form if the source's type holds nothing that the
 * declared one would read differently.  Any other comes as the text of its
 * output function, and is read as the declared type's input function reads.
 */
#ifndef DRILL_POSTGRES_BINDING_H
#define DRILL_POSTGRES_BINDING_H

#include "base/arena.h"
#include "proto/table.pb-c.h"
#include "proto/type.h"

typedef struct RemoteBinding
{
	const char *name; /* the declared one */
	const char *sql;
	DataType type;
	bool is_binary;
	bool is_comparable; /* the source finds the same values equal as a worker does */
} RemoteBinding;

/* One for each of the scan's columns. */
MUST_CHECK bool binding_resolve(const Drill__Scan *scan, const DataType *types, Arena *arena,
								RemoteBinding **out, Error *err);

#endif

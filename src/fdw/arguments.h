/*
 * arguments.h
 *		The arguments that drill.attach, drill.describe and drill.read share.
 */
#ifndef DRILL_ARGUMENTS_H
#define DRILL_ARGUMENTS_H

#include "fmgr.h"

#include "catalog/source.h"

#define DEFAULT_SERVER "drill"

/* Raises an error that names the argument if it is NULL. */
extern void arguments_require(FunctionCallInfo fcinfo, int position, const char *name);

/*
 * Reads and checks a path, a server and options, from that position on.  With
 * no server, the source has the default one, or none if that does not exist.
 */
extern FileSource arguments_source(FunctionCallInfo fcinfo, int first);

#endif

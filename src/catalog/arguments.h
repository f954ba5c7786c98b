/*
 * arguments.h
 *		The arguments that drill.attach, drill.describe and drill.read share.
 */
#ifndef DRILL_ARGUMENTS_H
#define DRILL_ARGUMENTS_H

#include "catalog/source.h"

#define DEFAULT_SERVER "drill"

/* Raises an error that names the argument if it is NULL. */
extern void arguments_require(NullableDatum argument, const char *name);

/*
 * Reads and checks a path, a server and options.  With no server, the source
 * has the default one, or none if that does not exist.
 */
extern FileSource arguments_source(const NullableDatum arguments[3]);

/* Whether it calls drill.read with constants, so that its files are known before it runs. */
extern bool arguments_is_constant_read(const Node *expression);

/* The source of such a call.  Checks every privilege that running it would. */
extern FileSource *arguments_source_of_read(const Node *expression);

#endif

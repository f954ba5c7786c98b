/*
 * registrar.h
 *		Keeps a daemon registered in ZooKeeper, for as long as it runs.
 */
#ifndef DRILL_REGISTRAR_H
#define DRILL_REGISTRAR_H

#include "server/options.h"

/* Does not wait for ZooKeeper.  The options must outlast it. */
MUST_CHECK bool registrar_start(const Options *options, Memory *memory, Error *err);

/* Takes the worker offline.  Does nothing if it was not started. */
void registrar_stop(void);

#endif

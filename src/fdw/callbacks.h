/*
 * callbacks.h
 *		The parts of the wrapper's FdwRoutine.  Each file fills in its own.
 */
#ifndef DRILL_CALLBACKS_H
#define DRILL_CALLBACKS_H

#include "foreign/fdwapi.h"

extern void plan_set_callbacks(FdwRoutine *routine);
extern void scan_set_callbacks(FdwRoutine *routine);
extern void analyze_set_callbacks(FdwRoutine *routine);
extern void import_set_callbacks(FdwRoutine *routine);

/* Positions in a ForeignScan's fdw_private. */
enum
{
	SCAN_PRIVATE_MARK,
	SCAN_PRIVATE_ATTRIBUTES /* the numbers of the columns that it reads */
};

#endif

/*
 * hook.h
 *		Ships what it can of each statement, when its execution starts.
 *
 * That is later than planning for two reasons.  The library is loaded in the
 * middle of a connection's first planning, too late for a planner hook.  And a
 * cached plan's parameters, files and workers differ from one run to the next.
 */
#ifndef DRILL_HOOK_H
#define DRILL_HOOK_H

extern void hook_install(void);

#endif

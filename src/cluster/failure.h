/*
 * failure.h
 *		Raises a worker's error as the backend's own.
 */
#ifndef DRILL_FAILURE_H
#define DRILL_FAILURE_H

#include "proto/control.pb-c.h"

/* The worker, if it is given, is named too: a path may be another file on each. */
extern _Noreturn void failure_raise(const Drill__Failure *failure, const char *worker);

/* A worker's text, which may quote a file or be cut short, in the database's encoding. */
extern char *failure_text(ProtobufCBinaryData text);

#endif

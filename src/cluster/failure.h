/*
 * failure.h
 *		Raises a worker's error as the backend's own.
 */
#ifndef DRILL_FAILURE_H
#define DRILL_FAILURE_H

#include "proto/control.pb-c.h"

extern _Noreturn void failure_raise(const Drill__Failure *failure);

/* A worker's text, which may quote a file or be cut short, in the database's encoding. */
extern char *failure_text(ProtobufCBinaryData text);

#endif

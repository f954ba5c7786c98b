/*
 * unpack.h
 *		Parses a protobuf message into the current memory context.
 */
#ifndef DRILL_UNPACK_H
#define DRILL_UNPACK_H

#include <protobuf-c/protobuf-c.h>

/* A null pointer if it is malformed. */
extern void *unpack_message(const ProtobufCMessageDescriptor *kind, const void *bytes, size_t size);

#endif

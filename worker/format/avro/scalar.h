/*
 * scalar.h
 *		Decodes an Avro value that holds no others, as its own PostgreSQL type.
 */
#ifndef DRILL_AVRO_SCALAR_H
#define DRILL_AVRO_SCALAR_H

#include "format/avro/binary.h"

/* The node is no container, nor null.  The result may borrow from the cursor's bytes. */
MUST_CHECK bool avro_scalar(AvroCursor *cursor, const AvroNode *node, Arena *arena, Cell *out,
							Error *err);

/* Checks bytes, which have MEMORY_SLACK, that are to be text. */
MUST_CHECK bool avro_text(ProtobufCBinaryData bytes, StringView *out, Error *err);

#endif

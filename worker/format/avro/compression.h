/*
 * compression.h
 *		Decompresses Avro blocks, whose size only Snappy tells beforehand.
 */
#ifndef DRILL_AVRO_COMPRESSION_H
#define DRILL_AVRO_COMPRESSION_H

#include "base/memory.h"
#include "proto/value.h"

#define AVRO_MOST_BLOCK_BYTES ((size_t) 512 << 20)

typedef struct AvroCodec AvroCodec;

/* The libraries' state, for one thread.  It lasts until memory is destroyed. */
typedef struct AvroExpander AvroExpander;

/* A null pointer if it is unknown. */
const AvroCodec *avro_codec_by_name(ProtobufCBinaryData name);

AvroExpander *avro_expander_create(Memory *memory);

/* Appends to out.  Errors name no file. */
MUST_CHECK bool avro_expand(AvroExpander *expander, const AvroCodec *codec,
							ProtobufCBinaryData block, Buffer *out, Error *err);

#endif

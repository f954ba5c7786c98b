/*
 * container.h
 *		The header of an Avro file, and where its blocks are.
 *
 * Each block tells its size, so one walk finds them all, and that is remembered.
 * A morsel is a run of blocks, and its number is that of the records before it.
 */
#ifndef DRILL_AVRO_CONTAINER_H
#define DRILL_AVRO_CONTAINER_H

#include "format/avro/binary.h"
#include "format/avro/compression.h"
#include "format/format.h"

#define AVRO_SYNC_SIZE 16

typedef struct AvroFile
{
	const AvroNode *root;

	/* The root if that is a record, else a record with the root as its one field. */
	const AvroNode *record;

	const AvroCodec *codec;
	Morsel *morsels;
	size_t morsel_count;
	uint64_t rows;
} AvroFile;

/* The result lasts until memory is destroyed. */
MUST_CHECK bool avro_file_get(const File *file, Memory *memory, const AvroFile **out, Error *err);

#endif

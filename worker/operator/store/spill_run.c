/*
 * spill_run.c
 *		Gathers encoded batches into frames, and decodes them again.
 */
#include "operator/store/spill_run.h"

SpillWriter
spill_writer(SpillFile *file, uint32_t width, size_t frame_bytes, Memory *memory)
{
	return (SpillWriter){file, width, frame_bytes, {.memory = memory}};
}

bool
spill_writer_flush(SpillWriter *writer, Error *err)
{
	size_t size = writer->frame.size;

	writer->frame.size = 0;
	return size == 0 || spill_write(writer->file, writer->frame.data, size, NULL, err);
}

bool
spill_writer_finish(SpillWriter *writer, Error *err)
{
	TRY(spill_writer_flush(writer, err));
	buffer_free(&writer->frame);
	return true;
}

bool
spill_writer_add(SpillWriter *writer, const Batch *batch, Error *err)
{
	Buffer *frame = &writer->frame;

	for (uint32_t first = 0; first < batch->rows;)
	{
		BatchPiece piece = batch_piece(batch, writer->width, first, writer->frame_bytes);

		if (frame->size + piece.most_bytes > writer->frame_bytes)
			TRY(spill_writer_flush(writer, err));
		TRY(buffer_reserve(frame, frame->size + piece.most_bytes, err));
		frame->size += batch_encode(&piece, true, frame->data + frame->size);
		first += piece.rows;
	}
	return true;
}

SpillReader
spill_reader(SpillFile *file, const DataType *types, uint32_t width, Memory *memory)
{
	return (SpillReader){.file = file,
						 .end = SIZE_MAX,
						 .decoder = {.types = types, .width = width, .take = arena_take_callback},
						 .frame.memory = memory,
						 .arena.memory = memory};
}

/* Leaves the decoder with nothing at the end. */
static bool
read_frame(SpillReader *reader, Error *err)
{
	size_t count = spill_block_count(reader->file);

	if (reader->next >= MIN(count, reader->end))
		return true;
	TRY(spill_read_buffer(reader->file, reader->next, &reader->frame, err));
	if (reader->discards)
		spill_discard(reader->file, reader->next);
	reader->next++;
	reader->decoder.next = reader->frame.data;
	reader->decoder.remaining = reader->frame.size;
	return true;
}

bool
spill_reader_next(SpillReader *reader, Batch *out, Error *err)
{
	*out = (Batch){0};
	if (reader->decoder.remaining == 0)
		TRY(read_frame(reader, err));
	if (reader->decoder.remaining == 0)
		return true;
	arena_reset(&reader->arena);
	reader->decoder.argument = &reader->arena;
	if (!batch_decode(&reader->decoder, out))
		return error_set(err, ERROR_CORRUPT, "a spill file on a worker is damaged");
	return true;
}

bool
spill_reader_is_done(const SpillReader *reader)
{
	size_t count = spill_block_count(reader->file);

	return reader->decoder.remaining == 0 && reader->next >= MIN(count, reader->end);
}

void
spill_reader_free(SpillReader *reader)
{
	buffer_free(&reader->frame);
	arena_free(&reader->arena);
	reader->decoder.remaining = 0;
}

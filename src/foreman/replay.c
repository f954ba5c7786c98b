/*
 * replay.c
 *		Stores uploaded batches as frames, in a tuplestore for each upload.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "foreman/replay.h"
#include "plan/each.h"
#include "proto/batch.h"

/* A frame starts at a multiple of 8 bytes, also within its bytea. */
#define FRAME_OFFSET 8

typedef struct Recording
{
	const Rel *upload;
	Tuplestorestate *frames; /* or null */
	int64 count;
	int64 position; /* of the frame that is due */
} Recording;

struct Replay
{
	ExecutionSetup source;
	MemoryContext context;
	MemoryContext batch_context;
	TupleTableSlot *slot;
	List *recordings;
	bool is_keeping;
	uint64 bytes;
};

static void *
replay_take(void *context, size_t size)
{
	return MemoryContextAlloc(context, size);
}

static Recording *
recording_for(Replay *replay, const Rel *upload)
{
	MemoryContext caller;
	Recording *recording;

	for_each_item (Recording, known, replay->recordings)
		if (known->upload == upload)
			return known;

	caller = MemoryContextSwitchTo(replay->context);
	recording = palloc0(sizeof *recording);
	recording->upload = upload;
	if (replay->is_keeping)
		recording->frames = tuplestore_begin_heap(false, false, work_mem);
	replay->recordings = lappend(replay->recordings, recording);
	MemoryContextSwitchTo(caller);
	return recording;
}

/* Keeping rows must not fail a query that would succeed without. */
static bool
has_room(const Replay *replay, size_t bytes)
{
	uint64 most = ((uint64) work_mem + temp_file_limit) * 1024 / 2;

	return bytes < MaxAllocSize / 2 && (temp_file_limit < 0 || replay->bytes + bytes <= most);
}

static void
keep_piece(Replay *replay, Recording *recording, const BatchPiece *piece)
{
	char *value = MemoryContextAlloc(replay->batch_context, FRAME_OFFSET + piece->most_bytes);
	size_t size = FRAME_OFFSET + batch_encode(piece, false, value + FRAME_OFFSET);
	Datum datum = PointerGetDatum(value);
	bool is_null = false;

	memset(value, 0, FRAME_OFFSET);
	SET_VARSIZE(value, size);
	tuplestore_putvalues(recording->frames, replay->slot->tts_tupleDescriptor, &datum, &is_null);
	pfree(value);
	replay->bytes += size;
	recording->position = ++recording->count;
}

static void
keep_batch(Replay *replay, Recording *recording, const Batch *batch)
{
	for (uint32 first = 0; first < batch->rows && replay->is_keeping;)
	{
		BatchPiece piece =
			batch_piece(batch, list_length(recording->upload->output), first, FRAME_BYTES);

		if (has_room(replay, piece.most_bytes))
			keep_piece(replay, recording, &piece);
		else
			replay_stop_keeping(replay);
		first += piece.rows;
	}
}

static void
recall_batch(Replay *replay, Recording *recording, Batch *out)
{
	List *columns = recording->upload->output;
	FrameReader reader = {
		.width = list_length(columns), .take = replay_take, .argument = replay->batch_context};
	MemoryContext caller = MemoryContextSwitchTo(replay->batch_context);
	DataType *types = palloc(reader.width * sizeof *types);
	bool is_null;
	char *value;

	for_each_item (const Column, column, columns)
		types[column_index] = column->type;
	if (!tuplestore_gettupleslot(recording->frames, true, false, replay->slot))
		elog(ERROR, "could not read uploaded rows again");
	value = (char *) DatumGetByteaPCopy(slot_getattr(replay->slot, 1, &is_null));
	ExecClearTuple(replay->slot);
	MemoryContextSwitchTo(caller);

	reader.types = types;
	reader.next = value + FRAME_OFFSET;
	reader.remaining = VARSIZE(value) - FRAME_OFFSET;
	if (!batch_decode(&reader, out))
		elog(ERROR, "could not decode uploaded rows again");
	recording->position++;
}

/* Closes its file as soon as nobody will read it. */
static void
recording_trim(const Replay *replay, Recording *recording)
{
	if (replay->is_keeping || !recording->frames || recording->position < recording->count)
		return;
	tuplestore_end(recording->frames);
	recording->frames = NULL;
}

static bool
replay_upload(const Rel *upload, Batch *out, void *argument)
{
	Replay *replay = argument;
	Recording *recording = recording_for(replay, upload);

	MemoryContextReset(replay->batch_context);
	if (recording->position < recording->count)
	{
		recall_batch(replay, recording, out);
		recording_trim(replay, recording);
		return true;
	}
	if (!replay->source.upload(upload, out, replay->source.argument))
		return false;
	keep_batch(replay, recording, out);
	return true;
}

Replay *
replay_create(ExecutionSetup *setup)
{
	Replay *replay = palloc0(sizeof *replay);
	TupleDesc description = CreateTemplateTupleDesc(1);

	TupleDescInitBuiltinEntry(description, 1, "frame", TEXTOID, -1, 0);
	replay->source = *setup;
	replay->context = CurrentMemoryContext;
	replay->batch_context =
		AllocSetContextCreate(CurrentMemoryContext, "drill replay", ALLOCSET_DEFAULT_SIZES);
	replay->slot = MakeSingleTupleTableSlot(description, &TTSOpsMinimalTuple);
	replay->is_keeping = true;
	setup->upload = replay_upload;
	setup->argument = replay;
	return replay;
}

void
replay_rewind(Replay *replay)
{
	for_each_item (Recording, recording, replay->recordings)
	{
		tuplestore_rescan(recording->frames);
		recording->position = 0;
	}
}

bool
replay_is_whole(const Replay *replay)
{
	return replay->is_keeping;
}

void
replay_stop_keeping(Replay *replay)
{
	replay->is_keeping = false;
	for_each_item (Recording, recording, replay->recordings)
		recording_trim(replay, recording);
}

void
replay_end(Replay *replay)
{
	for_each_item (Recording, recording, replay->recordings)
		recording->position = recording->count;
	replay_stop_keeping(replay);
}

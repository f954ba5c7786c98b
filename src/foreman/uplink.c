/*
 * uplink.c
 *		Sends an upload's rows to a worker, while there is credit.
 */
#include "postgres.h"

#include "foreman/uplink.h"
#include "proto/batch.h"

Uplink *
uplink_create(const Wiring *wiring, MajorFragment *fragment, Conversation *conversation)
{
	Uplink *uplink = palloc0(sizeof *uplink);

	uplink->fragment = fragment;
	uplink->conversation = conversation;
	uplink->handle = wiring_handle(fragment, 0);
	uplink->destination = wiring_audience(wiring, linitial(fragment->readers), 0)->destinations[0];
	uplink->squeeze = !cluster_is_local(wiring->plan->cluster);
	uplink->credit = uplink->destination->window;
	return uplink;
}

/* An empty frame is the last. */
static void
uplink_send(Uplink *uplink, Body frame)
{
	Drill__Envelope envelope =
		conversation_envelope(uplink->conversation, DRILL__MESSAGE_KIND__RECORD_BATCH);
	Drill__Stream stream = stream_create(uplink->handle, uplink->destination->collector);

	stream.number = uplink->sent++;
	stream.last = uplink->closed = frame.size == 0;
	envelope.stream = &stream;
	uplink->credit -= frame_cost(frame.size);
	uplink->fragment->backend_bytes += frame.size;
	conversation_send(uplink->conversation, (int) uplink->destination->endpoint, &envelope, frame);
}

static void
uplink_send_piece(Uplink *uplink, const BatchPiece *piece)
{
	char *frame;

	if (piece->most_bytes > FRAME_MOST_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cannot send a row of %zu bytes", piece->most_bytes));
	frame = palloc_extended(piece->most_bytes, MCXT_ALLOC_HUGE);
	uplink_send(uplink,
				(Body){.bytes = frame, .size = batch_encode(piece, uplink->squeeze, frame)});
	pfree(frame);
}

bool
uplink_advance(Uplink *uplink, const ExecutionSetup *setup)
{
	const Rel *upload = uplink->fragment->top;
	Batch batch;

	if (uplink->closed || uplink->credit <= 0)
		return false;
	if (!setup->upload(upload, &batch, setup->argument))
	{
		uplink_send(uplink, (Body){0});
		return true;
	}

	for (uint32 first = 0; first < batch.rows;)
	{
		BatchPiece piece = batch_piece(&batch, list_length(upload->output), first, FRAME_BYTES);

		uplink_send_piece(uplink, &piece);
		first += piece.rows;
	}
	uplink->fragment->backend_rows += batch.rows;
	return true;
}

void
uplink_notify(Uplink *uplink, const Drill__Envelope *envelope)
{
	if (envelope->kind == DRILL__MESSAGE_KIND__CREDIT)
		uplink->credit += envelope->stream->credit;
	else
		uplink->closed = true;
}

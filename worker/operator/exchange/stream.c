/*
 * stream.c
 *		Moves frames from outlets to inlets, and credit back.
 */
#include "operator/exchange/stream.h"
#include "operator/exchange/spool.h"
#include "proto/batch.h"

typedef struct QueuedFrame
{
	struct QueuedFrame *next;
	Frame *frame;
} QueuedFrame;

Frame *
frame_allocate(Switchboard *board, size_t size, Error *err)
{
	Frame *frame;

	TRY(frame = memory_alloc(board->setup.memory, sizeof(Frame) + size, err));
	atomic_init(&frame->references, 1);
	frame->size = size;
	return frame;
}

Frame *
frame_create(Switchboard *board, const void *bytes, size_t size, Error *err)
{
	Frame *frame;

	TRY(frame = frame_allocate(board, size, err));
	memcpy(frame->bytes, bytes, size);
	return frame;
}

void
frame_release(Frame *frame)
{
	if (frame && atomic_fetch_sub(&frame->references, 1) == 1)
		memory_free(frame);
}

static void
queue_push(FrameQueue *queue, Frame *frame, Switchboard *board)
{
	QueuedFrame *entry = MEMORY_NEW(board->setup.memory, QueuedFrame, 1);

	entry->frame = frame;
	if (queue->head)
		queue->tail->next = entry;
	else
		queue->head = entry;
	queue->tail = entry;
}

static Frame *
queue_pop(FrameQueue *queue)
{
	QueuedFrame *entry = queue->head;
	Frame *frame = entry->frame;

	queue->head = entry->next;
	memory_free(entry);
	return frame;
}

static void
frame_give_back(void *bytes, void *argument)
{
	Switchboard *board = argument;

	frame_release((Frame *) ((char *) bytes - offsetof(Frame, bytes)));
	board->setup.release(board->setup.argument, NULL);
}

/* Takes over a reference to the frame, if there is one. */
static void
stream_send(Switchboard *board, uint32_t endpoint, Drill__MessageKind kind, Drill__Stream *stream,
			Frame *frame)
{
	Drill__Envelope envelope = envelope_create(kind, board->setup.query_id);
	Loan loan = {0};

	if (frame)
	{
		board->setup.retain(board->setup.argument);
		loan = (Loan){frame->bytes, frame->size, frame_give_back, board};
	}
	envelope.stream = stream;
	board->setup.send(endpoint, &envelope, loan, board->setup.argument);
}

void
exchanges_wake(Exchanges *exchanges)
{
	if (exchanges->fragment)
		fragment_wake(exchanges->fragment);
}

/* Takes over a reference to the frame.  A null pointer ends the stream. */
static void
outlet_transmit(Outlet *outlet, Frame *frame)
{
	const Drill__Destination *destination = outlet->destination;
	Drill__Stream stream = stream_create(outlet->owner->plan->handle, destination->collector);

	if (outlet->local)
	{
		inlet_accept(outlet->local, frame);
		return;
	}
	stream.number = outlet->sent++;
	stream.last = frame == NULL;
	stream_send(outlet->owner->board, destination->endpoint, DRILL__MESSAGE_KIND__RECORD_BATCH,
				&stream, frame);
}

static Frame *
outlet_pop(Outlet *outlet)
{
	if (atomic_fetch_sub(&outlet->owner->backlog, 1) == 1)
		exchanges_wake(outlet->owner);
	return queue_pop(&outlet->queue);
}

/* Any credit at all lets a frame go, so that none is too large to be sent. */
static void
outlet_spend(Outlet *outlet, Frame *frame)
{
	outlet->credit -= frame_cost(frame->size);
	outlet_transmit(outlet, frame);
}

void
outlet_grant(Outlet *outlet, int64_t credit)
{
	outlet->credit += credit;
	while (outlet->queue.head && outlet->credit > 0)
		outlet_spend(outlet, outlet_pop(outlet));

	if (outlet->owner->sent_all && !outlet->queue.head && !outlet->closed)
	{
		outlet->closed = true;
		outlet_transmit(outlet, NULL);
	}
}

void
outlet_refuse(Outlet *outlet)
{
	Exchanges *owner = outlet->owner;

	if (outlet->closed)
		return;
	outlet->closed = true;
	while (outlet->queue.head)
		frame_release(outlet_pop(outlet));

	/* It may be far from its last phase, where the sender would notice. */
	if (++owner->outlets_refused == owner->outlet_count && owner->fragment)
		fragment_cancel(owner->fragment);
}

void
outlet_post(Outlet *outlet, Frame *frame)
{
	Switchboard *board = outlet->owner->board;

	pthread_mutex_lock(&board->lock);
	if (!outlet->closed)
	{
		atomic_fetch_add(&frame->references, 1);
		if (outlet->credit > 0)
			outlet_spend(outlet, frame);
		else
		{
			queue_push(&outlet->queue, frame, board);
			atomic_fetch_add(&outlet->owner->backlog, 1);
		}
	}
	pthread_mutex_unlock(&board->lock);
}

void
outlets_finish(Exchanges *exchanges)
{
	pthread_mutex_lock(&exchanges->board->lock);
	exchanges->sent_all = true;
	for (size_t i = 0; i < exchanges->outlet_count; i++)
		outlet_grant(&exchanges->outlets[i], 0);
	pthread_mutex_unlock(&exchanges->board->lock);
}

static void
inlet_repay(Inlet *inlet)
{
	const Drill__Collector *collector = inlet->inbox->collector;
	Drill__Stream stream = stream_create(inlet->source->sender, collector->id);

	if (inlet->ended || inlet->owed == 0 || !credit_is_due(inlet->owed, collector->window))
		return;

	stream.credit = (uint32_t) inlet->owed;
	inlet->owed = 0;
	if (inlet->local)
		outlet_grant(inlet->local, stream.credit);
	else
		stream_send(inlet->inbox->owner->board, inlet->source->endpoint,
					DRILL__MESSAGE_KIND__CREDIT, &stream, NULL);
}

void
inlet_accept(Inlet *inlet, Frame *frame)
{
	Inbox *inbox = inlet->inbox;

	if (!frame)
		inlet->ended = true;
	else
	{
		queue_push(&inlet->queue, frame, inbox->owner->board);
		inbox->queued_bytes += frame_cost(frame->size);
	}
	if (frame && inbox->collector->spooling)
	{
		inlet->owed += frame_cost(frame->size);
		if (spool_add(inbox))
			inlet_repay(inlet);
	}
	exchanges_wake(inbox->owner);
}

static Frame *
inlet_pop(Inlet *inlet)
{
	Frame *frame = queue_pop(&inlet->queue);

	inlet->inbox->queued_bytes -= frame_cost(frame->size);
	return frame;
}

static Progress
inlet_take(Inlet *inlet, Frame **out)
{
	if (!inlet->queue.head)
		return inlet->ended ? PROGRESS_DONE : PROGRESS_WAIT;
	*out = inlet_pop(inlet);
	if (!inlet->inbox->collector->spooling)
	{
		inlet->owed += frame_cost((*out)->size);
		inlet_repay(inlet);
	}
	return PROGRESS_MORE;
}

static Progress
inbox_take_any(Inbox *inbox, Frame **out)
{
	size_t count = inbox->collector->n_sources;
	Progress overall = PROGRESS_DONE;

	for (size_t i = 0; i < count && overall != PROGRESS_MORE; i++)
	{
		Progress progress = inlet_take(&inbox->inlets[inbox->turn++ % count], out);

		if (progress != PROGRESS_DONE)
			overall = progress;
	}
	return overall;
}

Frame *
inbox_pop_any(Inbox *inbox)
{
	Frame *frame;

	return inbox_take_any(inbox, &frame) == PROGRESS_MORE ? frame : NULL;
}

void
inbox_resume(Inbox *inbox)
{
	for (size_t i = 0; i < inbox->collector->n_sources; i++)
		inlet_repay(&inbox->inlets[i]);
	exchanges_wake(inbox->owner);
}

Progress
inbox_take(Inbox *inbox, size_t source, Frame **out, bool *was_spilled, Error *err)
{
	Switchboard *board = inbox->owner->board;
	Progress progress;
	size_t block;

	pthread_mutex_lock(&board->lock);
	progress = spool_claim(inbox, &block);
	*was_spilled = progress == PROGRESS_MORE;
	if (progress == PROGRESS_DONE)
		progress = source == ANY_SOURCE ? inbox_take_any(inbox, out)
										: inlet_take(&inbox->inlets[source], out);
	pthread_mutex_unlock(&board->lock);
	if (*was_spilled)
		TRY(*out = spool_load(inbox, block, err));
	return progress;
}

static void
inlet_close(Inlet *inlet)
{
	Drill__Stream stream = stream_create(inlet->source->sender, inlet->inbox->collector->id);

	while (inlet->queue.head)
		frame_release(inlet_pop(inlet));
	if (inlet->ended)
		return;

	inlet->ended = true;
	if (inlet->local)
		outlet_refuse(inlet->local);
	else
		stream_send(inlet->inbox->owner->board, inlet->source->endpoint,
					DRILL__MESSAGE_KIND__RECEIVER_FINISHED, &stream, NULL);
}

void
inbox_close(Inbox *inbox)
{
	Switchboard *board = inbox->owner->board;

	pthread_mutex_lock(&board->lock);
	for (size_t i = 0; i < inbox->collector->n_sources; i++)
		inlet_close(&inbox->inlets[i]);
	spool_close(inbox);
	pthread_mutex_unlock(&board->lock);
}

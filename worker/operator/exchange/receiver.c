/*
 * receiver.c
 *		Turns the frames that arrive back into batches.
 *
 * Lanes take whole frames.  A merge of one sender needs no comparing, so it is
 * the same on lane 0 alone.
 */
#include "operator/exchange/receiver.h"

static void
reader_close(void *argument)
{
	frame_release(((InboxReader *) argument)->frame);
}

void
inbox_reader_open(InboxReader *reader, Operator *self, Inbox *inbox, size_t source)
{
	*reader =
		(InboxReader){.owner = self,
					  .inbox = inbox,
					  .source = source,
					  .decoder = {self->types, self->width, arena_take_callback, &reader->arena},
					  .arena = {.memory = self->memory}};
	memory_on_destroy(self->memory, reader_close, reader);
}

Progress
inbox_reader_next(InboxReader *reader, Batch *out, Error *err)
{
	if (reader->decoder.remaining == 0)
	{
		Progress progress;
		bool was_spilled;

		frame_release(reader->frame);
		reader->frame = NULL;
		progress = inbox_take(reader->inbox, reader->source, &reader->frame, &was_spilled, err);
		if (progress != PROGRESS_MORE)
			return progress;
		if (was_spilled)
			operator_count(reader->owner, "Spilled Bytes", reader->frame->size);
		reader->decoder.next = reader->frame->bytes;
		reader->decoder.remaining = reader->frame->size;
	}

	arena_reset(&reader->arena);
	if (!batch_decode(&reader->decoder, out))
		return error_set(err, ERROR_PROTOCOL, "received a malformed record batch");
	return PROGRESS_MORE;
}

static Progress
receiver_next(Operator *self, int lane, Batch *out, Error *err)
{
	InboxReader *readers = self->state;

	if (lane > 0 && self->plan->receiver->kind == DRILL__EXCHANGE_KIND__MERGE)
		return PROGRESS_DONE;
	return inbox_reader_next(&readers[lane], out, err);
}

static void
receiver_close(void *inbox)
{
	inbox_close(inbox);
}

static Inbox *
receiver_inbox(const Operator *self)
{
	Exchanges *exchanges = fragment_setup(self->fragment)->exchanges;

	for (size_t i = 0; i < exchanges->plan->n_collectors; i++)
		if (exchanges->plan->collectors[i]->operator_id == self->plan->id)
			return &exchanges->inboxes[i];
	return NULL;
}

void
receivers_close(const Operator *tree)
{
	if (tree->plan->kind_case == DRILL__OPERATOR__KIND_RECEIVER)
		inbox_close(receiver_inbox(tree));
	for (size_t i = 0; i < tree->plan->n_inputs; i++)
		if (tree->inputs[i])
			receivers_close(tree->inputs[i]);
}

bool
receiver_create(Operator *self, Error *err)
{
	Inbox *inbox = receiver_inbox(self);
	InboxReader *readers;

	if (!inbox)
		return error_bad_plan(err, "a receiver has no collector");
	if (inbox->has_receiver)
		return error_bad_plan(err, "two receivers have one collector");
	inbox->has_receiver = true;
	memory_on_destroy(self->memory, receiver_close, inbox);

	if (self->plan->receiver->kind == DRILL__EXCHANGE_KIND__MERGE &&
		inbox->collector->n_sources > 1)
		return merge_create(self, inbox, err);

	readers = MEMORY_NEW(self->memory, InboxReader, self->lanes);
	for (int i = 0; i < self->lanes; i++)
		inbox_reader_open(&readers[i], self, inbox, ANY_SOURCE);
	self->state = readers;
	self->next = receiver_next;
	return true;
}

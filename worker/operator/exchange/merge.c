/*
 * merge.c
 *		The merging receiver: makes one ordered stream of several, on lane 0.
 */
#include "operator/exchange/receiver.h"
#include "operator/sort/row_merge.h"

static Progress
read_source(void *readers, size_t source, Batch *out, Error *err)
{
	return inbox_reader_next((InboxReader *) readers + source, out, err);
}

static Progress
merge_next(Operator *self, int lane, Batch *out, Error *err)
{
	return lane == 0 ? row_merge_next(self->state, out, err) : PROGRESS_DONE;
}

bool
merge_create(Operator *self, Inbox *inbox, Error *err)
{
	const Drill__Receiver *plan = self->plan->receiver;
	size_t count = inbox->collector->n_sources;
	InboxReader *readers = MEMORY_NEW(self->memory, InboxReader, count);
	SortKey *keys = MEMORY_NEW(self->memory, SortKey, plan->n_order);

	TRY(sort_keys_decode(self, plan->order, plan->n_order, keys, err));
	for (size_t i = 0; i < count; i++)
		inbox_reader_open(&readers[i], self, inbox, i);
	self->state = row_merge_create((RowOrder){self->types, self->width, keys, plan->n_order}, count,
								   read_source, readers, self->memory);
	self->next = merge_next;
	return true;
}

/*
 * switchboard.c
 *		Makes a query's streams, and finds the one that a message is about.
 */
#include "operator/exchange/backlog.h"
#include "operator/exchange/stream.h"
#include "proto/streams.h"

static bool
handle_equal(const Drill__FragmentHandle *a, const Drill__FragmentHandle *b)
{
	return a->major == b->major && a->minor == b->minor;
}

static Inlet *
inbox_find_inlet(Inbox *inbox, const Drill__FragmentHandle *sender)
{
	for (size_t i = 0; i < inbox->collector->n_sources; i++)
		if (handle_equal(inbox->inlets[i].source->sender, sender))
			return &inbox->inlets[i];
	return NULL;
}

static Inlet *
find_inlet(Switchboard *board, const Drill__FragmentHandle *sender, uint32_t collector)
{
	for (size_t i = 0; i < board->setup.query->n_fragments; i++)
	{
		Exchanges *exchanges = &board->fragments[i];

		for (size_t j = 0; j < exchanges->plan->n_collectors; j++)
			if (exchanges->inboxes[j].collector->id == collector)
				return inbox_find_inlet(&exchanges->inboxes[j], sender);
	}
	return NULL;
}

static Outlet *
find_outlet(Switchboard *board, const Drill__FragmentHandle *sender, uint32_t collector)
{
	for (size_t i = 0; i < board->setup.query->n_fragments; i++)
	{
		Exchanges *exchanges = &board->fragments[i];

		if (!handle_equal(exchanges->plan->handle, sender))
			continue;
		for (size_t j = 0; j < exchanges->outlet_count; j++)
			if (exchanges->outlets[j].destination->collector == collector)
				return &exchanges->outlets[j];
	}
	return NULL;
}

static bool
check_endpoint(const Switchboard *board, uint32_t endpoint, Error *err)
{
	if (endpoint != FOREMAN_ENDPOINT && endpoint >= board->setup.query->n_endpoints)
		return error_bad_plan(err, "no such endpoint");
	return true;
}

static bool
inboxes_create(Exchanges *exchanges, Error *err)
{
	Memory *memory = exchanges->board->setup.memory;

	exchanges->inboxes = MEMORY_NEW(memory, Inbox, exchanges->plan->n_collectors);
	for (size_t i = 0; i < exchanges->plan->n_collectors; i++)
	{
		const Drill__Collector *collector = exchanges->plan->collectors[i];
		Inbox *inbox = &exchanges->inboxes[i];

		*inbox = (Inbox){exchanges, collector,
						 .inlets = MEMORY_NEW(memory, Inlet, collector->n_sources)};
		for (size_t j = 0; j < collector->n_sources; j++)
		{
			TRY(check_endpoint(exchanges->board, collector->sources[j]->endpoint, err));
			inbox->inlets[j] = (Inlet){.inbox = inbox, .source = collector->sources[j]};
		}
	}
	return true;
}

static bool
outlet_create(Exchanges *exchanges, const Drill__Destination *destination, Error *err)
{
	Switchboard *board = exchanges->board;
	Outlet *outlet = &exchanges->outlets[exchanges->outlet_count++];

	TRY(check_endpoint(board, destination->endpoint, err));
	*outlet = (Outlet){exchanges, destination, .credit = destination->window};
	if (destination->endpoint != board->setup.query->own_endpoint)
		return true;

	outlet->local = find_inlet(board, exchanges->plan->handle, destination->collector);
	if (!outlet->local || outlet->local->local)
		return error_bad_plan(err, "a sender has no collector");
	outlet->local->local = outlet;
	return true;
}

static bool
outlets_create(Exchanges *exchanges, Error *err)
{
	const Drill__PlanFragment *plan = exchanges->plan;
	size_t count = 0;

	for (size_t i = 0; i < plan->n_audiences; i++)
	{
		if (plan->audiences[i]->n_destinations == 0)
			return error_bad_plan(err, "a sender has no destination");
		count += plan->audiences[i]->n_destinations;
	}

	exchanges->outlets = MEMORY_NEW(exchanges->board->setup.memory, Outlet, count);
	for (size_t i = 0; i < plan->n_audiences; i++)
		for (size_t j = 0; j < plan->audiences[i]->n_destinations; j++)
			TRY(outlet_create(exchanges, plan->audiences[i]->destinations[j], err));
	return true;
}

static void *
take_for_streams(void *memory, size_t size)
{
	return memory_take(memory, size);
}

static bool
complete_plan(const SwitchboardSetup *setup, Drill__PlanFragment *plan, Error *err)
{
	StreamLister lister = {setup->query->placements, setup->query->n_placements, take_for_streams,
						   setup->memory};

	if (!plan->root || !streams_list_all(&lister, plan))
		return error_bad_plan(err, "a fragment is incomplete");
	return true;
}

bool
switchboard_create(const SwitchboardSetup *setup, Switchboard **out, Error *err)
{
	const Drill__QuerySetup *query = setup->query;
	Switchboard *board = MEMORY_NEW(setup->memory, Switchboard, 1);

	if (query->own_endpoint >= query->n_endpoints)
		return error_bad_plan(err, "no such endpoint");
	*board =
		(Switchboard){*setup, PTHREAD_MUTEX_INITIALIZER,
					  MEMORY_NEW(setup->memory, Exchanges, query->n_fragments), .cancelled = false};

	for (size_t i = 0; i < query->n_fragments; i++)
	{
		TRY(complete_plan(setup, query->fragments[i], err));
		board->fragments[i].board = board;
		board->fragments[i].plan = query->fragments[i];
		TRY(inboxes_create(&board->fragments[i], err));
	}
	for (size_t i = 0; i < query->n_fragments; i++)
		TRY(outlets_create(&board->fragments[i], err));

	TRY(backlogs_create(&board->setup, &board->backlogs, err));
	*out = board;
	return true;
}

static bool
deliver_frame(Switchboard *board, Message *message, Error *err)
{
	const Drill__Stream *stream = message->envelope->stream;
	Inlet *inlet = find_inlet(board, stream->sender, stream->collector);
	Frame *frame = NULL;

	if (!inlet || inlet->local)
		return error_set(err, ERROR_PROTOCOL, "received a record batch from an unknown sender");

	/* It was on its way when the receiver finished. */
	if (inlet->ended)
		return true;

	if (stream->number != inlet->received++)
		return error_set(err, ERROR_PROTOCOL, "a record batch from fragment %u:%u was lost",
						 stream->sender->major, stream->sender->minor);
	if (!stream->last)
		TRY(frame = frame_create(board, zmq_msg_data(&message->body), zmq_msg_size(&message->body),
								 err));
	inlet_accept(inlet, frame);
	return true;
}

static bool
deliver_reply(Switchboard *board, const Drill__Envelope *envelope, Error *err)
{
	Outlet *outlet = find_outlet(board, envelope->stream->sender, envelope->stream->collector);

	if (!outlet || outlet->local)
		return error_set(err, ERROR_PROTOCOL, "received a message from an unknown receiver");
	if (envelope->kind == DRILL__MESSAGE_KIND__CREDIT)
		outlet_grant(outlet, envelope->stream->credit);
	else
		outlet_refuse(outlet);
	return true;
}

bool
switchboard_deliver(Switchboard *board, Message *message, Error *err)
{
	bool delivered;

	if (message->envelope->stream->has_scan)
		return backlogs_deliver(board->backlogs, message, err);

	pthread_mutex_lock(&board->lock);
	if (message->envelope->kind == DRILL__MESSAGE_KIND__RECORD_BATCH)
		delivered = deliver_frame(board, message, err);
	else
		delivered = deliver_reply(board, message->envelope, err);
	pthread_mutex_unlock(&board->lock);
	return delivered;
}

size_t
switchboard_credit(const Switchboard *board)
{
	size_t credit = 0;

	for (size_t i = 0; i < board->setup.query->n_fragments; i++)
	{
		const Drill__PlanFragment *plan = board->fragments[i].plan;

		for (size_t j = 0; j < plan->n_collectors; j++)
			credit += plan->collectors[j]->window * plan->collectors[j]->n_sources;
	}
	return credit;
}

void
switchboard_cancel(Switchboard *board)
{
	pthread_mutex_lock(&board->lock);
	board->cancelled = true;
	for (size_t i = 0; i < board->setup.query->n_fragments; i++)
		if (board->fragments[i].fragment)
			fragment_cancel(board->fragments[i].fragment);
	pthread_mutex_unlock(&board->lock);
}

Exchanges *
switchboard_exchanges(Switchboard *board, size_t position)
{
	return &board->fragments[position];
}

const Drill__FragmentHandle *
exchanges_handle(const Exchanges *exchanges)
{
	return exchanges->plan->handle;
}

uint32_t
exchanges_width(const Exchanges *exchanges)
{
	const Drill__QuerySetup *query = exchanges->board->setup.query;
	uint32_t major = exchanges->plan->handle->major;

	return major < query->n_placements ? (uint32_t) query->placements[major]->n_endpoints : 1;
}

struct Backlog *
exchanges_backlog(const Exchanges *exchanges, uint32_t scan)
{
	return backlogs_find(exchanges->board->backlogs, exchanges->plan->handle, scan);
}

static bool
exchanges_are_wanted(const Exchanges *exchanges)
{
	return exchanges->outlets_refused < exchanges->outlet_count;
}

void
exchanges_attach(Exchanges *exchanges, Fragment *fragment)
{
	Switchboard *board = exchanges->board;

	pthread_mutex_lock(&board->lock);
	exchanges->fragment = fragment;
	if (board->cancelled || !exchanges_are_wanted(exchanges))
		fragment_cancel(fragment);
	pthread_mutex_unlock(&board->lock);
}

bool
exchanges_detach(Exchanges *exchanges)
{
	Switchboard *board = exchanges->board;
	bool wanted;

	pthread_mutex_lock(&board->lock);
	exchanges->fragment = NULL;
	wanted = exchanges_are_wanted(exchanges);
	pthread_mutex_unlock(&board->lock);

	/* For receivers that were never built. */
	for (size_t i = 0; i < exchanges->plan->n_collectors; i++)
		inbox_close(&exchanges->inboxes[i]);
	return wanted;
}

/*
 * screen.c
 *		Receives a query's result.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "foreman/screen.h"
#include "proto/batch.h"

/* A stream from one minor fragment. */
typedef struct Feed
{
	const Drill__Source *source;
	uint64 received;
	int64 owed; /* credit not yet given back */
	bool ended;
} Feed;

struct Screen
{
	Conversation *conversation;
	const Drill__Collector *collector;
	Feed *feeds; /* by minor fragment */
	size_t open_feeds;

	/* A message's bytes are not aligned, so each frame is copied here. */
	char *frame;
	size_t capacity;

	FrameReader reader;
	MemoryContext batch_context;
};

static void *
screen_take(void *context, size_t size)
{
	return MemoryContextAlloc(context, size);
}

Screen *
screen_create(const Wiring *wiring, Conversation *conversation)
{
	const Rel *root = ((const MajorFragment *) linitial(wiring->plan->fragments))->top;
	Screen *screen = palloc0(sizeof *screen);
	DataType *types = palloc(list_length(root->output) * sizeof *types);

	screen->conversation = conversation;
	screen->collector = wiring_collector(wiring, root, 0);
	screen->open_feeds = screen->collector->n_sources;
	screen->feeds = palloc0(screen->open_feeds * sizeof(Feed));
	for (size_t i = 0; i < screen->open_feeds; i++)
		screen->feeds[i].source = screen->collector->sources[i];

	for (int i = 0; i < list_length(root->output); i++)
		types[i] = ((const Column *) list_nth(root->output, i))->type;
	screen->frame = palloc(0);
	screen->batch_context =
		AllocSetContextCreate(CurrentMemoryContext, "drill batch", ALLOCSET_DEFAULT_SIZES);
	screen->reader = (FrameReader){.types = types,
								   .width = list_length(root->output),
								   .take = screen_take,
								   .argument = screen->batch_context};
	return screen;
}

static void
feed_reply(Screen *screen, Feed *feed, Drill__MessageKind kind)
{
	Drill__Envelope envelope = conversation_envelope(screen->conversation, kind);
	Drill__Stream stream = stream_create(feed->source->sender, screen->collector->id);

	stream.credit = (uint32) feed->owed;
	feed->owed = 0;
	envelope.stream = &stream;
	conversation_send(screen->conversation, (int) feed->source->endpoint, &envelope, (Body){0});
}

static Feed *
feed_of(Screen *screen, const Message *message)
{
	const Drill__Stream *stream = message->envelope->stream;
	Feed *feed;

	if (stream->collector != screen->collector->id ||
		stream->sender->minor >= screen->collector->n_sources)
		conversation_reject(message);
	feed = &screen->feeds[stream->sender->minor];
	if (feed->ended || stream->number != feed->received++)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("a record batch from fragment %u:%u was lost", stream->sender->major,
					   stream->sender->minor));
	return feed;
}

static void
screen_accept(Screen *screen, Message *message)
{
	Feed *feed = feed_of(screen, message);
	size_t size = zmq_msg_size(&message->body);

	if (message->envelope->stream->last)
	{
		feed->ended = true;
		screen->open_feeds--;
		return;
	}

	if (size > screen->capacity)
	{
		screen->frame = repalloc_huge(screen->frame, size);
		screen->capacity = size;
	}
	screen->reader.next = memcpy(screen->frame, zmq_msg_data(&message->body), size);
	screen->reader.remaining = size;

	feed->owed += frame_cost(size);
	if (credit_is_due(feed->owed, screen->collector->window))
		feed_reply(screen, feed, DRILL__MESSAGE_KIND__CREDIT);
}

bool
screen_next(Screen *screen, Batch *out)
{
	while (!screen_has_rows(screen))
	{
		Message *message = conversation_take(screen->conversation, QUEUE_BATCHES);

		if (!message)
			return false;
		screen_accept(screen, message);
	}

	MemoryContextReset(screen->batch_context);
	if (!batch_decode(&screen->reader, out))
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("received a malformed record batch"));
	return true;
}

bool
screen_has_rows(const Screen *screen)
{
	return screen->reader.remaining > 0;
}

bool
screen_is_complete(const Screen *screen)
{
	return screen->open_feeds == 0 && !screen_has_rows(screen);
}

void
screen_finish(Screen *screen)
{
	for (size_t i = 0; i < screen->collector->n_sources; i++)
		if (!screen->feeds[i].ended)
			feed_reply(screen, &screen->feeds[i], DRILL__MESSAGE_KIND__RECEIVER_FINISHED);
}

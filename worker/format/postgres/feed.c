/*
 * feed.c
 *		Brings a scan's rows from the source, in chunks that any lane can decode.
 *
 * The first tap must have a connection, even past the session's limit: a scan
 * that waited for another's could wait for ever.  Further taps only help, so
 * one that cannot connect just ends.
 */
#include "format/postgres/feed.h"

#include <pthread.h>

#include "base/cancel.h"
#include "base/pool.h"
#include "format/postgres/session.h"
#include "format/postgres/snapshot.h"
#include "proto/vector.h"

#define ERROR_BAD_COPY "22P04"

/* A chunk goes when it has passed this, and taps wait while so many are queued. */
#define CHUNK_BYTES (256 << 10)
#define MOST_QUEUED_BYTES (8 * CHUNK_BYTES)

/* The signature, no flags, and no extension. */
static const char copy_header[19] = "PGCOPY\n\377\r\n";
static const char copy_trailer[2] = "\377\377";

struct Feed
{
	Memory *memory; /* its own, since it outlives the scan */
	FeedSetup setup;
	Drill__Scan *scan; /* a copy */
	RemoteQuery query;
	Session *session;
	atomic_int references;
	atomic_bool stopped;

	uint32_t range_count; /* settled before a second tap starts */
	atomic_uint next_range;

	pthread_mutex_t lock; /* guards the rest, and all use of the setup */
	pthread_cond_t has_room;
	CopyChunk *first;
	CopyChunk *last;
	size_t queued_bytes;
	uint32_t finished_ranges;
	bool is_done;
	bool failed;
	Error error;
};

/* A thread and its connection. */
typedef struct Tap
{
	Feed *feed;
	bool is_first;
	Link *link;
	Arena arena;

	Buffer bytes; /* of the next chunk */
	uint32_t rows;
	bool has_header;
	bool has_trailer;
} Tap;

static bool tap_start(Feed *feed, bool is_first, Link *link, Error *err);

static void
feed_release(Feed *feed)
{
	if (--feed->references > 0)
		return;
	session_leave(feed->session);
	protobuf_c_message_free_unpacked(&feed->scan->base, NULL);
	memory_destroy(feed->memory);
}

static void
feed_stop(void *argument)
{
	Feed *feed = argument;

	pthread_mutex_lock(&feed->lock);
	feed->stopped = true;
	pthread_cond_broadcast(&feed->has_room);
	pthread_mutex_unlock(&feed->lock);
	feed_release(feed);
}

static void
feed_fail(Feed *feed, const Error *err)
{
	pthread_mutex_lock(&feed->lock);
	if (!feed->stopped && !feed->failed)
	{
		feed->failed = true;
		feed->error = *err;
		feed->setup.wake(feed->setup.argument);
	}
	pthread_mutex_unlock(&feed->lock);
}

static void
feed_count(Feed *feed, const char *name, uint64_t amount)
{
	pthread_mutex_lock(&feed->lock);
	if (!feed->stopped)
		feed->setup.count(feed->setup.argument, name, amount);
	pthread_mutex_unlock(&feed->lock);
}

static void
feed_finish_range(Feed *feed)
{
	pthread_mutex_lock(&feed->lock);
	feed->is_done = ++feed->finished_ranges == feed->range_count;
	if (!feed->stopped)
	{
		feed->setup.count(feed->setup.argument, "Remote Queries", 1);
		feed->setup.advance(feed->setup.argument, 1.0 / feed->range_count);
		feed->setup.wake(feed->setup.argument);
	}
	pthread_mutex_unlock(&feed->lock);
}

static bool
queue_locked(Feed *feed, const Tap *tap, Error *err)
{
	CopyChunk *chunk;

	while (!feed->stopped && feed->queued_bytes >= MOST_QUEUED_BYTES)
		pthread_cond_wait(&feed->has_room, &feed->lock);
	TRY(cancel_check_flag(&feed->stopped, err));
	TRY(chunk = memory_alloc(feed->setup.memory, sizeof *chunk + tap->bytes.size, err));
	*chunk = (CopyChunk){NULL, tap->rows, tap->bytes.size};
	memcpy(chunk->bytes, tap->bytes.data, chunk->size);

	*(feed->first ? &feed->last->next : &feed->first) = chunk;
	feed->last = chunk;
	feed->queued_bytes += chunk->size;
	feed->setup.count(feed->setup.argument, "Rows Received", chunk->rows);
	feed->setup.count(feed->setup.argument, "Bytes Read", chunk->size);
	feed->setup.wake(feed->setup.argument);
	return true;
}

static bool
tap_flush(Tap *tap, Error *err)
{
	bool queued;

	if (tap->rows == 0)
		return true;
	pthread_mutex_lock(&tap->feed->lock);
	queued = queue_locked(tap->feed, tap, err);
	pthread_mutex_unlock(&tap->feed->lock);
	tap->bytes.size = tap->rows = 0;
	return queued;
}

bool
feed_take(Feed *feed, CopyChunk **out, bool *is_done, Error *err)
{
	bool failed;

	pthread_mutex_lock(&feed->lock);
	failed = feed->failed;
	if (failed)
		*err = feed->error;
	*out = feed->first;
	*is_done = feed->is_done;
	if (feed->first)
	{
		feed->queued_bytes -= feed->first->size;
		feed->first = feed->first->next;
		if (feed->queued_bytes <= MOST_QUEUED_BYTES / 2)
			pthread_cond_broadcast(&feed->has_room);
	}
	pthread_mutex_unlock(&feed->lock);
	return !failed;
}

static bool
malformed(const Tap *tap, Error *err)
{
	return error_set(err, ERROR_BAD_COPY, "server \"%s\" sent malformed COPY data",
					 tap->link->server);
}

/* The source sends a message for each row.  The first starts with the header. */
static bool
take_row(void *argument, const char *bytes, size_t size, Error *err)
{
	Tap *tap = argument;

	if (size == 0)
		return tap_flush(tap, err);
	if (UNLIKELY(!tap->has_header))
	{
		if (size < sizeof copy_header || memcmp(bytes, copy_header, sizeof copy_header) != 0)
			return malformed(tap, err);
		tap->has_header = true;
		return size == sizeof copy_header ||
			   take_row(tap, bytes + sizeof copy_header, size - sizeof copy_header, err);
	}
	tap->has_trailer = size == sizeof copy_trailer && memcmp(bytes, copy_trailer, size) == 0;
	if (tap->has_trailer)
		return true;
	TRY(buffer_append(&tap->bytes, bytes, size, err));
	return (++tap->rows < BATCH_ROWS && tap->bytes.size < CHUNK_BYTES) || tap_flush(tap, err);
}

static bool
read_range(Tap *tap, uint32_t range, Error *err)
{
	Feed *feed = tap->feed;

	arena_reset(&tap->arena);
	tap->has_header = tap->has_trailer = false;
	TRY(link_copy(tap->link, ranges_copy_sql(&feed->query, range, feed->range_count, &tap->arena),
				  take_row, tap, err));
	return tap->has_trailer ? tap_flush(tap, err) : malformed(tap, err);
}

static bool
tap_connect(Tap *tap, Error *err)
{
	Feed *feed = tap->feed;

	if (tap->link)
		tap->link->stopped = &feed->stopped;
	else
		TRY(link_open(feed->scan, &feed->stopped, &tap->link, err) &&
			snapshot_join(tap->link, feed->scan->database->snapshot, &tap->arena, err));
	feed_count(feed, "Connections", 1);
	return true;
}

static bool
share_out(Tap *first, Error *err)
{
	Feed *feed = first->feed;
	const Drill__Database *database = feed->scan->database;
	uint32_t most = MAX(database->max_connections / feed->query.parts, 1);
	bool is_lookup = false;
	Link *link;

	if (feed->query.filter && feed->range_count > 1)
		TRY(ranges_are_wasteful(&feed->query, first->link, &first->arena, &is_lookup, err));
	if (is_lookup)
		feed->range_count = 1;
	for (uint32_t taps = 1;
		 taps < MIN(most, feed->range_count) && session_claim(feed->session, most, &link); taps++)
		TRY(tap_start(feed, false, link, err));
	return true;
}

static void
tap_disconnect(Tap *tap, bool is_sound)
{
	if (tap->link && !is_sound && !(tap->link->holds_snapshot && snapshot_recover(tap->link)))
	{
		link_close(tap->link);
		tap->link = NULL;
	}
	session_return(tap->feed->session, tap->link);
}

/* The link goes back before the last range counts as read, for the next scan to find. */
static bool
read_ranges(Tap *tap, Error *err)
{
	Feed *feed = tap->feed;
	uint32_t range = feed->next_range++;
	bool has_read = range < feed->range_count;

	while (range < feed->range_count)
	{
		TRY(read_range(tap, range, err));
		range = feed->next_range++;
		if (range < feed->range_count)
			feed_finish_range(feed);
	}
	tap_disconnect(tap, true);
	if (has_read)
		feed_finish_range(feed);
	return true;
}

static void *
tap_run(void *argument)
{
	Tap *tap = argument;
	Error err;
	bool is_connected = tap_connect(tap, &err);

	if (!is_connected || (tap->is_first && !share_out(tap, &err)) || !read_ranges(tap, &err))
	{
		if (is_connected || tap->is_first)
			feed_fail(tap->feed, &err);
		tap_disconnect(tap, false);
	}
	feed_release(tap->feed);
	return NULL;
}

/* Takes over a claim on the session. */
static bool
tap_start(Feed *feed, bool is_first, Link *link, Error *err)
{
	Tap *tap = MEMORY_NEW(feed->memory, Tap, 1);
	pthread_t thread;
	int status;

	*tap = (Tap){feed, is_first, link, .arena.memory = feed->memory, .bytes.memory = feed->memory};
	feed->references++;
	status = pool_start_thread(&thread, tap_run, tap);
	if (status == 0)
	{
		pthread_detach(thread);
		return true;
	}
	feed->references--;
	session_return(feed->session, link);
	return error_set(err, ERROR_OUT_OF_MEMORY, "could not start a thread: %s", strerror(status));
}

static bool
copy_scan(const Drill__Scan *scan, Memory *memory, Drill__Scan **out, Error *err)
{
	Drill__Scan login = DRILL__SCAN__INIT;
	uint8_t *packed;

	login.path = scan->path;
	login.access = scan->access;
	login.n_access = scan->n_access;
	login.database = scan->database;
	TRY(packed = memory_alloc(memory, drill__scan__get_packed_size(&login), err));
	*out = drill__scan__unpack(NULL, drill__scan__pack(&login, packed), packed);
	memory_free(packed);
	return *out || error_set(err, ERROR_OUT_OF_MEMORY, "out of memory");
}

bool
feed_start(const FeedSetup *setup, Feed **out, Error *err)
{
	Drill__Scan *scan;
	Memory *memory;
	Feed *feed;
	Link *link;

	TRY(copy_scan(setup->scan, setup->memory, &scan, err));
	memory = memory_create(NULL, "feed", MEMORY_UNLIMITED);
	feed = *out = MEMORY_NEW(memory, Feed, 1);
	*feed = (Feed){
		.memory = memory,
		.setup = *setup,
		.scan = scan,
		.query = {scan->database, memory_strdup(memory, setup->query.columns),
				  setup->query.filter ? memory_strdup(memory, setup->query.filter) : NULL,
				  setup->query.part, setup->query.parts},
		.session = session_enter(scan->database->session),
		.references = 1,
		.range_count = ranges_count(&setup->query),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_room = PTHREAD_COND_INITIALIZER,
	};
	memory_on_destroy(setup->memory, feed_stop, feed);
	feed->is_done = feed->range_count == 0;
	return feed->is_done ||
		   (session_claim(feed->session, UINT32_MAX, &link) && tap_start(feed, true, link, err));
}

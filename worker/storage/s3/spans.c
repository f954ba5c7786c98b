/*
 * spans.c
 *		The ranges of an open object that are in memory, or on their way.
 *
 * Spans never overlap, and each is one request.  A span goes when nothing holds
 * it: no fetch, no read, and not the object, which keeps some for later reads.
 */
#include "storage/s3/spans.h"

#include <pthread.h>
#include <string.h>
#include <sys/queue.h>

/* Less than this takes no less time. */
#define LEAST_GUESS ((uint64_t) 64 << 10)
#define MOST_GUESS ((uint64_t) 2 << 20)

/* Longer ranges are cut up, to come over several connections. */
#define MOST_SPAN_BYTES ((uint64_t) 8 << 20)

#define SPANS_AHEAD 3
#define MOST_KEPT_BYTES ((size_t) 128 << 20)

/* Of the query's memory. */
#define KEPT_SHARE 16

typedef struct Span
{
	Spans *spans;
	ByteRange range;
	Memory *memory;
	Transfer *transfer;
	const char *_Atomic bytes; /* once they have come and been checked */
	int holders;
	bool is_kept;
	bool is_in_series;
	bool was_read;
	TAILQ_ENTRY(Span) link;
} Span;

struct Spans
{
	const Object *object;
	Memory *memory;
	uint64_t tail_offset;
	size_t most_kept;

	pthread_mutex_t lock;	 /* guards the rest, and the spans */
	TAILQ_HEAD(, Span) list; /* the most recently used first */
	size_t kept;
};

typedef struct Hold
{
	Span *span;
	struct Hold *next;
} Hold;

typedef struct SpanFetch
{
	Fetch fetch;
	Spans *spans;
	Hold *holds;
} SpanFetch;

Spans *
spans_create(const Object *object, Memory *memory)
{
	Spans *spans = MEMORY_NEW(memory, Spans, 1);

	*spans = (Spans){object, memory, object->size - object->tail_size,
					 MIN(memory_limit(memory) / KEPT_SHARE, MOST_KEPT_BYTES),
					 .lock = PTHREAD_MUTEX_INITIALIZER};
	TAILQ_INIT(&spans->list);
	return spans;
}

static Span *
find_span(const Spans *spans, uint64_t offset)
{
	Span *span = TAILQ_FIRST(&spans->list);

	while (span && offset - span->range.offset >= span->range.size)
		span = TAILQ_NEXT(span, link);
	return span;
}

/* It starts at an offset that no span has, and ends where the next one starts, if not sooner. */
static Span *
add_span(Spans *spans, uint64_t offset, uint64_t size, Error *err)
{
	Memory *memory = memory_create(spans->memory, "fetched bytes", MEMORY_UNLIMITED);
	Span *span = MEMORY_NEW(memory, Span, 1);
	uint64_t end = MIN(offset + MIN(size, MOST_SPAN_BYTES), spans->tail_offset);

	for (const Span *other = TAILQ_FIRST(&spans->list); other; other = TAILQ_NEXT(other, link))
		if (other->range.offset > offset)
			end = MIN(end, other->range.offset);
	*span = (Span){spans, {offset, end - offset}, .memory = memory};
	if (!object_request(spans->object, span->range, memory, &span->transfer, err))
	{
		memory_destroy(memory);
		return NULL;
	}
	TAILQ_INSERT_HEAD(&spans->list, span, link);
	return span;
}

static void
let_go(Spans *spans, Span *span)
{
	if (--span->holders > 0)
		return;
	TAILQ_REMOVE(&spans->list, span, link);
	memory_destroy(span->memory);
}

static void
stop_keeping(Spans *spans, Span *span)
{
	span->is_kept = false;
	spans->kept -= span->range.size;
	let_go(spans, span);
}

static void
make_room(Spans *spans, size_t bytes)
{
	while (spans->kept > 0 && spans->kept + bytes > spans->most_kept)
	{
		Span *oldest = NULL;

		for (Span *span = TAILQ_FIRST(&spans->list); span; span = TAILQ_NEXT(span, link))
			oldest = span->is_kept ? span : oldest;
		if (oldest)
			stop_keeping(spans, oldest);
	}
}

static Span *
add_kept_span(Spans *spans, uint64_t offset, uint64_t size, bool is_in_series, Error *err)
{
	Span *span;

	make_room(spans, MIN(size, MOST_SPAN_BYTES));
	TRY(span = add_span(spans, offset, size, err));
	span->holders = 1;
	span->is_kept = true;
	span->is_in_series = is_in_series;
	spans->kept += span->range.size;
	return span;
}

static uint64_t
guess_after(const Spans *spans, const Span *span)
{
	uint64_t most = MIN(spans->most_kept / (SPANS_AHEAD + 2), MOST_GUESS);

	return MAX(MIN(2 * span->range.size, most), LEAST_GUESS);
}

/* A series may skip, as one of block headers does, by as much as its last span has. */
static Span *
add_unforeseen_span(Spans *spans, uint64_t offset, size_t size, Error *err)
{
	for (const Span *span = TAILQ_FIRST(&spans->list); span; span = TAILQ_NEXT(span, link))
		if (span->was_read && offset - range_end(span->range) <= span->range.size)
			return add_kept_span(spans, offset, MAX(size, guess_after(spans, span)), true, err);
	return add_kept_span(spans, offset, MAX(size, LEAST_GUESS), false, err);
}

/* Drops the span before the last, since reads do step back a little, and asks for the next ones. */
static void
move_series(Spans *spans, const Span *span)
{
	const Span *last = find_span(spans, span->range.offset - 1);
	Span *behind = last ? find_span(spans, last->range.offset - 1) : NULL;
	Error ignored; /* a read that needs the bytes will ask again */

	if (behind && behind->is_kept && behind->was_read)
		stop_keeping(spans, behind);
	for (int i = 0; i < SPANS_AHEAD && span && range_end(span->range) < spans->tail_offset; i++)
	{
		uint64_t offset = range_end(span->range);
		const Span *next = find_span(spans, offset);

		if (next && !next->is_in_series)
			break;
		span = next ? next : add_kept_span(spans, offset, guess_after(spans, span), true, &ignored);
	}
}

static Span *
hold_for_read(Spans *spans, uint64_t offset, size_t size, Error *err)
{
	Span *span = find_span(spans, offset);

	TRY(span || (span = add_unforeseen_span(spans, offset, size, err)));
	span->holders++;
	TAILQ_REMOVE(&spans->list, span, link);
	TAILQ_INSERT_HEAD(&spans->list, span, link);
	if (span->is_in_series && !span->was_read)
		move_series(spans, span);
	span->was_read = true;
	return span;
}

static void
end_read(void *argument)
{
	Span *span = argument;
	Spans *spans = span->spans;

	pthread_mutex_lock(&spans->lock);
	let_go(spans, span);
	pthread_mutex_unlock(&spans->lock);
}

/* Copies as much as the span at the offset has. */
static bool
read_some(Spans *spans, uint64_t offset, size_t *size, char *out, Error *err)
{
	Span *span;
	const char *bytes;
	bool is_read;

	pthread_mutex_lock(&spans->lock);
	span = hold_for_read(spans, offset, *size, err);
	pthread_mutex_unlock(&spans->lock);
	TRY(span);

	*size = MIN(*size, range_end(span->range) - offset);
	bytes = span->bytes;
	is_read = bytes || object_await(spans->object, span->range, span->transfer, &bytes, err);
	if (is_read)
	{
		span->bytes = bytes;
		memcpy(out, bytes + (offset - span->range.offset), *size);
	}
	end_read(span);
	return is_read;
}

bool
spans_read(Spans *spans, uint64_t offset, size_t size, void *out, Error *err)
{
	for (size_t part; size > 0; size -= part, offset += part, out = (char *) out + part)
	{
		part = size;
		if (offset >= spans->tail_offset)
			memcpy(out, spans->object->tail + (offset - spans->tail_offset), size);
		else
			TRY(read_some(spans, offset, &part, out, err));
	}
	return true;
}

/* Only from a span that a read has checked, as that of a page's header does. */
FileLoan
spans_lend(Spans *spans, ByteRange range)
{
	FileLoan loan = {0};
	Span *span;

	pthread_mutex_lock(&spans->lock);
	span = find_span(spans, range.offset);
	if (span && span->bytes && range.size <= range_end(span->range) - range.offset)
	{
		span->holders++;
		loan = (FileLoan){span->bytes + (range.offset - span->range.offset), end_read, span};
	}
	pthread_mutex_unlock(&spans->lock);
	return loan;
}

static bool
has_arrived(const Fetch *fetch)
{
	for (const Hold *hold = ((const SpanFetch *) fetch)->holds; hold; hold = hold->next)
		TRY(transfer_is_done(hold->span->transfer));
	return true;
}

static void
release_fetch(void *argument)
{
	SpanFetch *fetch = argument;

	pthread_mutex_lock(&fetch->spans->lock);
	for (const Hold *hold = fetch->holds; hold; hold = hold->next)
		let_go(fetch->spans, hold->span);
	pthread_mutex_unlock(&fetch->spans->lock);
}

static bool
hold_range(SpanFetch *fetch, ByteRange range, Waker waker, Memory *holder)
{
	Spans *spans = fetch->spans;
	uint64_t end = MIN(range_end(range), spans->tail_offset);
	Error ignored; /* a read that needs the bytes will ask again */

	for (uint64_t offset = range.offset; offset < end;)
	{
		Span *span = find_span(spans, offset);
		uint64_t pieces = (end - offset + MOST_SPAN_BYTES - 1) / MOST_SPAN_BYTES;
		Hold *hold;

		TRY(span ||
			(span = add_span(spans, offset, (end - offset + pieces - 1) / pieces, &ignored)));
		span->holders++;
		if (waker.wake)
			transfer_notify(span->transfer, waker);
		hold = MEMORY_NEW(holder, Hold, 1);
		*hold = (Hold){span, fetch->holds};
		fetch->holds = hold;
		offset = range_end(span->range);
	}
	return true;
}

Fetch *
spans_fetch(Spans *spans, const ByteRange *ranges, size_t count, Waker waker, Memory *holder)
{
	SpanFetch *fetch = MEMORY_NEW(holder, SpanFetch, 1);

	*fetch = (SpanFetch){{has_arrived}, spans, NULL};
	memory_on_destroy(holder, release_fetch, fetch);
	pthread_mutex_lock(&spans->lock);
	for (size_t i = 0; i < count && hold_range(fetch, ranges[i], waker, holder);)
		i++;
	pthread_mutex_unlock(&spans->lock);
	return &fetch->fetch;
}

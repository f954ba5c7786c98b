/*
 * object.c
 *		One version of an object, and requests for ranges of it.
 */
#include "storage/s3/object.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "storage/s3/refusal.h"
#include "base/print.h"

#define TAIL_BYTES 65536

enum
{
	HTTP_OK = 200,
	HTTP_NOT_FOUND = 404,
	HTTP_PRECONDITION_FAILED = 412,
	HTTP_RANGE_NOT_SATISFIABLE = 416
};

/* A store may answer with all of an object, if that is what the range comes to.  Some say 200 to any. */
static bool
holds_range(const Response *response, ByteRange range, uint64_t object_size)
{
	char wanted[sizeof response->content_range];

	snprintf(wanted, sizeof wanted, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, range.offset,
			 range.offset + range.size - 1, object_size);
	return response->body.size == range.size &&
		   ((response->status == HTTP_OK && !*response->content_range) || object_size == 0
				? range.size == object_size
				: strcmp(response->content_range, wanted) == 0);
}

/* Whoever runs a store chooses its ETags, and must be unable to match another file's version. */
static uint64_t
hash_version(const Object *object, const Response *response, Memory *memory)
{
	const char *identity =
		memory_printf(memory, "%s\n%s\n%s\n%s\n%" PRIu64, object->bucket->endpoint.authority,
					  object->url, object->etag, response->last_modified, object->size);
	uint64_t hash[crypto_generichash_BYTES_MIN / sizeof(uint64_t)];

	crypto_generichash((uint8_t *) hash, sizeof hash, (const uint8_t *) identity, strlen(identity),
					   NULL, 0);
	return hash[0];
}

static bool
take_tail(Object *object, const Response *response, Error *err)
{
	const char *slash = strchr(response->content_range, '/');

	TRY(refusal_check(object->bucket, response, "read", object->path, err));
	if (!slash && !*response->framing)
		return refusal_of_nonsense(object->bucket, "read", object->path, "no length", err);
	object->size = slash ? strtoull(slash + 1, NULL, 10) : response->body.size;
	object->tail_size = MIN(object->size, TAIL_BYTES);
	if (object->size > INT64_MAX ||
		!holds_range(response, (ByteRange){object->size - object->tail_size, object->tail_size},
					 object->size))
		return refusal_of_nonsense(object->bucket, "read", object->path, "the wrong range", err);
	return *response->etag ||
		   refusal_of_nonsense(object->bucket, "read", object->path, "no ETag", err);
}

static bool
get(const Request *request, Memory *memory, const Response **out, Error *err)
{
	Transfer *transfer;

	return transfer_start(request, memory, &transfer, err) && transfer_await(transfer, out, err);
}

/*
 * Amazon refuses the range only of an empty object, but some stores do of any that is
 * shorter.  And a full tail with no Content-Range may or may not be all there is.
 */
static bool
leaves_size_open(const Response *response)
{
	return response->status == HTTP_RANGE_NOT_SATISFIABLE ||
		   (response->body.size == TAIL_BYTES && !*response->content_range);
}

bool
object_open(const Bucket *bucket, const char *key, Memory *memory, Object *out, bool *is_hidden,
			Error *err)
{
	Request request = {bucket, bucket_object_url(bucket, key, memory),
					   memory_printf(memory, "-%d", TAIL_BYTES), .most_bytes = TAIL_BYTES};
	const Response *response;

	*is_hidden = false;
	*out = (Object){bucket, memory_printf(memory, S3_SCHEME "%s/%s", bucket->name, key),
					.url = request.url};
	TRY(get(&request, memory, &response, err));
	request.range = NULL;
	TRY(!leaves_size_open(response) || get(&request, memory, &response, err));
	*is_hidden = refusal_hides_key(response);
	TRY(take_tail(out, response, err));
	out->etag = response->etag;
	out->tail = out->size > 0 ? response->body.data : "";
	out->version = hash_version(out, response, memory);
	return true;
}

Object
object_copy(const Object *object, const Bucket *bucket, Memory *memory)
{
	Object copy = *object;

	copy.bucket = bucket;
	copy.path = memory_strdup(memory, object->path);
	copy.url = memory_strdup(memory, object->url);
	copy.etag = memory_strdup(memory, object->etag);
	copy.tail =
		memcpy(memory_take_unzeroed(memory, object->tail_size), object->tail, object->tail_size);
	return copy;
}

bool
object_request(const Object *object, ByteRange range, Memory *memory, Transfer **out, Error *err)
{
	const char *bytes =
		memory_printf(memory, "%" PRIu64 "-%" PRIu64, range.offset, range.offset + range.size - 1);

	return transfer_start(
		&(Request){object->bucket, object->url, bytes, object->etag, range.size, range.size},
		memory, out, err);
}

/* The ETag is compared here too, for stores that ignore If-Match. */
static bool
shows_change(const Object *object, const Response *response)
{
	long status = response->status;

	return status == HTTP_NOT_FOUND || status == HTTP_PRECONDITION_FAILED ||
		   status == HTTP_RANGE_NOT_SATISFIABLE ||
		   (status / 100 == 2 && response->outcome == CURLE_OK &&
			strcmp(response->etag, object->etag) != 0);
}

bool
object_await(const Object *object, ByteRange range, Transfer *transfer, const char **bytes,
			 Error *err)
{
	const Response *response;

	TRY(transfer_await(transfer, &response, err));
	if (shows_change(object, response))
		return file_changed(object->path, err) || error_hint(err, "Run the query again.");
	TRY(refusal_check(object->bucket, response, "read", object->path, err));
	*bytes = response->body.data;
	return holds_range(response, range, object->size) ||
		   refusal_of_nonsense(object->bucket, "read", object->path, "the wrong range", err);
}

/*
 * object.h
 *		One version of an object, and requests for ranges of it.
 *
 * Opening is a GET of the last bytes, which brings the size, the ETag and most
 * footers at once.  It also proves that these credentials may read the object
 * now, as a listing or a HEAD would not.  Since a file's version is known only
 * from that GET, nothing that is kept under it reaches anyone else.
 */
#ifndef DRILL_S3_OBJECT_H
#define DRILL_S3_OBJECT_H

#include "storage/s3/transfer.h"

typedef struct Object
{
	const Bucket *bucket;
	const char *path;
	const char *url;
	const char *etag;
	uint64_t size;
	uint64_t version;
	const char *tail; /* its last bytes */
	size_t tail_size;
} Object;

/* *is_hidden tells whether a failure leaves open that the key is a folder's. */
MUST_CHECK bool object_open(const Bucket *bucket, const char *key, Memory *memory, Object *out,
							bool *is_hidden, Error *err);

/* The same object, in another account and with that account's bucket. */
Object object_copy(const Object *object, const Bucket *bucket, Memory *memory);

MUST_CHECK bool object_request(const Object *object, ByteRange range, Memory *memory,
							   Transfer **out, Error *err);

/* Waits for a range that was requested.  It is an error if the object has changed. */
MUST_CHECK bool object_await(const Object *object, ByteRange range, Transfer *transfer,
							 const char **bytes, Error *err);

#endif

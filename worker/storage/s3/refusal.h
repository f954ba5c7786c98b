/*
 * refusal.h
 *		Turns a store's refusal, or a failure to reach it, into an error that users can act on.
 */
#ifndef DRILL_S3_REFUSAL_H
#define DRILL_S3_REFUSAL_H

#include "storage/s3/attempt.h"

/* Fails unless the response is a success.  The verb is "read" or "list".  Shows no credential. */
MUST_CHECK bool refusal_check(const Bucket *bucket, const Response *response, const char *verb,
							  const char *path, Error *err);

/* Whether the bucket has no such key, or will not tell these credentials if it has. */
bool refusal_hides_key(const Response *response);

/* Always false: for a success that is not what S3 would answer. */
bool refusal_of_nonsense(const Bucket *bucket, const char *verb, const char *path, const char *what,
						 Error *err);

#endif

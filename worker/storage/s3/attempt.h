/*
 * attempt.h
 *		Sets libcurl up for one try at a GET, and takes down the response.
 */
#ifndef DRILL_S3_ATTEMPT_H
#define DRILL_S3_ATTEMPT_H

#include "storage/s3/bucket.h"
#include "storage/s3/libcurl.h"

#define ETAG_BYTES 256

typedef struct Request
{
	const Bucket *bucket;
	const char *url;
	const char *range; /* these two are the values of headers, or null */
	const char *etag;
	size_t expected_bytes; /* of the body */
	size_t most_bytes;
} Request;

typedef struct Response
{
	int attempts;
	CURLcode outcome;
	char problem[CURL_ERROR_SIZE]; /* unless the outcome is CURLE_OK */
	bool is_too_long;
	bool is_out_of_memory;

	long status;
	char etag[ETAG_BYTES]; /* each header is empty if it is absent, too long or not printable */
	char content_range[80];
	char last_modified[40];
	char region[64];
	char framing[24];	/* Content-Length or Transfer-Encoding: what tells an end from a break */
	Buffer body;		/* of a success */
	char refusal[1024]; /* the start of any other body */
} Response;

typedef struct Attempt
{
	Request request;
	struct curl_slist *headers;
	CURL *handle;
	Response response;
} Attempt;

MUST_CHECK bool attempt_init(Attempt *attempt, const Request *request, Memory *memory, Error *err);

/* Makes the handle, with owner as its private pointer. */
MUST_CHECK bool attempt_begin(Attempt *attempt, void *owner);
void attempt_end(Attempt *attempt, CURLcode outcome);

bool attempt_is_worth_repeating(const Attempt *attempt);

#endif

/*
 * attempt.c
 *		Sets libcurl up for one try at a GET, and takes down the response.
 */
#include "storage/s3/attempt.h"

#include <string.h>

/* SHA-256 of nothing, which is what a GET sends. */
#define EMPTY_PAYLOAD "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

#define RECEIVE_BYTES (64L << 10)

/* A store that answers is worth more patience than an address that does not. */
#define ATTEMPTS_WHEN_BUSY 10
#define ATTEMPTS_TO_CONNECT 5
#define ATTEMPTS_WHEN_SILENT 3

#define SET(option, value)                                                                         \
	(libcurl.easy_setopt(attempt->handle, CURLOPT_##option, value) == CURLE_OK)

static struct curl_slist *
prepend(struct curl_slist *list, const char *start, const char *rest, Memory *memory)
{
	struct curl_slist *item;

	if (!rest)
		return list;
	item = memory_take(memory, sizeof *item + strlen(start) + strlen(rest) + 1);
	*item = (struct curl_slist){(char *) (item + 1), list};
	stpcpy(stpcpy(item->data, start), rest);
	return item;
}

bool
attempt_init(Attempt *attempt, const Request *request, Memory *memory, Error *err)
{
	const Bucket *bucket = request->bucket;
	struct curl_slist *headers = prepend(NULL, "Range: bytes=", request->range, memory);

	headers = prepend(headers, "If-Match: ", request->etag, memory);
	if (bucket->access_key)
	{
		headers = prepend(headers, "x-amz-content-sha256: ", EMPTY_PAYLOAD, memory);
		headers = prepend(headers, "x-amz-security-token: ", bucket->session_token, memory);
	}
	*attempt = (Attempt){*request, headers, .response.body.memory = memory};
	return buffer_reserve(&attempt->response.body, request->expected_bytes, err);
}

static void
keep_header(const char *line, size_t size, const char *name, char *out, size_t capacity)
{
	const char *value = line + strlen(name);
	const char *end = line + size;

	if (size < strlen(name) || strncasecmp(line, name, strlen(name)) != 0)
		return;
	while (value < end && *value == ' ')
		value++;
	while (value < end && (unsigned char) end[-1] <= ' ')
		end--;
	for (const char *at = value; at < end; at++)
		if (*at < ' ' || *at > '~')
			return;
	if ((size_t) (end - value) < capacity)
		*(char *) mempcpy(out, value, end - value) = '\0';
}

static size_t
take_header(char *line, size_t one, size_t size, void *argument)
{
	Attempt *attempt = argument;
	Response *response = &attempt->response;

	libcurl.easy_getinfo(attempt->handle, CURLINFO_RESPONSE_CODE, &response->status);
	keep_header(line, size, "etag:", response->etag, sizeof response->etag);
	keep_header(line, size, "content-range:", response->content_range,
				sizeof response->content_range);
	keep_header(line, size, "last-modified:", response->last_modified,
				sizeof response->last_modified);
	keep_header(line, size, "x-amz-bucket-region:", response->region, sizeof response->region);
	keep_header(line, size, "content-length:", response->framing, sizeof response->framing);
	keep_header(line, size, "transfer-encoding:", response->framing, sizeof response->framing);
	return size;
}

/* Returning less than size ends the attempt. */
static size_t
take_body(char *bytes, size_t one, size_t size, void *argument)
{
	Attempt *attempt = argument;
	Response *response = &attempt->response;
	Error ignored;

	if (response->status / 100 != 2)
	{
		size_t used = strlen(response->refusal);

		size = MIN(size, sizeof response->refusal - 1 - used);
		*(char *) mempcpy(response->refusal + used, bytes, size) = '\0';
		return size;
	}
	response->is_too_long = size > attempt->request.most_bytes - response->body.size;
	TRY(!response->is_too_long);
	response->is_out_of_memory = !buffer_append(&response->body, bytes, size, &ignored);
	return response->is_out_of_memory ? 0 : size;
}

/* Whatever the URL's host, the connection goes to the endpoint: by no proxy, and no further. */
static bool
set_route(Attempt *attempt)
{
	const Bucket *bucket = attempt->request.bucket;

	return SET(URL, attempt->request.url) && SET(CONNECT_TO, &bucket->connect_to) &&
		   SET(PROXY, "") && SET(FOLLOWLOCATION, 0L) && SET(PATH_AS_IS, 1L) &&
		   SET(PROTOCOLS_STR, "http,https") && SET(HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
}

/* With a folder of certificates too, libcurl would parse the file anew for each connection. */
static bool
set_trust(Attempt *attempt)
{
	const char *file = attempt->request.bucket->ca_file;

	if (!file)
		libcurl.easy_getinfo(attempt->handle, CURLINFO_CAINFO, &file);
	if (file)
		(void) SET(CAPATH, NULL);
	return SET(SSL_VERIFYPEER, 1L) && SET(SSL_VERIFYHOST, 2L) && (!file || SET(CAINFO, file));
}

static bool
set_signing(Attempt *attempt)
{
	const Bucket *bucket = attempt->request.bucket;

	return !bucket->access_key ||
		   (SET(AWS_SIGV4, bucket->signing_scope) && SET(USERNAME, bucket->access_key) &&
			SET(PASSWORD, bucket->secret_key));
}

/* QUICK_EXIT keeps a cancel from waiting for the look-up of a name. */
static bool
set_patience(Attempt *attempt)
{
	long seconds = attempt->request.bucket->timeout;

	return SET(CONNECTTIMEOUT, seconds) && SET(LOW_SPEED_LIMIT, 1L) &&
		   SET(LOW_SPEED_TIME, seconds) && SET(NOSIGNAL, 1L) && SET(QUICK_EXIT, 1L);
}

bool
attempt_begin(Attempt *attempt, void *owner)
{
	Response *response = &attempt->response;
	size_t receive_bytes =
		MIN(attempt->request.expected_bytes + CURL_MAX_WRITE_SIZE, RECEIVE_BYTES);

	*response = (Response){.attempts = response->attempts + 1, .body = response->body};
	response->body.size = 0;
	return (attempt->handle = libcurl.easy_init()) && set_route(attempt) && set_trust(attempt) &&
		   set_signing(attempt) && set_patience(attempt) && SET(PRIVATE, owner) &&
		   SET(USERAGENT, "drill_fdw") && SET(HTTPHEADER, attempt->headers) &&
		   SET(ERRORBUFFER, response->problem) && SET(BUFFERSIZE, (long) receive_bytes) &&
		   SET(HEADERFUNCTION, take_header) && SET(HEADERDATA, attempt) &&
		   SET(WRITEFUNCTION, take_body) && SET(WRITEDATA, attempt);
}

void
attempt_end(Attempt *attempt, CURLcode outcome)
{
	Response *response = &attempt->response;
	StoreTraffic *traffic = attempt->request.bucket->traffic;

	libcurl.easy_cleanup(attempt->handle);
	attempt->handle = NULL;

	/* Of a refusal, the start is enough. */
	response->outcome = response->status >= 300 ? CURLE_OK : outcome;
	if (response->outcome != CURLE_OK && !*response->problem)
		snprintf(response->problem, sizeof response->problem, "%s", libcurl.easy_strerror(outcome));
	if (!traffic)
		return;
	traffic->requests++;
	traffic->retries += response->attempts > 1;
	traffic->bytes += response->body.size;
}

static bool
is_busy(const Response *response)
{
	long status = response->status;

	return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504) ||
		   (status == 400 && strstr(response->refusal, "<Code>RequestTimeout</Code>"));
}

static int
most_attempts(const Response *response)
{
	switch (response->outcome)
	{
		case CURLE_OK:
			return is_busy(response) ? ATTEMPTS_WHEN_BUSY : 1;
		case CURLE_SEND_ERROR:
		case CURLE_RECV_ERROR:
		case CURLE_GOT_NOTHING:
		case CURLE_PARTIAL_FILE:
			return ATTEMPTS_WHEN_BUSY;
		case CURLE_COULDNT_RESOLVE_HOST:
		case CURLE_COULDNT_CONNECT:
		case CURLE_SSL_CONNECT_ERROR:
			return ATTEMPTS_TO_CONNECT;
		case CURLE_OPERATION_TIMEDOUT:
			return ATTEMPTS_WHEN_SILENT;
		default:
			return 1;
	}
}

bool
attempt_is_worth_repeating(const Attempt *attempt)
{
	return attempt->response.attempts < most_attempts(&attempt->response);
}

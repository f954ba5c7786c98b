/*
 * refusal.c
 *		Turns a store's refusal, or a failure to reach it, into an error that users can act on.
 */
#include "storage/s3/refusal.h"

#include <string.h>

#include "storage/s3/xml.h"

#define ERROR_BAD_CREDENTIALS "28000"

#define CODE_BYTES 64
#define TOKEN_HINT "Put fresh keys and their s3_session_token in the user mapping."
#define ENDPOINT_HINT "Check the server's option s3_endpoint."

typedef struct Refusal
{
	const char *code;
	const char *sqlstate;
	const char *cause;
	const char *hint;
} Refusal;

static const Refusal by_code[] = {
	{"NoSuchBucket", ERROR_NO_SUCH_FILE, "the bucket does not exist", ""},
	{"InvalidAccessKeyId", ERROR_BAD_CREDENTIALS, "the store does not know the access key",
	 "Check s3_access_key in the user mapping. Temporary keys also need s3_session_token."},
	{"SignatureDoesNotMatch", ERROR_BAD_CREDENTIALS, "the secret key is wrong",
	 "Check s3_secret_key in the user mapping."},
	{"ExpiredToken", ERROR_BAD_CREDENTIALS, "the session token has expired", TOKEN_HINT},
	{"InvalidToken", ERROR_BAD_CREDENTIALS, "the session token is invalid", TOKEN_HINT},
	{"InvalidTokenId", ERROR_BAD_CREDENTIALS, "the session token is invalid", TOKEN_HINT},
	{"RequestTimeTooSkewed", ERROR_IO, "the worker's clock differs too much from the store's", ""},
	{"InvalidObjectState", ERROR_IO, "the object is archived", "Restore it first."},
};

static void
read_field(const Response *response, const char *name, char *out, size_t capacity)
{
	xml_text((Xml){response->refusal, strchr(response->refusal, '\0')}, name, out, capacity);
}

static const Refusal *
find_by_code(const Response *response)
{
	char code[CODE_BYTES];

	read_field(response, "Code", code, sizeof code);
	for (size_t i = 0; i < LENGTH_OF(by_code); i++)
		if (strcmp(code, by_code[i].code) == 0)
			return &by_code[i];
	return NULL;
}

static Refusal
classify(const Bucket *bucket, const Response *response)
{
	const Refusal *known = find_by_code(response);
	long status = response->status;

	if (known)
		return *known;
	if (status == 404)
		return (Refusal){NULL, ERROR_NO_SUCH_FILE, "no such object", ""};
	if (status == 401 || status == 403)
		return (Refusal){NULL, ERROR_ACCESS_DENIED, "access denied",
						 bucket->access_key ? "The user mapping's keys need s3:GetObject, and for "
											  "a folder or glob, s3:ListBucket."
											: "Unless the bucket is public, create a user mapping "
											  "with s3_access_key and s3_secret_key."};
	if (status / 100 == 3)
		return (Refusal){NULL, ERROR_IO, "the store sent a redirect, which is never followed",
						 "Check the server's options s3_endpoint and s3_region."};
	if (status == 429 || status == 503)
		return (Refusal){NULL, ERROR_IO, "the store is too busy", ""};
	return (Refusal){NULL, ERROR_IO, "the store refused the request", ""};
}

static bool
quotes_credential(const Bucket *bucket, const char *text)
{
	const char *credentials[] = {bucket->access_key, bucket->secret_key, bucket->session_token};

	for (size_t i = 0; i < LENGTH_OF(credentials); i++)
		if (credentials[i] && strstr(text, credentials[i]))
			return true;
	return false;
}

static bool
quote_store(const Bucket *bucket, const Response *response, Error *err)
{
	char code[CODE_BYTES];
	char message[512];

	read_field(response, "Code", code, sizeof code);
	read_field(response, "Message", message, sizeof message);
	if (quotes_credential(bucket, code))
		*code = '\0';
	if (quotes_credential(bucket, message))
		*message = '\0';
	return error_detail(err, "%s answered attempt %d with HTTP %ld%s%s%s%s",
						bucket->endpoint.authority, response->attempts, response->status,
						*code ? " " : "", code, *message ? ": " : ".", message);
}

/* Stores name their region in all kinds of refusal, of which only these two are about it. */
static bool
find_other_region(const Bucket *bucket, const Response *response, char *out, size_t capacity)
{
	TRY(response->status == 400 || response->status / 100 == 3);
	read_field(response, "Region", out, capacity);
	if (*response->region)
		snprintf(out, capacity, "%s", response->region);
	return s3_region_is_valid(out) && strcmp(out, bucket->region) != 0 &&
		   !quotes_credential(bucket, out);
}

static bool
report_refusal(const Bucket *bucket, const Response *response, const char *verb, const char *path,
			   Error *err)
{
	Refusal refusal = classify(bucket, response);
	char region[sizeof response->region];

	if (!find_by_code(response) && find_other_region(bucket, response, region, sizeof region))
	{
		error_set(err, ERROR_INVALID_PARAMETER,
				  "could not %s \"%s\": the bucket is in region \"%s\", not \"%s\"", verb, path,
				  region, bucket->region);
		error_hint(err, "Set the server's option s3_region to '%s'.", region);
	}
	else
	{
		error_set(err, refusal.sqlstate, "could not %s \"%s\": %s", verb, path, refusal.cause);
		error_hint(err, "%s", refusal.hint);
	}
	return quote_store(bucket, response, err);
}

static bool
report_failure(const Bucket *bucket, const Response *response, const char *verb, const char *path,
			   Error *err)
{
	CURLcode outcome = response->outcome;

	error_set(err, ERROR_IO, "could not %s \"%s\": %s", verb, path, response->problem);
	error_detail(err, "That was attempt %d to reach %s.", response->attempts,
				 bucket->endpoint.authority);
	if (outcome == CURLE_PEER_FAILED_VERIFICATION || outcome == CURLE_SSL_CACERT_BADFILE)
		return error_hint(err, "For a private authority, set the server's option s3_ca_file to its "
							   "certificate on the workers.");
	if (outcome == CURLE_SSL_CONNECT_ERROR)
		return error_hint(
			err, "If the store has no TLS, start the server's option s3_endpoint with http://.");
	if (outcome == CURLE_OPERATION_TIMEDOUT)
		return error_hint(err,
						  "The server's option s3_timeout sets how long a store may be silent.");
	return error_hint(err, ENDPOINT_HINT);
}

bool
refusal_check(const Bucket *bucket, const Response *response, const char *verb, const char *path,
			  Error *err)
{
	if (response->is_out_of_memory)
		return error_set(err, ERROR_OUT_OF_MEMORY, "could not %s \"%s\": out of memory", verb,
						 path);
	if (response->is_too_long)
		return refusal_of_nonsense(bucket, verb, path, "more than was asked for", err) ||
			   error_hint(err, "The store, and any proxy in front of it, must support ranges.");
	if (response->outcome != CURLE_OK)
		return report_failure(bucket, response, verb, path, err);
	return response->status / 100 == 2 || report_refusal(bucket, response, verb, path, err);
}

bool
refusal_hides_key(const Response *response)
{
	return (response->status == 403 || response->status == 404) && !find_by_code(response);
}

bool
refusal_of_nonsense(const Bucket *bucket, const char *verb, const char *path, const char *what,
					Error *err)
{
	error_set(err, ERROR_IO, "could not %s \"%s\": the store sent %s", verb, path, what);
	error_detail(err, "%s does not answer as S3 does.", bucket->endpoint.authority);
	return error_hint(err, ENDPOINT_HINT);
}

/*
 * bucket.c
 *		Checks a scan's S3 options, and spells URLs.
 */
#include "storage/s3/bucket.h"
#include "base/print.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_REGION "us-east-1"
#define DEFAULT_TIMEOUT 30
#define MOST_TIMEOUT 86400
#define MOST_LABEL_BYTES 63

#define LOWER_CASE_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define UNRESERVED LOWER_CASE_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ-._~"

static const char *
option(const FolderRules *rules, const char *name)
{
	return option_find(rules->options, rules->option_count, name);
}

static bool
find_credential(const FolderRules *rules, const char *name, const char **out)
{
	*out = option(rules, name);
	return !*out || s3_credential_is_valid(name, *out);
}

static bool
find_credentials(Bucket *bucket, const FolderRules *rules)
{
	return find_credential(rules, "s3_access_key", &bucket->access_key) &&
		   find_credential(rules, "s3_secret_key", &bucket->secret_key) &&
		   find_credential(rules, "s3_session_token", &bucket->session_token) &&
		   !bucket->access_key == !bucket->secret_key;
}

/* A certificate for *.host covers one label, and host names have no case. */
static bool
fits_in_host(const char *name, const S3Endpoint *endpoint)
{
	size_t length = strspn(name, LOWER_CASE_AND_DIGITS "-");
	const char *after_number = endpoint->authority + strspn(endpoint->authority, "0123456789.");
	bool is_address = *after_number == '[' || *after_number == ':' || *after_number == '\0';

	return name[length] == '\0' && length <= MOST_LABEL_BYTES && !is_address;
}

static bool
find_endpoint(Bucket *bucket, const FolderRules *rules, Memory *memory)
{
	const char *endpoint = option(rules, "s3_endpoint");
	const char *region = option(rules, "s3_region");
	const char *style = option(rules, "s3_url_style");
	bool wants_host = style ? strcmp(style, "virtual") == 0 : !endpoint;

	bucket->region = region ? region : DEFAULT_REGION;
	TRY((endpoint || region) && s3_region_is_valid(bucket->region));
	if (!endpoint)
		endpoint = memory_printf(memory, "s3.%s.amazonaws.com%s", region,
								 strncmp(region, "cn-", 3) == 0 ? ".cn" : "");
	TRY(s3_endpoint_parse(endpoint, &bucket->endpoint));
	bucket->is_in_host = wants_host && fits_in_host(bucket->name, &bucket->endpoint);
	return true;
}

/* For any host and port, the endpoint's.  An empty port is the URL's own. */
static char *
spell_connect_to(const S3Endpoint *endpoint, Memory *memory)
{
	const char *colon = strrchr(endpoint->authority, ':');

	return memory_printf(memory, "::%s%s", endpoint->authority,
						 colon && !strchr(colon, ']') ? "" : ":");
}

bool
bucket_create(const char *name, const FolderRules *rules, Memory *memory, Bucket **out, Error *err)
{
	Bucket *bucket = *out = MEMORY_NEW(memory, Bucket, 1);
	const char *timeout = option(rules, "s3_timeout");

	bucket->name = memory_strdup(memory, name);
	if (!find_endpoint(bucket, rules, memory) || !find_credentials(bucket, rules))
		return error_bad_plan(err, "a scan has invalid S3 options");
	bucket->connect_to.data = spell_connect_to(&bucket->endpoint, memory);
	bucket->signing_scope = memory_printf(memory, "aws:amz:%s:s3", bucket->region);
	bucket->ca_file = option(rules, "s3_ca_file");
	bucket->timeout = timeout ? strtol(timeout, NULL, 10) : DEFAULT_TIMEOUT;
	bucket->timeout = MAX(1, MIN(bucket->timeout, MOST_TIMEOUT));
	bucket->traffic = rules->traffic;
	return true;
}

static char *
encode(const char *text, const char *plain, Memory *memory)
{
	char *encoded = memory_take(memory, 3 * strlen(text) + 1);

	for (char *out = encoded; *text; text++)
		out += sprintf(out, strchr(plain, *text) ? "%c" : "%%%02X", (unsigned char) *text);
	return encoded;
}

/* With no slash at its end. */
static char *
spell_bucket(const Bucket *bucket, Memory *memory)
{
	const char *scheme = bucket->endpoint.is_secure ? "https" : "http";

	if (bucket->is_in_host)
		return memory_printf(memory, "%s://%s.%s", scheme, bucket->name,
							 bucket->endpoint.authority);
	return memory_printf(memory, "%s://%s/%s", scheme, bucket->endpoint.authority, bucket->name);
}

char *
bucket_object_url(const Bucket *bucket, const char *key, Memory *memory)
{
	return memory_printf(memory, "%s/%s", spell_bucket(bucket, memory),
						 encode(key, UNRESERVED "/", memory));
}

char *
bucket_list_url(const Bucket *bucket, const char *prefix, const char *token, Memory *memory)
{
	const char *continuation =
		token ? memory_printf(memory, "continuation-token=%s&", encode(token, UNRESERVED, memory))
			  : "";

	return memory_printf(memory, "%s%s?%sdelimiter=%%2F&encoding-type=url&list-type=2&prefix=%s",
						 spell_bucket(bucket, memory), bucket->is_in_host ? "/" : "", continuation,
						 encode(prefix, UNRESERVED, memory));
}

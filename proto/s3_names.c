/*
 * s3_names.c
 *		What may stand in an S3 request's address and headers.
 */
#include "proto/s3_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define ALPHANUMERIC DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define MOST_HOST_BYTES 255
#define MOST_REGION_BYTES 63
#define MOST_CREDENTIAL_BYTES 16384

static bool
skip_prefix(const char **text, const char *prefix)
{
	if (strncmp(*text, prefix, strlen(prefix)) != 0)
		return false;
	*text += strlen(prefix);
	return true;
}

bool
s3_is_path(const char *path)
{
	return skip_prefix(&path, S3_SCHEME);
}

const char *
s3_path_split(const char *path, char bucket[S3_BUCKET_BYTES])
{
	size_t length;

	if (!skip_prefix(&path, S3_SCHEME) || strspn(path, ALPHANUMERIC) == 0)
		return NULL;
	length = strspn(path, ALPHANUMERIC ".-_");
	if (length >= S3_BUCKET_BYTES || (path[length] != '/' && path[length] != '\0'))
		return NULL;
	memcpy(bucket, path, length);
	bucket[length] = '\0';
	return path + length + (path[length] == '/');
}

/* 0 if the text does not start with a name or an address. */
static size_t
host_length(const char *text)
{
	size_t length;

	if (*text != '[')
		return strspn(text, ALPHANUMERIC) > 0 ? strspn(text, ALPHANUMERIC ".-_") : 0;
	length = 1 + strspn(text + 1, DIGITS "abcdefABCDEF:.");
	return length > 1 && text[length] == ']' ? length + 1 : 0;
}

bool
s3_endpoint_parse(const char *text, S3Endpoint *out)
{
	bool is_secure = skip_prefix(&text, "https://") || !skip_prefix(&text, "http://");
	size_t length = host_length(text);
	const char *rest = text + length;
	long usual_port = is_secure ? 443 : 80;
	long port = usual_port;

	if (skip_prefix(&rest, ":"))
	{
		port = strspn(rest, DIGITS) > 0 ? strtol(rest, NULL, 10) : 0;
		rest += strspn(rest, DIGITS);
	}
	skip_prefix(&rest, "/");
	if (length == 0 || length > MOST_HOST_BYTES || port < 1 || port > 65535 || *rest != '\0')
		return false;

	out->is_secure = is_secure;
	snprintf(out->authority, sizeof out->authority, "%.*s", (int) length, text);
	if (port != usual_port)
		snprintf(out->authority + length, sizeof out->authority - length, ":%ld", port);
	return true;
}

bool
s3_region_is_valid(const char *region)
{
	size_t length = strspn(region, ALPHANUMERIC "-_");

	return length > 0 && length <= MOST_REGION_BYTES && region[length] == '\0';
}

bool
s3_credential_is_valid(const char *name, const char *value)
{
	/* The secret key is only ever hashed.  The others stand in headers. */
	char least = strcmp(name, "s3_secret_key") == 0 ? ' ' : '!';
	size_t length = 0;

	while (value[length] >= least && value[length] <= '~')
		length++;
	return length > 0 && length <= MOST_CREDENTIAL_BYTES && value[length] == '\0';
}

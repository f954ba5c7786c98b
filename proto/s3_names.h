/*
 * s3_names.h
 *		What may stand in an S3 request's address and headers.
 *
 * The backend checks options as they are set, and a worker checks them again.
 */
#ifndef DRILL_S3_NAMES_H
#define DRILL_S3_NAMES_H

#include <stdbool.h>

#define S3_SCHEME "s3://"
#define S3_BUCKET_BYTES 256
#define S3_AUTHORITY_BYTES 264

typedef struct S3Endpoint
{
	bool is_secure;
	char authority[S3_AUTHORITY_BYTES]; /* the host, and the port unless it is the scheme's own */
} S3Endpoint;

bool s3_is_path(const char *path);

/* Returns what follows the bucket and its slash, or a null pointer if the bucket is invalid. */
const char *s3_path_split(const char *path, char bucket[S3_BUCKET_BYTES]);

/* Takes [http[s]://]host[:port][/].  With no scheme it is https. */
bool s3_endpoint_parse(const char *text, S3Endpoint *out);

bool s3_region_is_valid(const char *region);

/* The name is that of the user mapping's option. */
bool s3_credential_is_valid(const char *name, const char *value);

#endif

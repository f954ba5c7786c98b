/*
 * bucket.h
 *		Where a bucket is, and whose keys open it.
 *
 * All of it comes from a scan's options: nothing is taken from the worker's
 * environment, its files or a metadata service.
 */
#ifndef DRILL_S3_BUCKET_H
#define DRILL_S3_BUCKET_H

#include <curl/curl.h>

#include "proto/s3_names.h"
#include "storage/folder.h"

typedef struct Bucket
{
	const char *name;
	S3Endpoint endpoint;
	const char *region;
	bool is_in_host; /* and not in the path of URLs */
	struct curl_slist connect_to;
	const char *ca_file; /* null for the system's */
	long timeout;		 /* in seconds */

	const char *signing_scope;
	const char *access_key; /* null to ask as nobody */
	const char *secret_key;
	const char *session_token;

	StoreTraffic *traffic;
} Bucket;

/* The result is in memory, and points into the rules' options. */
MUST_CHECK bool bucket_create(const char *name, const FolderRules *rules, Memory *memory,
							  Bucket **out, Error *err);

/* These two are spelled as signing wants them, since libcurl signs a URL as it is given. */
char *bucket_object_url(const Bucket *bucket, const char *key, Memory *memory);

/* For what is directly under the prefix.  The token is null for the first page. */
char *bucket_list_url(const Bucket *bucket, const char *prefix, const char *token, Memory *memory);

#endif

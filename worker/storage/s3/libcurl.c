/*
 * libcurl.c
 *		libcurl, loaded when it is first needed.
 */
#include "storage/s3/libcurl.h"

#include <dlfcn.h>

#define LIBRARY "libcurl.so.4"

/* Before 7.87, it did not sign the hash of the payload as S3 wants. */
#define LEAST_VERSION 0x075700

#define FIND_FUNCTION(name) is_whole &= (libcurl.name = dlsym(library, "curl_" #name)) != NULL;

Libcurl libcurl;

bool
libcurl_load(Error *err)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
	bool is_whole = true;

	if (!library)
		return error_set(err, ERROR_UNSUPPORTED, "cannot read from S3 without libcurl: %s",
						 dlerror()) ||
			   error_hint(err, "Install " LIBRARY " where the worker runs.");
	LIBCURL_FUNCTIONS(FIND_FUNCTION)
	if (!is_whole || libcurl.version_info(CURLVERSION_NOW)->version_num < LEAST_VERSION)
		return error_set(err, ERROR_UNSUPPORTED,
						 "cannot read from S3 with a libcurl older than 7.87");
	return libcurl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ||
		   error_set(err, ERROR_IO, "could not set up libcurl");
}

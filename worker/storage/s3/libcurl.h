/*
 * libcurl.h
 *		libcurl, loaded when it is first needed.
 *
 * It brings some thirty libraries with it, which would take longer to load
 * than a connection's first query takes to run.
 */
#ifndef DRILL_S3_LIBCURL_H
#define DRILL_S3_LIBCURL_H

#include <curl/curl.h>

#include "base/error.h"

#define LIBCURL_FUNCTIONS(each)                                                                    \
	each(global_init) each(version_info) each(easy_init) each(easy_cleanup) each(easy_setopt)      \
		each(easy_getinfo) each(easy_strerror) each(multi_init) each(multi_setopt)                 \
			each(multi_add_handle) each(multi_remove_handle) each(multi_perform) each(multi_poll)  \
				each(multi_wakeup) each(multi_info_read)

#define LIBCURL_MEMBER(name) __typeof__(curl_##name) *(name);

/* Each member is the function of that name after "curl_". */
typedef struct Libcurl
{
	LIBCURL_FUNCTIONS(LIBCURL_MEMBER)
} Libcurl;

extern Libcurl libcurl;

/* Fills in libcurl.  For one thread at a time; after a failure it may be tried again. */
MUST_CHECK bool libcurl_load(Error *err);

#endif

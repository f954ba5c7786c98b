/*
 * keys.h
 *		Lists the keys under a prefix as if they were a folder's files and subfolders.
 */
#ifndef DRILL_S3_KEYS_H
#define DRILL_S3_KEYS_H

#include "storage/s3/bucket.h"

typedef struct KeyListing KeyListing;

/* Asks for the first page.  The prefix is empty or ends with a slash. */
MUST_CHECK bool keys_begin(const Bucket *bucket, const char *prefix, Memory *memory,
						   KeyListing **out, Error *err);

/*
 * Appends a FolderEntry for each thing there, or if one page cannot hold them,
 * for each that the request wants.  *exists tells whether any key has the prefix.
 */
MUST_CHECK bool keys_collect(KeyListing *listing, const FolderRequest *request, Arena *names,
							 Buffer *entries, bool *exists, Error *err);

#endif

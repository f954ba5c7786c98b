/*
 * listing.h
 *		Finds the files that a table's path stands for.
 */
#ifndef DRILL_LISTING_H
#define DRILL_LISTING_H

#include "storage/folder.h"
#include "storage/glob.h"

#define LISTING_MOST_DEPTH 64

/* A table's path: a file, a folder with all below it, or a glob. */
typedef struct Location
{
	const char *path;
	const Folder *folder;
	Glob glob;
} Location;

typedef struct ListedFile
{
	const char *name;
	double weight; /* how many files it stands for: 1 unless they were sampled */
} ListedFile;

typedef struct ListingRules
{
	/* Asked about each file, and each subfolder before it is listed.  *wanted starts as true. */
	bool (*consider)(void *argument, const char *name, bool is_folder, bool *wanted, Error *err);
	void *argument;

	/*
	 * If not 0, only about so many files are found, spread evenly over the
	 * tree, and subfolders that cannot be listed are passed over.
	 */
	size_t sample_size;
} ListingRules;

typedef struct Listing
{
	ListedFile *files; /* in the order of their names, a folder's own before its subfolders' */
	size_t count;
	bool is_unmatched; /* listing_make has failed, but only because the glob matches no file */
} Listing;

/* The path must outlive the result, which is in memory. */
MUST_CHECK bool location_open(const char *path, const FolderRules *rules, Memory *memory,
							  Location *out, Error *err);

/* An empty folder has no files, but a glob that matches none is an error. */
MUST_CHECK bool listing_make(const Location *location, const ListingRules *rules, Memory *memory,
							 Listing *out, Error *err);

/* The files and folders directly in the location's folder that it stands for. */
MUST_CHECK bool listing_top(const Location *location, Arena *arena, FolderEntry **entries,
							size_t *count, Error *err);

#endif

/*
 * store.c
 *		S3 as a Storage.  A folder is a prefix that ends with a slash.
 */
#include <string.h>

#include "storage/s3/keys.h"
#include "storage/s3/spans.h"
#include "base/print.h"

typedef struct S3Folder
{
	Folder folder;
	FolderRules rules;
	Bucket *bucket;
	const char *prefix;
	Object named;  /* the only file */
	Error *denial; /* why the path could not be read as an object's, if access was denied */
} S3Folder;

/* A proxy in front of the store might resolve these, and so leave the bucket. */
static bool
check_key(const char *bucket, const char *key, Error *err)
{
	for (const char *part = key; *part; part += strspn(part, "/"))
	{
		size_t length = strcspn(part, "/");

		if (length > 0 && length <= 2 && strspn(part, ".") == length)
			return error_set(err, ERROR_INVALID_PARAMETER,
							 "cannot read \"" S3_SCHEME
							 "%s/%s\", which has \".\" or \"..\" as a part",
							 bucket, key);
		part += length;
	}
	return true;
}

static bool
has_keys_below(const S3Folder *s3, Memory *memory, bool *out, Error *err)
{
	Arena names = {.memory = memory};
	KeyListing *listing;

	return keys_begin(s3->bucket, s3->prefix, memory, &listing, err) &&
		   keys_collect(listing, &(FolderRequest){0}, &names, &(Buffer){.memory = memory}, out,
						err);
}

/* The object is asked for first, since keys that may read it need not be allowed to list. */
static bool
tell_file_from_folder(S3Folder *s3, const char *key, Memory *memory, Error *err)
{
	const char *slash = strrchr(key, '/');
	const char *name = slash ? slash + 1 : key;
	bool is_folder;

	s3->prefix = memory_printf(memory, "%s/", key);
	if (!object_open(s3->bucket, key, memory, &s3->named, &is_folder, err))
	{
		if (strcmp(err->sqlstate, ERROR_ACCESS_DENIED) == 0)
			s3->denial = memcpy(MEMORY_NEW(memory, Error, 1), err, sizeof *err);
		return is_folder;
	}

	/* Some tools mark a folder with an empty object of its name. */
	if (s3->named.size == 0 && !has_keys_below(s3, memory, &is_folder, err))
		TRY(strcmp(err->sqlstate, ERROR_ACCESS_DENIED) == 0);
	if (is_folder)
		return true;
	s3->folder.only_file = memory_strdup(memory, name);
	s3->prefix = memory_printf(memory, "%.*s", (int) (name - key), key);
	return true;
}

static bool
s3_locate(const char *path, const FolderRules *rules, Memory *memory, Folder **out, Error *err)
{
	S3Folder *s3 = MEMORY_NEW(memory, S3Folder, 1);
	char bucket[S3_BUCKET_BYTES];
	const char *key = s3_path_split(path, bucket);

	if (!key)
		return error_set(err, ERROR_INVALID_PARAMETER, "path \"%s\" has no valid bucket", path);
	TRY(check_key(bucket, key, err));
	TRY(bucket_create(bucket, rules, memory, &s3->bucket, err));
	s3->rules = *rules;
	s3->prefix = memory_strdup(memory, key);
	if (*key && key[strlen(key) - 1] != '/')
		TRY(tell_file_from_folder(s3, key, memory, err));
	s3->folder.path = memory_printf(memory, S3_SCHEME "%s/%s", bucket, s3->prefix);
	*out = &s3->folder;
	return true;
}

static bool
s3_begin_list(const Folder *folder, FolderRequest *request, Error *err)
{
	const S3Folder *s3 = (const S3Folder *) folder;
	const char *prefix = memory_printf(request->memory, "%s%s%s", s3->prefix, request->name,
									   *request->name ? "/" : "");
	KeyListing *listing;

	TRY(check_key(s3->bucket->name, prefix, err));
	TRY(keys_begin(s3->bucket, prefix, request->memory, &listing, err));
	request->begun = listing;
	return true;
}

/* A prefix that no key has is more likely a slip than an empty table. */
static bool
s3_list(const Folder *folder, const FolderRequest *request, Arena *names, Buffer *entries,
		Error *err)
{
	const S3Folder *s3 = (const S3Folder *) folder;
	bool is_top = *request->name == '\0';
	bool exists;

	if (!keys_collect(request->begun, request, names, entries, &exists, err))
		return false;
	if (exists || !is_top || *s3->prefix == '\0')
		return true;
	if (!s3->denial)
		return error_set(err, ERROR_NO_SUCH_FILE,
						 "could not open \"%.*s\": no object has that key or is under it",
						 (int) strlen(folder->path) - 1, folder->path);
	*err = *s3->denial;
	return false;
}

/* A file may outlive its folder, so it shares nothing with it. */
static bool
s3_open(const Folder *folder, const char *name, Memory *memory, File *file, Error *err)
{
	const S3Folder *s3 = (const S3Folder *) folder;
	const char *key = memory_printf(memory, "%s%s", s3->prefix, name);
	Object *object = MEMORY_NEW(memory, Object, 1);
	Bucket *bucket;
	bool is_hidden;

	TRY(check_key(s3->bucket->name, key, err));
	TRY(bucket_create(s3->bucket->name, &s3->rules, memory, &bucket, err));
	if (folder->only_file && strcmp(name, folder->only_file) == 0)
		*object = object_copy(&s3->named, bucket, memory);
	else
		TRY(object_open(bucket, key, memory, object, &is_hidden, err));

	file->entry.size = object->size;
	file->entry.version = object->version;
	file->entry.modified = (int64_t) (object->version >> 2);
	file->entry.changed = INT64_MAX / 2;
	file->remote = spans_create(object, memory);
	return true;
}

static bool
s3_read(const File *file, uint64_t offset, size_t size, void *out, Error *err)
{
	return spans_read(file->remote, offset, size, out, err);
}

static Fetch *
s3_fetch(const File *file, const ByteRange *ranges, size_t count, Waker waker, Memory *holder)
{
	return spans_fetch(file->remote, ranges, count, waker, holder);
}

static FileLoan
s3_lend(const File *file, ByteRange range)
{
	return spans_lend(file->remote, range);
}

const Storage s3_storage = {
	.prefix = S3_SCHEME,
	.locate = s3_locate,
	.begin_list = s3_begin_list,
	.list = s3_list,
	.open = s3_open,
	.read = s3_read,
	.fetch = s3_fetch,
	.lend = s3_lend,
};

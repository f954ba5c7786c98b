/*
 * keys.c
 *		Pages through ListObjectsV2.
 */
#include "storage/s3/keys.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "storage/s3/refusal.h"
#include "storage/s3/transfer.h"
#include "storage/s3/xml.h"
#include "base/print.h"

#define MOST_PAGE_BYTES ((size_t) 32 << 20)

/* A key has at most 1,024 bytes, and each may be spelled with three. */
#define KEY_BYTES 4096
#define TOKEN_BYTES 8192

/* What Hadoop appends to the empty object that stands for a folder. */
#define FOLDER_MARK "_$folder$"

/* The pages of the keys that have one prefix. */
typedef struct Pages
{
	const char *prefix;
	Memory *memory; /* of the page asked for; null after the last */
	Transfer *transfer;
	const char *token; /* that asked for it */
} Pages;

struct KeyListing
{
	const Bucket *bucket;
	const char *path;
	Memory *memory;
	Pages all;

	Arena *names;
	Buffer *entries;
	bool exists;
};

static bool
ask_for_page(const KeyListing *listing, Pages *pages, const char *token, Error *err)
{
	Request request = {listing->bucket, .most_bytes = MOST_PAGE_BYTES};

	pages->memory = memory_create(listing->memory, "listing", MEMORY_UNLIMITED);
	pages->token = token ? memory_strdup(pages->memory, token) : "";
	request.url = bucket_list_url(listing->bucket, pages->prefix, token, pages->memory);
	return transfer_start(&request, pages->memory, &pages->transfer, err);
}

bool
keys_begin(const Bucket *bucket, const char *prefix, Memory *memory, KeyListing **out, Error *err)
{
	KeyListing *listing = *out = MEMORY_NEW(memory, KeyListing, 1);

	listing->bucket = bucket;
	listing->path = memory_printf(memory, S3_SCHEME "%s/%s", bucket->name, prefix);
	listing->memory = memory;
	listing->all.prefix = memory_strdup(memory, prefix);
	return ask_for_page(listing, &listing->all, NULL, err);
}

static bool
invalid_page(const KeyListing *listing, Error *err)
{
	refusal_of_nonsense(listing->bucket, "list", listing->path, "an invalid listing", err);
	return false;
}

/* As in a form, a plus is a space. */
static bool
decode_in_place(char *text)
{
	char *out = text;

	for (; *text; text++, out++)
	{
		if (*text != '%')
		{
			*out = (char) (*text == '+' ? ' ' : *text);
			continue;
		}
		TRY(isxdigit((unsigned char) text[1]) && isxdigit((unsigned char) text[2]));
		TRY(*out = (char) strtol((char[]){text[1], text[2], '\0'}, NULL, 16));
		text += 2;
	}
	*out = '\0';
	return true;
}

static bool
has_text(Xml xml, const char *name, const char *wanted)
{
	char text[16];

	return xml_text(xml, name, text, sizeof text) && strcmp(text, wanted) == 0;
}

static bool
ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* The name is what follows the folder's prefix in a key. */
static bool
add_entry(KeyListing *listing, const char *name, bool is_empty, Error *err)
{
	size_t length = strcspn(name, "/");
	FolderEntry entry = {.is_folder = name[length] == '/', .is_empty = is_empty};
	char *copy;

	listing->exists = true;
	if (*name == '\0' || (is_empty && ends_with(name, FOLDER_MARK)))
		return true;
	TRY(entry.name = copy = arena_alloc_bytes(listing->names, length + 1, err));
	*(char *) mempcpy(copy, name, length) = '\0';
	return buffer_append(listing->entries, &entry, sizeof entry, err);
}

static bool
add_entries(KeyListing *listing, const Pages *pages, Xml page, const char *element,
			const char *member, Error *err)
{
	bool is_encoded = has_text(page, "EncodingType", "url");
	char key[KEY_BYTES];

	for (Xml item; xml_next(&page, element, &item);)
	{
		const char *name = key + strlen(listing->all.prefix);

		if (!xml_text(item, member, key, sizeof key) || (is_encoded && !decode_in_place(key)) ||
			strncmp(key, pages->prefix, strlen(pages->prefix)) != 0 ||
			(strchr(name, '/') && strchr(name, '/')[1] != '\0'))
			return invalid_page(listing, err);
		TRY(add_entry(listing, name, has_text(item, "Size", "0"), err));
	}
	return true;
}

static bool
await_page(const KeyListing *listing, const Pages *pages, Xml *page, bool *is_last, Error *err)
{
	const Response *response;
	const Buffer *body;

	TRY(transfer_await(pages->transfer, &response, err));
	TRY(refusal_check(listing->bucket, response, "list", listing->path, err));
	body = &response->body;
	if (body->size == 0 ||
		!xml_next(&(Xml){body->data, body->data + body->size}, "ListBucketResult", page))
		return invalid_page(listing, err);
	*is_last = has_text(*page, "IsTruncated", "false");
	return true;
}

static bool
take_page(KeyListing *listing, Pages *pages, Error *err)
{
	Memory *memory = pages->memory;
	char token[TOKEN_BYTES];
	bool is_last;
	Xml page;

	TRY(await_page(listing, pages, &page, &is_last, err));
	if (is_last)
		pages->memory = NULL;
	else if (xml_text(page, "NextContinuationToken", token, sizeof token) && *token &&
			 strcmp(token, pages->token) != 0)
		TRY(ask_for_page(listing, pages, token, err));
	else
		return invalid_page(listing, err);
	TRY(add_entries(listing, pages, page, "Contents", "Key", err));
	TRY(add_entries(listing, pages, page, "CommonPrefixes", "Prefix", err));
	memory_destroy(memory);
	return true;
}

/* A page of each in turn, so that all are asked for at once. */
static bool
take_pages(KeyListing *listing, Pages *pages, size_t count, Error *err)
{
	for (bool has_more = true; has_more;)
	{
		has_more = false;
		for (size_t i = 0; i < count; i++)
		{
			TRY(!pages[i].memory || take_page(listing, &pages[i], err));
			has_more |= pages[i].memory != NULL;
		}
	}
	return true;
}

static bool
take_wanted(KeyListing *listing, const FolderRequest *request, Error *err)
{
	Pages *pages = MEMORY_NEW(listing->memory, Pages, request->start_count);

	listing->exists = true;
	for (size_t i = 0; i < request->start_count; i++)
	{
		pages[i].prefix =
			memory_printf(listing->memory, "%s%s", listing->all.prefix, request->starts[i]);
		TRY(ask_for_page(listing, &pages[i], NULL, err));
	}
	return take_pages(listing, pages, request->start_count, err);
}

bool
keys_collect(KeyListing *listing, const FolderRequest *request, Arena *names, Buffer *entries,
			 bool *exists, Error *err)
{
	bool is_last;
	Xml page;

	listing->names = names;
	listing->entries = entries;
	TRY(await_page(listing, &listing->all, &page, &is_last, err));
	TRY(is_last || request->start_count == 0 ? take_pages(listing, &listing->all, 1, err)
											 : take_wanted(listing, request, err));
	*exists = listing->exists;
	return true;
}

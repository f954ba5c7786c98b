/*
 * remembered.c
 *		Keeps facts about files from query to query.
 */
#include "format/remembered.h"

#include <string.h>

#include "format/kept.h"

static KeptKey
key_of(const FileEntry *file, FactLoader load)
{
	return (KeptKey){.version = file->version, .kind = (uintptr_t) load};
}

bool
remembered_copy(const FileEntry *file, FactLoader load, void *out, size_t size)
{
	Kept *entry;

	TRY(entry = kept_find(key_of(file, load)));
	memcpy(out, kept_value(entry), size);
	kept_release(entry);
	return true;
}

bool
remembered_get(const File *file, FactLoader load, Memory *user, void **out, Error *err)
{
	KeptKey key = key_of(&file->entry, load);
	Kept *entry;

	if (file->entry.unsettled)
		return load(file, memory_create(user, "file's metadata", MEMORY_UNLIMITED), out, err);

	entry = kept_find(key);
	if (!entry)
	{
		Memory *account = kept_create_account();

		if (!load(file, account, out, err))
		{
			memory_destroy(account);
			return false;
		}
		entry = kept_add(key, account, *out);
	}
	memory_on_destroy(user, kept_release, entry);
	*out = kept_value(entry);
	return true;
}

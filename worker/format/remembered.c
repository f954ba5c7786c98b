/*
 * remembered.c
 *		Keeps facts about files from query to query.
 */
#include "format/remembered.h"

#include "format/kept.h"

bool
remembered_get(const File *file, FactLoader load, Memory *user, void **out, Error *err)
{
	KeptKey key = {.version = file->entry.version, .kind = (uintptr_t) load};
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

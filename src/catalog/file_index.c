/*
 * file_index.c
 *		Finds a listed file by its name, and tells whether two workers' copies are alike.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "catalog/file_index.h"
#include "cluster/failure.h"

typedef struct FileSlot
{
	Drill__FileRange *range;
	uint32 hash;
	char status;
} FileSlot;

static inline uint32
name_hash(const Drill__FileRange *range)
{
	return hash_bytes((const unsigned char *) range->name, (int) strlen(range->name));
}

#define SH_PREFIX file_index
#define SH_ELEMENT_TYPE FileSlot
#define SH_KEY_TYPE Drill__FileRange *
#define SH_KEY range
#define SH_HASH_KEY(table, key) name_hash(key)
#define SH_EQUAL(table, a, b) (strcmp((a)->name, (b)->name) == 0)
#define SH_STORE_HASH
#define SH_GET_HASH(table, slot) ((slot)->hash)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

FileIndex *
file_index_make(size_t expected)
{
	return file_index_create(CurrentMemoryContext, (uint32) expected, NULL);
}

Drill__FileRange *
file_index_add(FileIndex *index, Drill__FileRange *range)
{
	bool found;
	const FileSlot *slot = file_index_insert(index, range, &found);

	return found ? slot->range : NULL;
}

void
file_index_expect(const FileIndex *index, const Drill__FileRange *range)
{
	__builtin_prefetch(&index->data[name_hash(range) & index->sizemask]);
}

Drill__FileRange *
file_index_find(FileIndex *index, const Drill__FileRange *namesake)
{
	const FileSlot *slot = file_index_lookup(index, (Drill__FileRange *) namesake);

	return slot ? slot->range : NULL;
}

bool
files_are_alike(const Drill__FileRange *a, const Drill__FileRange *b)
{
	return a->size == b->size && (!a->has_sample || !b->has_sample || a->sample == b->sample);
}

char *
files_describe_difference(const WorkerAddress *first, const Drill__FileRange *a,
						  const WorkerAddress *second, const Drill__FileRange *b)
{
	const char *name = failure_text((ProtobufCBinaryData){strlen(a->name), (uint8_t *) a->name});

	if (!b)
		return psprintf("Worker %s has file \"%s\", and worker %s does not.", first->name, name,
						second->name);
	if (a->size == b->size)
		return psprintf("File \"%s\" has different contents on worker %s and on worker %s.", name,
						first->name, second->name);
	return psprintf("File \"%s\" has " UINT64_FORMAT " bytes on worker %s, and " UINT64_FORMAT
					" on worker %s.",
					name, a->size, first->name, b->size, second->name);
}

/*
 * container.c
 *		Reads the header of an Avro file, and finds its blocks.
 */
#include "format/avro/container.h"

#include "format/remembered.h"

#define MAGIC "Obj\1"
#define MAGIC_SIZE 4
#define MOST_HEADER_BYTES ((size_t) 16 << 20)
#define MORSEL_BYTES ((uint64_t) 4 << 20)
#define PEEK_BYTES 2048

/* A sync marker, and the next block's count and size. */
#define JOINT_BYTES (AVRO_SYNC_SIZE + 20)

typedef struct Header
{
	ProtobufCBinaryData schema;
	ProtobufCBinaryData codec;
	uint64_t sync_offset;
} Header;

/* A part of the file that is read ahead, since blocks may be tiny. */
typedef struct Peek
{
	const File *file;
	uint64_t offset;
	size_t size;
	uint8_t bytes[PEEK_BYTES];
} Peek;

static bool
is_key(ProtobufCBinaryData key, const char *name)
{
	return key.len == strlen(name) && memcmp(key.data, name, key.len) == 0;
}

/* False if the bytes do not hold all of it. */
static bool
parse_header(const uint8_t *bytes, size_t size, Header *out)
{
	AvroCursor cursor = {bytes + MAGIC_SIZE, bytes + size, 0};

	*out = (Header){.codec = {strlen("null"), (uint8_t *) "null"}};
	for (int64_t count = 1; count > 0;)
	{
		TRY(avro_read_count(&cursor, &count));
		for (int64_t i = 0; i < count; i++)
		{
			ProtobufCBinaryData key;
			ProtobufCBinaryData value;

			TRY(avro_read_bytes(&cursor, &key) && avro_read_bytes(&cursor, &value));
			if (is_key(key, "avro.schema"))
				out->schema = value;
			else if (is_key(key, "avro.codec"))
				out->codec = value;
		}
	}
	out->sync_offset = cursor.next - bytes;
	return cursor.end - cursor.next >= AVRO_SYNC_SIZE;
}

static bool
read_header(const File *file, Buffer *head, Header *out, Error *err)
{
	for (size_t wanted = 4096; wanted <= MOST_HEADER_BYTES; wanted *= 4)
	{
		size_t size = MIN(wanted, file->entry.size);

		TRY(buffer_reserve(head, wanted, err) && file_read(file, 0, size, head->data, err));
		if (size < MAGIC_SIZE || memcmp(head->data, MAGIC, MAGIC_SIZE) != 0)
			return error_set(err, ERROR_CORRUPT, "it is not an Avro container file");
		if (parse_header((const uint8_t *) head->data, size, out))
			return out->schema.data || error_set(err, ERROR_CORRUPT, "the header has no schema");
		if (size == file->entry.size)
			return error_set(err, ERROR_CORRUPT, "the header is damaged or cut short");
	}
	return error_set(err, ERROR_LIMIT_EXCEEDED, "the header is larger than %zu MB",
					 MOST_HEADER_BYTES >> 20);
}

/* Gives JOINT_BYTES, unless the file ends first. */
static bool
peek_at(Peek *peek, uint64_t offset, AvroCursor *out, Error *err)
{
	if (MIN(offset + JOINT_BYTES, peek->file->entry.size) > peek->offset + peek->size)
	{
		peek->offset = offset;
		peek->size = MIN(PEEK_BYTES, peek->file->entry.size - offset);
		TRY(file_read(peek->file, offset, peek->size, peek->bytes, err));
	}
	*out = (AvroCursor){peek->bytes + (offset - peek->offset), peek->bytes + peek->size, 0};
	return true;
}

static bool
damaged_block(uint64_t offset, Error *err)
{
	return error_set(err, ERROR_CORRUPT, "the block at byte %" PRIu64 " is damaged or cut short",
					 offset);
}

/* Passes the block that starts at *offset, and its marker. */
static bool
pass_block(Peek *peek, const char *sync, uint64_t *offset, int64_t *count, Error *err)
{
	uint64_t start = *offset;
	AvroCursor cursor;
	int64_t size;

	TRY(peek_at(peek, start, &cursor, err));
	if (!avro_read_long(&cursor, count) || !avro_read_long(&cursor, &size) || *count < 0 ||
		size < 0)
		return damaged_block(start, err);
	*offset = peek->offset + (cursor.next - peek->bytes) + size + AVRO_SYNC_SIZE;
	if (*offset > peek->file->entry.size || (uint64_t) *count > AVRO_MOST_BLOCK_BYTES)
		return damaged_block(start, err);
	if ((uint64_t) size > AVRO_MOST_BLOCK_BYTES)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "a block is larger than %zu MB",
						 AVRO_MOST_BLOCK_BYTES >> 20);
	TRY(peek_at(peek, *offset - AVRO_SYNC_SIZE, &cursor, err));
	return memcmp(cursor.next, sync, AVRO_SYNC_SIZE) == 0 || damaged_block(start, err);
}

static bool
find_blocks(const File *file, const char *sync, uint64_t offset, Memory *memory, AvroFile *out,
			Error *err)
{
	Peek peek = {.file = file};

	TRY(out->morsels =
			memory_alloc(memory, (file->entry.size / MORSEL_BYTES + 1) * sizeof(Morsel), err));
	while (offset < file->entry.size)
	{
		Morsel *morsel = &out->morsels[out->morsel_count++];

		*morsel = (Morsel){.offset = offset, .number = out->rows};
		while (offset < file->entry.size && morsel->size < MORSEL_BYTES)
		{
			int64_t count;

			TRY(pass_block(&peek, sync, &offset, &count, err));
			out->rows += count;
			morsel->size = offset - morsel->offset;
		}
	}
	return true;
}

static const AvroNode *
as_record(AvroFile *avro, Memory *memory)
{
	static const char *names[] = {"value"};
	AvroNode *record = MEMORY_NEW(memory, AvroNode, 1);

	*record = (AvroNode){AVRO_RECORD, .is_empty = avro->root->is_empty, .count = 1, .names = names,
						 .children = &avro->root};
	return record;
}

static bool
read_layout(const File *file, Memory *memory, AvroFile *out, Error *err)
{
	SCOPED(buffer_free) Buffer head = {.memory = memory};
	Header header;

	TRY(read_header(file, &head, &header, err));
	out->codec = avro_codec_by_name(header.codec);
	if (!out->codec)
		return error_set(err, ERROR_UNSUPPORTED, "cannot read codec \"%.*s\"",
						 (int) MIN(header.codec.len, 40), header.codec.data);
	TRY(avro_schema_parse((const char *) header.schema.data, header.schema.len, memory, &out->root,
						  err));
	out->record = out->root->kind == AVRO_RECORD ? out->root : as_record(out, memory);
	return find_blocks(file, head.data + header.sync_offset, header.sync_offset + AVRO_SYNC_SIZE,
					   memory, out, err);
}

static bool
load_file(const File *file, Memory *memory, void **out, Error *err)
{
	*out = MEMORY_NEW(memory, AvroFile, 1);
	return read_layout(file, memory, *out, err) ||
		   ERROR_PART(err->message, "file \"%s\": %s", file->entry.path, err->message);
}

bool
avro_file_get(const File *file, Memory *memory, const AvroFile **out, Error *err)
{
	return remembered_get(file, load_file, memory, (void **) out, err);
}

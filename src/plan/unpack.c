/*
 * unpack.c
 *		Parses a protobuf message into the current memory context.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "plan/unpack.h"

/* protobuf-c has no limit on nesting, but it allocates at each level. */
static void *
block_alloc(void *context, size_t size)
{
	check_stack_depth();
	return MemoryContextAllocHuge(context, size);
}

static void
block_free(void *context, void *block)
{
	pfree(block);
}

void *
unpack_message(const ProtobufCMessageDescriptor *kind, const void *bytes, size_t size)
{
	ProtobufCAllocator allocator = {block_alloc, block_free, CurrentMemoryContext};

	return protobuf_c_message_unpack(kind, &allocator, size, bytes);
}

/*
 * libraries.c
 *		Allocators for GMP and for the envelopes of messages.
 */
#include "server/libraries.h"

#include <gmp.h>
#include <string.h>

#include "base/error.h"
#include "base/reserve.h"
#include "proto/message.h"

static void *
resize_digits(void *digits, size_t old_size, size_t size)
{
	void *moved = memcpy(reserve_alloc(size), digits, MIN(old_size, size));

	reserve_free(digits);
	return moved;
}

static void
free_digits(void *digits, size_t size)
{
	reserve_free(digits);
}

/* The sender decides the size, so this must be able to fail. */
static void *
alloc_envelope_part(void *unused, size_t size)
{
	return reserve_try_alloc(size);
}

static void
free_envelope_part(void *unused, void *part)
{
	reserve_free(part);
}

void
libraries_use_reserve(void)
{
	/* An envelope that is not unpacked names no query to fail, and that query would wait forever. */
	static ProtobufCAllocator for_envelopes = {alloc_envelope_part, free_envelope_part, NULL};

	message_allocator = &for_envelopes;
	mp_set_memory_functions(reserve_alloc, resize_digits, free_digits);
}

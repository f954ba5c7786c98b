/*
 * vector.h
 *		Reshapes vectors.
 *
 * Results live in the given arena, and share what they can with their input,
 * the bytes of long strings above all.
 */
#ifndef DRILL_VECTOR_H
#define DRILL_VECTOR_H

#include "base/arena.h"
#include "proto/vector.h"

/* A flat vector with room for so many values, not yet set, and no NULLs. */
Vector vector_create(DataType type, uint32_t rows, Arena *arena);

/* A null pointer gives NULL.  The cell is in the type's canonical layout, and is copied. */
Vector vector_constant(DataType type, const Cell *cell, Arena *arena);

/* Marks a row of a flat vector that is being filled, and zeroes its value. */
void vector_set_null(Vector *vector, uint32_t row, uint32_t rows, Arena *arena);

/* A dictionary_id that has never been used. */
uint64_t vector_new_dictionary_id(void);

Vector vector_flatten(const Vector *vector, uint32_t rows, Arena *arena);

/* Row i of the result is row picks[i].  The form stays the same. */
Vector vector_gather(const Vector *vector, const uint32_t *picks, uint32_t count, Arena *arena);

/* The rows from first on. */
Vector vector_slice(const Vector *vector, uint32_t first);

/* Flat, and in the type's canonical layout: for whoever keeps values of many batches together. */
Vector vector_canonical(const Vector *vector, DataType type, uint32_t rows, Arena *arena);

/*
 * Canonical, and equal in its bits wherever it is equal in SQL: for hashing
 * and matching keys.  Values under NULLs are zero.  Unless
 * type_equality_is_bitwise, the result is not fit to be output.
 */
Vector vector_as_key(const Vector *vector, DataType type, uint32_t rows, Arena *arena);

/* A flat copy that shares nothing, for keeping after the batch is gone. */
MUST_CHECK bool vector_copy(const Vector *vector, uint32_t rows, Arena *arena, Vector *out,
							Error *err);

/* Moves a long string's bytes into the arena. */
MUST_CHECK static inline bool
string_keep(StringView *view, Arena *arena, Error *err)
{
	char *copy;

	if (view->length <= STRING_INLINE)
		return true;
	TRY(copy = arena_alloc_bytes(arena, view->length, err));
	view->pointer = memcpy(copy, view->pointer, view->length);
	return true;
}

/* string_view() without branches, for bytes that have STRING_INLINE readable bytes from their start. */
static inline StringView
string_view_padded(const char *bytes, uint32_t length)
{
	uint32_t head;
	uint64_t tail;
	uint32_t head_bits = MIN(length, 4) * 8;
	uint32_t tail_half_bits = (MIN(length, STRING_INLINE) * 8 - head_bits) / 2;

	memcpy(&head, bytes, sizeof head);
	memcpy(&tail, bytes + sizeof head, sizeof tail);
	head &= (uint32_t) ((UINT64_C(1) << head_bits) - 1);
	tail &= (UINT64_C(1) << tail_half_bits << tail_half_bits) - 1;
	return (StringView){.words = {length | (uint64_t) head << 32,
								  length <= STRING_INLINE ? tail : (uintptr_t) bytes}};
}

#endif

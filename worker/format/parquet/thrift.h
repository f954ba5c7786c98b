/*
 * thrift.h
 *		Reads Thrift's compact protocol, in which Parquet keeps its metadata.
 *
 * The first fault sets failed, and all later calls then find nothing, so
 * callers check once at the end.  As Thrift asks, a field of an unexpected
 * type is skipped.  A struct is read so:
 *
 *	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
 *		if (field.id == 1) ... thrift_integer(thrift, field) ...
 *		else thrift_skip(thrift, field);
 */
#ifndef DRILL_PARQUET_THRIFT_H
#define DRILL_PARQUET_THRIFT_H

#include "format/parquet/bytes.h"

/* What thrift_integer gives for a field of another type.  No size or count is negative. */
#define THRIFT_ABSENT (-1)

typedef struct Thrift
{
	Bytes input;
	bool failed;
} Thrift;

/* A field of a struct, or each of the elements of a list. */
typedef struct ThriftField
{
	int16_t id;
	uint8_t type;
	bool is_element;
} ThriftField;

/* False at the struct's end. */
bool thrift_next_field(Thrift *thrift, ThriftField *field);

/* True if the field is a struct, whose own fields then follow. */
bool thrift_enter(Thrift *thrift, ThriftField field);

/* Returns the number of elements that follow, which is at most the bytes that are left. */
uint32_t thrift_list(Thrift *thrift, ThriftField field, ThriftField *element);

int64_t thrift_integer(Thrift *thrift, ThriftField field);
bool thrift_boolean(Thrift *thrift, ThriftField field);

/* Borrows the input.  Both pointers are null for a field of another type. */
Bytes thrift_binary(Thrift *thrift, ThriftField field);

/* Skips a union, and returns the id of its member, or 0. */
int thrift_union_member(Thrift *thrift, ThriftField field);

/* Reads a struct's integers and booleans into values[id], for ids below count. */
void thrift_integers(Thrift *thrift, ThriftField field, int64_t *values, int count);

void thrift_skip(Thrift *thrift, ThriftField field);

#endif

/*
 * thrift.c
 *		Reads Thrift's compact protocol.
 */
#include "format/parquet/thrift.h"

/* Parquet's own structs nest less than ten deep. */
#define MOST_DEPTH 32

enum
{
	WIRE_STOP,
	WIRE_TRUE,
	WIRE_FALSE,
	WIRE_BYTE,
	WIRE_INT16,
	WIRE_INT32,
	WIRE_INT64,
	WIRE_DOUBLE,
	WIRE_BINARY,
	WIRE_LIST,
	WIRE_SET,
	WIRE_MAP,
	WIRE_STRUCT,
	WIRE_UUID
};

static int
fail(Thrift *thrift)
{
	thrift->failed = true;
	thrift->input.next = thrift->input.end;
	return 0;
}

static uint8_t
take_byte(Thrift *thrift)
{
	return thrift->input.next < thrift->input.end ? *thrift->input.next++ : fail(thrift);
}

static uint64_t
take_varint(Thrift *thrift)
{
	uint64_t value;

	return bytes_take_varint(&thrift->input, &value) ? value : (uint64_t) fail(thrift);
}

static Bytes
take_bytes(Thrift *thrift, uint64_t size)
{
	Bytes bytes = {0};

	if (!bytes_take(&thrift->input, size, &bytes))
		fail(thrift);
	return bytes;
}

/* Every element takes at least a byte. */
static uint32_t
checked_count(Thrift *thrift, uint64_t count)
{
	return count <= bytes_size(thrift->input) ? (uint32_t) count : (uint32_t) fail(thrift);
}

static bool
is_boolean(ThriftField field)
{
	return field.type == WIRE_TRUE || field.type == WIRE_FALSE;
}

static bool
has_type(Thrift *thrift, ThriftField field, int least, int greatest)
{
	if (field.type >= least && field.type <= greatest)
		return true;
	thrift_skip(thrift, field);
	return false;
}

bool
thrift_next_field(Thrift *thrift, ThriftField *field)
{
	uint8_t header = take_byte(thrift);

	field->type = header & 15;
	if (field->type == WIRE_STOP)
		return false;
	field->id =
		(int16_t) (header >> 4 ? field->id + (header >> 4) : zigzag_decode(take_varint(thrift)));
	return true;
}

bool
thrift_enter(Thrift *thrift, ThriftField field)
{
	return has_type(thrift, field, WIRE_STRUCT, WIRE_STRUCT);
}

uint32_t
thrift_list(Thrift *thrift, ThriftField field, ThriftField *element)
{
	uint8_t header = has_type(thrift, field, WIRE_LIST, WIRE_SET) ? take_byte(thrift) : 0;

	*element = (ThriftField){.type = header & 15, .is_element = true};
	return checked_count(thrift, header >> 4 == 15 ? take_varint(thrift) : header >> 4U);
}

int64_t
thrift_integer(Thrift *thrift, ThriftField field)
{
	if (!has_type(thrift, field, WIRE_BYTE, WIRE_INT64))
		return THRIFT_ABSENT;
	if (field.type == WIRE_BYTE)
		return (int8_t) take_byte(thrift);
	return zigzag_decode(take_varint(thrift));
}

bool
thrift_boolean(Thrift *thrift, ThriftField field)
{
	return has_type(thrift, field, WIRE_TRUE, WIRE_FALSE) &&
		   (field.is_element ? take_byte(thrift) : field.type) == WIRE_TRUE;
}

Bytes
thrift_binary(Thrift *thrift, ThriftField field)
{
	if (!has_type(thrift, field, WIRE_BINARY, WIRE_BINARY))
		return (Bytes){0};
	return take_bytes(thrift, take_varint(thrift));
}

int
thrift_union_member(Thrift *thrift, ThriftField field)
{
	ThriftField member = {0};

	if (thrift_enter(thrift, field))
		while (thrift_next_field(thrift, &member))
			thrift_skip(thrift, member);
	return member.id;
}

void
thrift_integers(Thrift *thrift, ThriftField field, int64_t *values, int count)
{
	for (int i = 0; i < count; i++)
		values[i] = THRIFT_ABSENT;
	if (!thrift_enter(thrift, field))
		return;
	for (ThriftField member = {0}; thrift_next_field(thrift, &member);)
	{
		int64_t value =
			is_boolean(member) ? thrift_boolean(thrift, member) : thrift_integer(thrift, member);

		if (member.id >= 0 && member.id < count)
			values[member.id] = value;
	}
}

static void skip_value(Thrift *thrift, ThriftField field, int depth);

static void
skip_list(Thrift *thrift, ThriftField field, int depth)
{
	ThriftField element;

	for (uint32_t left = thrift_list(thrift, field, &element); left > 0 && !thrift->failed; left--)
		skip_value(thrift, element, depth);
}

static void
skip_map(Thrift *thrift, int depth)
{
	uint32_t left = checked_count(thrift, take_varint(thrift));
	uint8_t types = left > 0 ? take_byte(thrift) : 0;

	for (; left > 0 && !thrift->failed; left--)
	{
		skip_value(thrift, (ThriftField){.type = types >> 4, .is_element = true}, depth);
		skip_value(thrift, (ThriftField){.type = types & 15, .is_element = true}, depth);
	}
}

static void
skip_value(Thrift *thrift, ThriftField field, int depth)
{
	switch (depth < MOST_DEPTH ? field.type : WIRE_STOP)
	{
		case WIRE_TRUE:
		case WIRE_FALSE:
			take_bytes(thrift, field.is_element);
			break;
		case WIRE_BYTE:
			take_byte(thrift);
			break;
		case WIRE_INT16:
		case WIRE_INT32:
		case WIRE_INT64:
			take_varint(thrift);
			break;
		case WIRE_DOUBLE:
			take_bytes(thrift, sizeof(double));
			break;
		case WIRE_UUID:
			take_bytes(thrift, 16);
			break;
		case WIRE_BINARY:
			take_bytes(thrift, take_varint(thrift));
			break;
		case WIRE_LIST:
		case WIRE_SET:
			skip_list(thrift, field, depth + 1);
			break;
		case WIRE_MAP:
			skip_map(thrift, depth + 1);
			break;
		case WIRE_STRUCT:
			for (ThriftField member = {0}; thrift_next_field(thrift, &member);)
				skip_value(thrift, member, depth + 1);
			break;
		default:
			fail(thrift);
	}
}

void
thrift_skip(Thrift *thrift, ThriftField field)
{
	skip_value(thrift, field, 0);
}

/*
 * client_rows.c
 *		Writes DataRow messages.
 *
 * PostgreSQL's receiver allocates, measures and copies each value's text,
 * which costs more than reading the value from a file.  This one writes the
 * commonest types in place, byte for byte as their output functions do, and
 * calls those for the rest.  Settings are read at each value, since a query can
 * change them as it runs.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "libpq/libpq.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "tcop/pquery.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/float.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "execute/client_rows.h"

/* Enough for a number, a date or a timestamp. */
#define SHORT_TEXT_BYTES 32

#define DATE_BYTES 10

typedef struct ClientColumn
{
	FmgrInfo output;
	Oid type;

	/* Dates come in runs, so the last one's text is kept. */
	DateADT day;
	char day_text[DATE_BYTES];
} ClientColumn;

typedef struct ClientRows
{
	DestReceiver receiver;
	DestReceiver *original; /* still describes the rows */
	MemoryContext memory;
	MemoryContext row_memory;
	ClientColumn *columns;
	StringInfoData message;
} ClientRows;

static inline char *
write_pair(char *out, int number)
{
	out[0] = (char) ('0' + number / 10);
	out[1] = (char) ('0' + number % 10);
	return out + 2;
}

/* Each of the writers returns where it stopped, or null to leave the value to PostgreSQL. */

static inline char *
write_date(ClientColumn *column, DateADT day, char *out)
{
	if (DateStyle != USE_ISO_DATES)
		return NULL;
	if (day != column->day)
	{
		int year, month, day_of_month;

		if (!IS_VALID_DATE(day))
			return NULL;
		j2date(day + POSTGRES_EPOCH_JDATE, &year, &month, &day_of_month);
		if (year < 1 || year > 9999)
			return NULL;
		column->day = day;
		write_pair(write_pair(column->day_text, year / 100), year % 100);
		write_pair(column->day_text + 5, month);
		write_pair(column->day_text + 8, day_of_month);
	}
	memcpy(out, column->day_text, DATE_BYTES);
	return out + DATE_BYTES;
}

static inline char *
write_timestamp(ClientColumn *column, Timestamp moment, char *out)
{
	int64 time = moment % USECS_PER_DAY;
	DateADT day = (DateADT) (moment / USECS_PER_DAY);
	int seconds, fraction;

	if (time < 0)
	{
		time += USECS_PER_DAY;
		day--;
	}
	/* This also turns the infinities away, whose years are out of its range. */
	out = write_date(column, day, out);
	if (!out)
		return NULL;

	seconds = (int) (time / USECS_PER_SEC);
	fraction = (int) (time % USECS_PER_SEC);
	out[0] = ' ';
	out[3] = out[6] = ':';
	write_pair(out + 1, seconds / SECS_PER_HOUR);
	write_pair(out + 4, seconds / SECS_PER_MINUTE % MINS_PER_HOUR);
	out = write_pair(out + 7, seconds % SECS_PER_MINUTE);
	if (fraction == 0)
		return out;

	*out++ = '.';
	out = pg_ultostr_zeropad(out, fraction, 6);
	while (out[-1] == '0')
		out--;
	return out;
}

static inline char *
write_short_text(ClientColumn *column, Datum value, char *out)
{
	switch (column->type)
	{
		case BOOLOID:
			*out = DatumGetBool(value) ? 't' : 'f';
			return out + 1;
		case INT2OID:
			return out + pg_ltoa(DatumGetInt16(value), out);
		case INT4OID:
			return out + pg_ltoa(DatumGetInt32(value), out);
		case INT8OID:
			return out + pg_lltoa(DatumGetInt64(value), out);
		case FLOAT8OID:
			if (extra_float_digits <= 0)
				return NULL;
			return out + double_to_shortest_decimal_bufn(DatumGetFloat8(value), out);
		case DATEOID:
			return write_date(column, DatumGetDateADT(value), out);
		case TIMESTAMPOID:
			return write_timestamp(column, DatumGetTimestamp(value), out);
		default:
			return NULL;
	}
}

/* Where a value of at most this size goes, after room for its length. */
static inline char *
value_begin(StringInfo message, int size)
{
	if (message->maxlen - message->len <= size + (int) sizeof(int32))
		enlargeStringInfo(message, size + (int) sizeof(int32));
	return message->data + message->len + sizeof(int32);
}

/* A size of -1 is NULL. */
static inline void
value_end(StringInfo message, int size)
{
	uint32 stored = pg_hton32((uint32) size);

	memcpy(message->data + message->len, &stored, sizeof stored);
	message->len += (int) sizeof stored + Max(size, 0);
}

static inline void
append_text(StringInfo message, const char *text, int size)
{
	const char *converted = pg_server_to_client(text, size);

	if (converted != text)
		size = (int) strlen(converted);
	memcpy(value_begin(message, size), converted, size);
	value_end(message, size);
}

static inline void
append_value(StringInfo message, ClientColumn *column, Datum value)
{
	char *start;
	char *end;

	if (column->type == TEXTOID || column->type == VARCHAROID || column->type == BPCHAROID)
	{
		const text *stored = DatumGetTextPP(value);

		append_text(message, VARDATA_ANY(stored), (int) VARSIZE_ANY_EXHDR(stored));
		return;
	}

	/* ASCII is the same in every client's encoding. */
	start = value_begin(message, SHORT_TEXT_BYTES);
	end = write_short_text(column, value, start);
	if (end)
		value_end(message, (int) (end - start));
	else
	{
		const char *text = OutputFunctionCall(&column->output, value);

		append_text(message, text, (int) strlen(text));
	}
}

static bool
send_row(TupleTableSlot *slot, DestReceiver *receiver)
{
	ClientRows *rows = (ClientRows *) receiver;
	StringInfo message = &rows->message;
	int width = slot->tts_tupleDescriptor->natts;
	uint16 stored_width = pg_hton16((uint16) width);
	MemoryContext caller;

	slot_getallattrs(slot);
	caller = MemoryContextSwitchTo(rows->row_memory);
	memcpy(message->data, &stored_width, sizeof stored_width);
	message->len = sizeof stored_width;
	for (int i = 0; i < width; i++)
	{
		if (slot->tts_isnull[i])
		{
			value_begin(message, 0);
			value_end(message, -1);
		}
		else
			append_value(message, &rows->columns[i], slot->tts_values[i]);
	}
	pq_putmessage('D', message->data, message->len);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(rows->row_memory);
	return true;
}

static void
start_rows(DestReceiver *receiver, int operation, TupleDesc description)
{
	ClientRows *rows = (ClientRows *) receiver;
	MemoryContext caller;

	rows->original->rStartup(rows->original, operation, description);
	rows->memory =
		AllocSetContextCreate(CurrentMemoryContext, "drill client", ALLOCSET_DEFAULT_SIZES);
	rows->row_memory =
		AllocSetContextCreate(rows->memory, "drill client row", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(rows->memory);
	initStringInfo(&rows->message);
	rows->columns = palloc(description->natts * sizeof(ClientColumn));
	for (int i = 0; i < description->natts; i++)
	{
		ClientColumn *column = &rows->columns[i];
		Oid output;
		bool is_varlena;

		column->type = TupleDescAttr(description, i)->atttypid;
		column->day = 0;
		memcpy(column->day_text, "2000-01-01", DATE_BYTES);
		getTypeOutputInfo(column->type, &output, &is_varlena);
		fmgr_info(output, &column->output);
	}
	MemoryContextSwitchTo(caller);
}

static void
end_rows(DestReceiver *receiver)
{
	ClientRows *rows = (ClientRows *) receiver;

	MemoryContextDelete(rows->memory);
	rows->original->rShutdown(rows->original);
}

static bool
goes_to_client_as_text(const QueryDesc *query)
{
	if (query->dest->mydest != DestRemote && query->dest->mydest != DestRemoteExecute)
		return false;
	if (!ActivePortal || ActivePortal->queryDesc != query)
		return false;
	for (int i = 0; ActivePortal->formats && i < query->tupDesc->natts; i++)
		if (ActivePortal->formats[i] != 0)
			return false;
	return true;
}

DestReceiver *
client_rows_receiver(const QueryDesc *query)
{
	ClientRows *rows;

	if (!goes_to_client_as_text(query))
		return NULL;
	rows = MemoryContextAllocZero(query->estate->es_query_cxt, sizeof *rows);
	rows->receiver = (DestReceiver){.receiveSlot = send_row,
									.rStartup = start_rows,
									.rShutdown = end_rows,
									.mydest = query->dest->mydest};
	rows->original = query->dest;
	return &rows->receiver;
}

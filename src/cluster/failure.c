/*
 * failure.c
 *		Makes a worker's error fit to be raised.
 *
 * Its texts are meant to be UTF-8, but may quote a file or be cut short.  They
 * must not cause another error, which would hide this one.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "cluster/failure.h"

#define TEXT_MOST_BYTES 8192

/* Appends what the database's encoding can hold, and returns how many bytes that used. */
static int
append_valid_start(StringInfo out, const char *text, int length)
{
	int encoding = GetDatabaseEncoding();
	Oid conversion = FindDefaultConversionProc(PG_UTF8, encoding);
	int valid = pg_encoding_verifymbstr(PG_UTF8, text, length);
	int room = valid * MAX_CONVERSION_GROWTH + 1;

	if (!OidIsValid(conversion) || valid == 0)
	{
		appendBinaryStringInfo(out, text, valid);
		return valid;
	}
	enlargeStringInfo(out, room);
	valid =
		pg_do_encoding_conversion_buf(conversion, PG_UTF8, encoding, (unsigned char *) text, valid,
									  (unsigned char *) out->data + out->len, room, true);
	out->len += (int) strlen(out->data + out->len);
	return valid;
}

char *
failure_text(ProtobufCBinaryData text)
{
	const char *bytes = (const char *) text.data;
	int length = (int) Min(text.len, TEXT_MOST_BYTES);
	StringInfoData out;

	initStringInfo(&out);
	for (int at = 0; at < length;)
	{
		at += append_valid_start(&out, bytes + at, length - at);
		if (at == length)
			break;

		/* One mark stands for a character's first byte and those that continue it. */
		appendStringInfoChar(&out, '?');
		while (++at < length && (bytes[at] & 0xc0) == 0x80)
			continue;
	}
	return out.data;
}

static int
sqlstate_parse(ProtobufCBinaryData text)
{
	const char *code = failure_text(text);

	if (strlen(code) != 5 || strspn(code, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") != 5)
		return ERRCODE_INTERNAL_ERROR;
	return MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]);
}

void
failure_raise(const Drill__Failure *failure, const char *worker)
{
	int code = sqlstate_parse(failure->sqlstate);
	const char *message = failure_text(failure->message);
	const char *detail = failure_text(failure->detail);
	const char *hint = failure_text(failure->hint);
	const char *context = failure_text(failure->context);

	if (worker)
		context = psprintf("%s%son worker %s", context, context[0] ? "\n" : "", worker);
	ereport(ERROR, errcode(code), errmsg_internal("%s", message),
			detail[0] ? errdetail_internal("%s", detail) : 0, hint[0] ? errhint("%s", hint) : 0,
			context[0] ? (errcontext("%s", context)) : 0);
}

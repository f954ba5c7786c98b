/*
 * context.c
 *		Records why a translation failed.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "translate/context.h"

void *
translation_refuse(Translation *translation, const char *format, ...)
{
	StringInfoData reason;
	int needed;

	if (translation->refusal)
		return NULL;

	initStringInfo(&reason);
	do
	{
		va_list args;

		va_start(args, format);
		needed = appendStringInfoVA(&reason, format, args);
		va_end(args);
		enlargeStringInfo(&reason, needed);
	} while (needed > 0);

	translation->refusal = reason.data;
	return NULL;
}

/*
 * error.c
 *		Fills in errors.
 */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void
error_write(Error *err, const char *sqlstate, const char *format, ...)
{
	/* The arguments may be parts of the error that this one replaces. */
	Error fresh = {0};
	va_list arguments;

	snprintf(fresh.sqlstate, sizeof fresh.sqlstate, "%s", sqlstate);
	va_start(arguments, format);
	vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
	va_end(arguments);
	*err = fresh;
}

void
error_write_part(char *part, size_t size, const char *format, ...)
{
	char text[sizeof((Error *) NULL)->message];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, MIN(size, sizeof text), format, arguments);
	va_end(arguments);
	memcpy(part, text, strlen(text) + 1);
}

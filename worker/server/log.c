/*
 * log.c
 *		Writes the worker's log.
 */
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "server/log.h"

void
log_line(const char *format, ...)
{
	char text[2048];
	char stamp[32];
	struct timespec now;
	struct tm fields;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);

	/* Texts quote file names and values, which must not be able to forge a line. */
	for (char *at = text; *at; at++)
		if (iscntrl((unsigned char) *at))
			*at = '?';

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(stamp, sizeof stamp, "%F %T", gmtime_r(&now.tv_sec, &fields));
	fprintf(stderr, "%s.%03ld UTC [%d] drill-worker: %s\n", stamp, now.tv_nsec / 1000000, getpid(),
			text);
}

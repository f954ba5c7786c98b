/*
 * log.h
 *		The worker's log, on standard error.  Any thread may write to it.
 */
#ifndef DRILL_LOG_H
#define DRILL_LOG_H

#include "base/error.h"

void log_line(const char *format, ...) PRINTF_LIKE(1);

#endif

/*
 * utf8.h
 *		Checks that bytes from a file are text that PostgreSQL can hold.
 */
#ifndef DRILL_FORMAT_UTF8_H
#define DRILL_FORMAT_UTF8_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C"
#endif
	/* Valid UTF-8 with no NUL.  Much faster on one long range than on many short ones. */
	bool
	utf8_is_text(const char *bytes, size_t size);

#endif

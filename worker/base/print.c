/*
 * print.c
 *		Formats a text of any length, in an arena or as a block of an account.
 */
#include "base/print.h"

#include <stdarg.h>
#include <stdio.h>

char *
print_into(Arena *arena, Memory *memory, const char *format, ...)
{
	va_list arguments;
	size_t size;
	char *text;

	va_start(arguments, format);
	size = (size_t) vsnprintf(NULL, 0, format, arguments) + 1;
	va_end(arguments);

	text = arena ? arena_take(arena, size) : memory_take(memory, size);
	va_start(arguments, format);
	vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return text;
}

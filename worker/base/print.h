/*
 * print.h
 *		Formats a text of any length, in an arena or as a block of an account.
 */
#ifndef DRILL_PRINT_H
#define DRILL_PRINT_H

#include "base/arena.h"

#define arena_printf(arena, ...) print_into(arena, NULL, __VA_ARGS__)
#define memory_printf(memory, ...) print_into(NULL, memory, __VA_ARGS__)

/* One of the two owners is null. */
char *print_into(Arena *arena, Memory *memory, const char *format, ...) PRINTF_LIKE(3);

#endif

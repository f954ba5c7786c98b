/*
 * sql.h
 *		Puts SQL for the source together.
 *
 * All results are in the arena.  Quoting relies on what link.c sets: UTF-8,
 * and standard_conforming_strings.
 */
#ifndef DRILL_POSTGRES_SQL_H
#define DRILL_POSTGRES_SQL_H

#include "base/arena.h"
#include "proto/database.pb-c.h"

char *sql_join(Arena *arena, const char *const *parts, size_t count, const char *separator);

char *sql_identifier(Arena *arena, const char *name);
char *sql_qualified(Arena *arena, const Drill__RemoteName *name);
char *sql_bytes_literal(Arena *arena, const char *bytes, size_t length);
char *sql_literal(Arena *arena, const char *text);

/* Spells the text's bytes in ASCII, which a source in any encoding can read. */
char *sql_bytea_literal(Arena *arena, const char *text);
bool sql_is_ascii(const char *bytes, size_t length);

#endif

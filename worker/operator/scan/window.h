/*
 * window.h
 *		One lane's window of rows, as conditions narrow it.
 *
 * A column is decoded when it is first needed, at the rows alive then.  If it
 * is needed again after more rows have gone, it is gathered, and only then.
 */
#ifndef DRILL_SCAN_WINDOW_H
#define DRILL_SCAN_WINDOW_H

#include "operator/scan/queue.h"

typedef struct Window
{
	const Table *table;
	const ScanFile *file;
	const Format *format; /* of the reader: the file's own, or the cache in front of it */
	Reader *reader;

	uint32_t rows;	 /* alive */
	Vector *columns; /* by the scan's positions; those fetched since the last narrowing are valid */
	Arena arena;	 /* lasts until the next window */

	struct Narrowing *narrowings;
	uint32_t depth;			 /* how many there have been */
	uint32_t *column_depths; /* at which each column was last fetched */
} Window;

void window_init(Window *window, const Table *table, size_t most_narrowings, Memory *memory);

/* Moves to the reader's next window.  rows is 0 at the morsel's end. */
MUST_CHECK bool window_advance(Window *window, Error *err);

/* Makes these columns valid at the rows alive, of which there must be some. */
MUST_CHECK bool window_fetch(Window *window, const uint32_t *columns, size_t count, Error *err);

/* Keeps only these of the rows alive.  The list must last until the next window. */
void window_narrow(Window *window, const uint32_t *survivors, uint32_t count);

#endif

/*
 * reject.h
 *		The option on_error 'ignore': leaves out bad records, and keeps count of them.
 *
 * A format that sets skips_records hands each fault of a record to one of the
 * two functions below.  reject_format then stands in front of its reader, and
 * converts all of the table's columns at every row, so that the same records
 * are left out whichever columns a query selects.
 */
#ifndef DRILL_REJECT_H
#define DRILL_REJECT_H

#include "format/format.h"

#define REJECT_MOST_PLACES 5
#define REJECT_PLACE_SIZE sizeof((Error){0}.message)

typedef struct Rejects
{
	uint64_t count;
	uint32_t place_count;
	char places[REJECT_MOST_PLACES][REJECT_PLACE_SIZE]; /* the errors of the first few */
} Rejects;

bool reject_is_asked(const ReadRequest *request);

static inline bool
reject_can_ignore(const Error *err)
{
	return strncmp(err->sqlstate, "22", 2) == 0;
}

/* Whether anyone will see the error, and so whether it is worth finding its line. */
bool reject_needs_place(const Reader *reader, const Error *err);

/*
 * In advance, of a record that is then left out of the window.  False if the
 * error stands: on_error is 'stop', or its SQLSTATE is not of class 22.
 */
MUST_CHECK bool reject_record(Reader *reader, const Error *err);

/* Likewise in read, of a row of the window.  The reader then makes the value NULL. */
MUST_CHECK bool reject_value(Reader *reader, uint32_t row, const Error *err);

/* Has start, advance and read alone. */
extern const Format reject_format;

Reader *reject_create_reader(const Format *format, const ReadRequest *request, Memory *memory);

/* Adds what a reader of reject_format has left out since the last call. */
void reject_collect(Reader *base, Rejects *total);

#endif

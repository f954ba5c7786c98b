/*
 * cancel.h
 *		Lets long loops notice that their thread's work is no longer wanted.
 *
 * A query is looked in on between batches.  That is too seldom where one value
 * can take milliseconds, as with a regular expression over long strings.
 * The same checks keep such a loop from holding up other queries.
 */
#ifndef DRILL_CANCEL_H
#define DRILL_CANCEL_H

#include <stdatomic.h>

#include "base/pool.h"

/* Whoever runs work on this thread points it at that work's flag, and then back at nothing. */
extern _Thread_local const atomic_bool *cancel_flag;

MUST_CHECK static inline bool
cancel_check_flag(const atomic_bool *flag, Error *err)
{
	if (UNLIKELY(flag && atomic_load_explicit(flag, memory_order_relaxed)))
		return error_set(err, ERROR_CANCELED, "the query was canceled on a worker");
	pool_notice_overrun();
	return true;
}

MUST_CHECK static inline bool
cancel_check(Error *err)
{
	return cancel_check_flag(cancel_flag, err);
}

#endif

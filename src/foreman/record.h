/*
 * record.h
 *		Keeps a plan's entry in the history up to date while it runs.
 *
 * A plan that runs many times has one entry, with the figures of its latest
 * run.  The entry joins the recent queries when the plan's memory is freed.
 */
#ifndef DRILL_RECORD_H
#define DRILL_RECORD_H

#include "foreman/foreman.h"
#include "proto/record.pb-c.h"

/* A run starts.  The record is the plan's, and lasts as long. */
extern QueryRecord *record_begin(QueryPlan *plan);

/* The plan's fragments have been placed, and are about to be sent under this id. */
extern void record_attempt(QueryRecord *record, int retries, uint64 worker_query_id);

/* The first thing that others see, so that it costs time only while workers start. */
extern void record_dispatched(QueryRecord *record);

/* For conversation_watch_queue.  The argument is the record. */
extern void record_queued(bool is_queued, void *argument);

/* False if the plan has no such fragment or operators. */
extern bool record_status(QueryRecord *record, const Drill__FragmentStatus *status);

/* Shows the figures so far, unless that was done a moment ago. */
extern void record_progress(QueryRecord *record);

/* With its minor fragments' latest statuses. */
extern const Drill__RecordedMajor *record_major(const QueryRecord *record, int number);

extern int64 record_milliseconds(const QueryRecord *record);

extern void record_complete(QueryRecord *record);

/* For PG_CATCH: ends the run with the error that is being raised. */
extern void record_failure(QueryRecord *record);

#endif

/*
 * row_source.h
 *		Runs a Shipment, and hands out its rows one at a time, as Datums.
 *
 * A source lives in the memory context that is current when it is made.
 */
#ifndef DRILL_ROW_SOURCE_H
#define DRILL_ROW_SOURCE_H

#include "nodes/execnodes.h"

#include "foreman/foreman.h"
#include "translate/shipment.h"

typedef struct RowSource RowSource;

/* Talks to no worker. */
/* The text of the statement that an executor runs, as nearly as PostgreSQL knows it. */
extern const char *row_source_statement(const EState *executor);

extern RowSource *row_source_create(const Shipment *shipment, QueryPlan *plan);

/* The environment is filled in here. */
extern void row_source_start(RowSource *source, ExecutionSetup setup);
extern bool row_source_is_started(const RowSource *source);

/* Fills in the received row, which lasts until the next call.  False at the end. */
extern bool row_source_next(RowSource *source, Datum *values, bool *nulls);

/* Ends the work on the workers.  The source can be started again. */
extern void row_source_stop(RowSource *source);

#endif

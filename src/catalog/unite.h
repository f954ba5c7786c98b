/*
 * unite.h
 *		Makes one reply of those that several workers gave about their own files.
 *
 * Each function takes a List of at least one InspectReply, and uses them up.
 */
#ifndef DRILL_UNITE_H
#define DRILL_UNITE_H

#include "nodes/pg_list.h"

#include "proto/table.pb-c.h"

/* copies: how many of the replies count each file, on average. */
extern Drill__InspectReply *unite_estimates(List *replies, double copies);

extern Drill__InspectReply *unite_tables(List *replies);

#endif

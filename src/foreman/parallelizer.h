/*
 * parallelizer.h
 *		Chooses each major fragment's width, and a worker for each minor one.
 */
#ifndef DRILL_PARALLELIZER_H
#define DRILL_PARALLELIZER_H

#include "foreman/foreman.h"

extern void parallelizer_run(QueryPlan *plan);

#endif

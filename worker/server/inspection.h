/*
 * inspection.h
 *		A job that answers one question about a table's files.
 */
#ifndef DRILL_INSPECTION_H
#define DRILL_INSPECTION_H

#include "server/job.h"

MUST_CHECK bool inspection_start(Job *job, Message *request, Error *err);

#endif

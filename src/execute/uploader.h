/*
 * uploader.h
 *		Turns the rows of a plan that the backend runs into batches for the workers.
 */
#ifndef DRILL_UPLOADER_H
#define DRILL_UPLOADER_H

#include "nodes/execnodes.h"

#include "plan/rel.h"
#include "proto/vector.h"

typedef struct Uploader Uploader;

extern Uploader *uploader_create(PlanState *plan);

/* As ExecutionSetup.upload. */
extern bool uploader_next(Uploader *uploader, const Rel *upload, Batch *out);

/* changed holds the executor parameters that have new values. */
extern void uploader_rescan(Uploader *uploader, Bitmapset *changed);

#endif

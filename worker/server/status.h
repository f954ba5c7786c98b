/*
 * status.h
 *		Tells the backend a fragment's figures, while it runs and when it has ended.
 */
#ifndef DRILL_STATUS_H
#define DRILL_STATUS_H

#include "server/job.h"

/* From one of the fragment's lanes, or once they have all ended. */
void status_send(Job *job, Fragment *fragment, Drill__FragmentState state);

#endif

/*
 * silence.h
 *		Lets all backends know which workers have lately left one waiting.
 *
 * Finding that a worker is frozen or cut off takes a timeout.  This spares
 * later queries from it.  It is only a hint: no answer depends on it.
 */
#ifndef DRILL_SILENCE_H
#define DRILL_SILENCE_H

#include "cluster/cluster.h"

extern void silence_note(const WorkerAddress *worker);
extern void silence_forget(const WorkerAddress *worker);
extern bool silence_is_known(const WorkerAddress *worker);

#endif

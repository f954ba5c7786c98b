/*
 * screen.h
 *		The root fragment: its receiver, and the Screen that hands batches on.
 *
 * Credit goes back only as frames are used, so what waits in the backend is
 * bounded however slowly its client reads.
 */
#ifndef DRILL_SCREEN_H
#define DRILL_SCREEN_H

#include "cluster/conversation.h"
#include "foreman/wiring.h"

typedef struct Screen Screen;

extern Screen *screen_create(const Wiring *wiring, Conversation *conversation);

/* False if no batch has been collected.  It lasts until the next call. */
extern bool screen_next(Screen *screen, Batch *out);

/* Whether it is still in the middle of a frame. */
extern bool screen_has_rows(const Screen *screen);

/* Whether all senders have ended, and all their rows are out. */
extern bool screen_is_complete(const Screen *screen);

/* Tells the senders that no more rows are wanted. */
extern void screen_finish(Screen *screen);

#endif

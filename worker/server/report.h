/*
 * report.h
 *		Answers the backend's questions about the worker itself.
 */
#ifndef DRILL_REPORT_H
#define DRILL_REPORT_H

#include "server/server.h"

/* From the main thread, so that a busy or draining worker answers too. */
void report_send(const Server *server, const Message *request);

#endif

/*
 * config.h
 *		Reads a file of "name = value" lines.
 */
#ifndef DRILL_CONFIG_H
#define DRILL_CONFIG_H

#include "base/memory.h"

/* The value lasts as long as the memory. */
typedef bool (*SettingHandler)(const char *name, const char *value, void *argument, Error *err);

/* Any error, the handler's too, names the file and line. */
MUST_CHECK bool config_read(const char *path, Memory *memory, SettingHandler handle, void *argument,
							Error *err);

#endif

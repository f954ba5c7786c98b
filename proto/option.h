/*
 * option.h
 *		Looks up the options that messages carry.
 */
#ifndef DRILL_OPTION_H
#define DRILL_OPTION_H

#include <string.h>

#include "proto/table.pb-c.h"

/* The value, or a null pointer. */
static inline const char *
option_find(Drill__Option *const *options, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(options[i]->name, name) == 0)
			return options[i]->value;
	return NULL;
}

#endif

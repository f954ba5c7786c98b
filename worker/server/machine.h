/*
 * machine.h
 *		What the machine, or the container, lets this process have.
 */
#ifndef DRILL_MACHINE_H
#define DRILL_MACHINE_H

#include <stddef.h>

int machine_cores(void);
size_t machine_memory(void);

#endif

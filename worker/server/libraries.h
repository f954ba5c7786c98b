/*
 * libraries.h
 *		Lends the reserve to libraries that cannot be refused memory.
 */
#ifndef DRILL_LIBRARIES_H
#define DRILL_LIBRARIES_H

/* Before any of them is used. */
void libraries_use_reserve(void);

#endif

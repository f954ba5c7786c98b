/*
 * describe.h
 *		Puts plans into words, for EXPLAIN.
 */
#ifndef DRILL_DESCRIBE_H
#define DRILL_DESCRIBE_H

#include "plan/rel.h"

/* Such as "Hash Join".  An exchange is named as its receiver. */
extern const char *rel_name(const Rel *rel);
extern const char *rel_sender_name(const Rel *exchange);

/* Its keys, conditions and so on, in one line; may be empty. */
extern char *rel_details(const Rel *rel);

extern char *scalar_describe(const Scalar *scalar);

#endif

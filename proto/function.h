/*
 * function.h
 *		The one table of scalar functions that workers can run.
 *
 * Its rows are in function/, a file per family:
 *
 *	FUNCTION(id, label, body, flags)
 *		A function: what EXPLAIN calls it, and the worker's code for it.
 *	BUILTINS(id, oid, ...)
 *		The PostgreSQL functions, named as in fmgroids.h, that it stands for.
 *	BUILTINS_WITH_RULE(id, rule, oid, ...)
 *		The same, where a rule in the translator must accept, type or rewrite each call.
 *
 * Whoever includes function/all.def defines the macros that it cares for.
 */
#ifndef DRILL_FUNCTION_H
#define DRILL_FUNCTION_H

/* NULL for any NULL argument. */
#define FUNCTION_STRICT 0x01

/* Can raise an error, so it must never see a row that PostgreSQL would not give it. */
#define FUNCTION_CAN_FAIL 0x02

/* The translator casts the arguments to one TypeId; numerics keep their own scales. */
#define FUNCTION_SAME_TYPES 0x04

/* Needs the collation's order, or its idea of letters and case. */
#define FUNCTION_COLLATED 0x08

/* Far dearer than a comparison, so it runs after cheaper conditions. */
#define FUNCTION_COSTLY 0x10

typedef enum FunctionId
{
#define FUNCTION(id, label, body, flags) id,
#include "proto/function/all.def"
	FUNCTION_COUNT
} FunctionId;

const char *function_label(FunctionId id);
unsigned function_flags(FunctionId id);

#endif

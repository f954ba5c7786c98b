/*
 * function.c
 *		Looks up the table of functions.
 */
#include "proto/function.h"

static const struct
{
	const char *label;
	unsigned flags;
} functions[FUNCTION_COUNT] = {
#define FUNCTION(id, label, body, flags) [id] = {label, flags},
#include "proto/function/all.def"
};

const char *
function_label(FunctionId id)
{
	return functions[id].label;
}

unsigned
function_flags(FunctionId id)
{
	return functions[id].flags;
}

/*
 * unnest.h
 *		The set-returning functions that the Unnest operator runs.
 *
 * Each takes one argument.  Where a jsonb value's column is of type text, the
 * function is the _text form.
 */
#ifndef DRILL_PROTO_UNNEST_H
#define DRILL_PROTO_UNNEST_H

typedef enum UnnestFunction
{
	UNNEST_ARRAY,		  /* unnest */
	UNNEST_JSON_ELEMENTS, /* jsonb_array_elements */
	UNNEST_JSON_MEMBERS,  /* jsonb_each: a key and a value */
	UNNEST_JSON_KEYS	  /* jsonb_object_keys */
} UnnestFunction;

#endif

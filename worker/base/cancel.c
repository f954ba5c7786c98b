/*
 * cancel.c
 *		Lets long loops notice that their thread's work is no longer wanted.
 */
#include "base/cancel.h"

_Thread_local const atomic_bool *cancel_flag;

/*
 * options.h
 *		The command line of drill-worker.
 */
#ifndef DRILL_OPTIONS_H
#define DRILL_OPTIONS_H

#include "proto/registration.h"
#include "storage/access.h"

typedef struct Options
{
	bool local; /* it is PostgreSQL's own worker, and this group does not apply */
	char host[HOST_BYTES];
	int port;
	int data_port;			  /* 0 for any */
	const char *advertise;	  /* or null */
	char name[ADDRESS_BYTES]; /* where others reach its control port, as far as it knows */
	Ensemble ensemble;		  /* with no hosts if it does not register */
	const char *secret_file;
	Keys keys;

	FileAccess access;
	int threads;   /* 0 for the default */
	size_t memory; /* likewise */
} Options;

/* For --help and --version it prints the answer and exits. */
MUST_CHECK bool options_parse(int count, char **arguments, Memory *memory, Options *out,
							  Error *err);

#endif

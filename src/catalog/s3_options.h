/*
 * s3_options.h
 *		Checks of the options that lead to an S3 store.  Each raises an error or returns.
 */
#ifndef DRILL_S3_OPTIONS_H
#define DRILL_S3_OPTIONS_H

#include "nodes/parsenodes.h"

extern void s3_check_endpoint(DefElem *option);
extern void s3_check_region(DefElem *option);
extern void s3_check_path(DefElem *option);

/* Its error does not show the value. */
extern void s3_check_credential(DefElem *option);

/* That a user mapping has both keys or neither. */
extern void s3_check_mapping(List *options);

/* That the server, which may be InvalidOid, says where the store is. */
extern void s3_require_store(Oid server, const char *path);

#endif

/*
 * s3_options.c
 *		Checks of the options that lead to an S3 store.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/acl.h"

#include "catalog/options.h"
#include "catalog/s3_options.h"
#include "proto/s3_names.h"

/* The value is not shown.  An endpoint may be a URL with a password in it. */
static _Noreturn void
invalid_secret(DefElem *option, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
			errmsg("invalid value for option \"%s\"", option->defname), errhint("%s", hint));
}

void
s3_check_endpoint(DefElem *option)
{
	S3Endpoint endpoint;

	/* A worker would return what that address answers, from inside its own network. */
	options_require_right(option, has_privs_of_role(GetUserId(), ROLE_PG_READ_SERVER_FILES),
						  "Only roles with the privileges of pg_read_server_files may point "
						  "workers at an address.");
	if (!s3_endpoint_parse(defGetString(option), &endpoint))
		invalid_secret(option, "Write it as https://host, https://host:port or http://host:port, "
							   "with no user, bucket or path.");
}

void
s3_check_region(DefElem *option)
{
	if (!s3_region_is_valid(defGetString(option)))
		options_invalid_value(option, "A region has letters, digits, hyphens and underscores, as "
									  "in eu-west-1.");
}

void
s3_check_path(DefElem *option)
{
	char bucket[S3_BUCKET_BYTES];

	if (!s3_path_split(defGetString(option), bucket))
		options_invalid_value(option, "Write it as s3://bucket/prefix. A bucket's name has "
									  "letters, digits, dots, hyphens and underscores.");
}

void
s3_check_credential(DefElem *option)
{
	if (!s3_credential_is_valid(option->defname, defGetString(option)))
		invalid_secret(option, "It must be printable ASCII, and not empty. Look for a stray space "
							   "or line break.");
}

void
s3_check_mapping(List *options)
{
	bool has_access_key = options_find(options, "s3_access_key") != NULL;
	bool has_secret_key = options_find(options, "s3_secret_key") != NULL;

	if (has_access_key != has_secret_key ||
		(!has_access_key && options_find(options, "s3_session_token")))
		ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
				errmsg("S3 credentials need both of the options \"s3_access_key\" and "
					   "\"s3_secret_key\""));
}

void
s3_require_store(Oid server, const char *path)
{
	List *options = OidIsValid(server) ? GetForeignServer(server)->options : NIL;

	if (!options_find(options, "s3_region") && !options_find(options, "s3_endpoint"))
		ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
				errmsg("cannot read \"%s\" through a server that names no S3 store", path),
				errhint("Use a server that has the option s3_region for Amazon S3, or s3_endpoint "
						"for another store."));
}

/*
 * database_options.c
 *		The options that lead to another PostgreSQL database.
 *
 * They have postgres_fdw's names.  libpq checks most values when it connects.
 */
#include "postgres.h"

#include "catalog/pg_attribute.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "catalog/database_options.h"
#include "plan/each.h"

static void
check_file(DefElem *option)
{
	options_require_right(option, superuser(),
						  "Only superusers may have a worker use its files to connect.");
}

static void
check_password_required(DefElem *option)
{
	if (!defGetBoolean(option))
		options_require_right(option, superuser(),
							  "Only superusers may let a role connect without a password.");
}

/* Spelled as a setting is, so +8 and 0x10 are valid, and it must fit an int. */
static void
check_positive(DefElem *option)
{
	int value;

	options_require_count(option, parse_int(defGetString(option), &value, 0, NULL) && value > 0);
}

const OptionRule database_rules[] = {
	{ForeignServerRelationId, "host", NULL, NULL},
	{ForeignServerRelationId, "hostaddr", NULL, NULL},
	{ForeignServerRelationId, "port", NULL, NULL},
	{ForeignServerRelationId, "dbname", NULL, NULL},
	{ForeignServerRelationId, "options", NULL, NULL},
	{ForeignServerRelationId, "application_name", NULL, NULL},
	{ForeignServerRelationId, "connect_timeout", NULL, NULL},
	{ForeignServerRelationId, "keepalives", NULL, NULL},
	{ForeignServerRelationId, "keepalives_idle", NULL, NULL},
	{ForeignServerRelationId, "keepalives_interval", NULL, NULL},
	{ForeignServerRelationId, "keepalives_count", NULL, NULL},
	{ForeignServerRelationId, "tcp_user_timeout", NULL, NULL},
	{ForeignServerRelationId, "target_session_attrs", NULL, NULL},
	{ForeignServerRelationId, "channel_binding", NULL, CHOICES("disable", "prefer", "require")},
	{ForeignServerRelationId, "requirepeer", NULL, NULL},
	{ForeignServerRelationId, "sslmode", NULL,
	 CHOICES("disable", "allow", "prefer", "require", "verify-ca", "verify-full")},
	{ForeignServerRelationId, "sslsni", NULL, NULL},
	{ForeignServerRelationId, "ssl_min_protocol_version", NULL, NULL},
	{ForeignServerRelationId, "ssl_max_protocol_version", NULL, NULL},
	{ForeignServerRelationId, "sslrootcert", check_file, NULL},
	{ForeignServerRelationId, "sslcrl", check_file, NULL},
	{ForeignServerRelationId, "sslcrldir", check_file, NULL},
	{ForeignServerRelationId, "sslcert", check_file, NULL},
	{ForeignServerRelationId, "sslkey", check_file, NULL},
	{ForeignServerRelationId, "passfile", check_file, NULL},
	{ForeignServerRelationId, "service", check_file, NULL},
	{ForeignServerRelationId, "max_connections", check_positive, NULL},
	{ForeignServerRelationId, "range_blocks", check_positive, NULL},
	{UserMappingRelationId, "user", NULL, NULL},
	{UserMappingRelationId, "password", NULL, NULL},
	{UserMappingRelationId, "password_required", check_password_required, NULL},
	{UserMappingRelationId, "sslcert", check_file, NULL},
	{UserMappingRelationId, "sslkey", check_file, NULL},
	{UserMappingRelationId, "sslpassword", NULL, NULL},
	{ForeignTableRelationId, "schema_name", NULL, NULL},
	{ForeignTableRelationId, "table_name", NULL, NULL},
	{AttributeRelationId, "column_name", NULL, NULL},
	{0},
};

/* A validator is not told the server, so a table with no options is judged when it is read. */
void
database_check_table(List *options)
{
	List *own = options_sent_for(SOURCE_POSTGRES, options, ForeignTableRelationId);

	if (own == NIL && options != NIL && !options_find(options, "path"))
		ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
				errmsg("a table of files needs the option \"path\""));
	for_each_item (DefElem, option, options)
		if (own != NIL && !list_member_ptr(own, option))
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("a table cannot have both of the options \"%s\" and \"%s\"",
						   option->defname, linitial_node(DefElem, own)->defname));
}

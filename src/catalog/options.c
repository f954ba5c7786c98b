/*
 * options.c
 *		The options of servers, user mappings, tables and columns.
 */
#include "postgres.h"

#include "catalog/pg_attribute.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "catalog/database_options.h"
#include "catalog/options.h"
#include "catalog/s3_options.h"
#include "cluster/directory.h"
#include "cluster/registry.h"
#include "proto/s3_names.h"

void
options_invalid_value(DefElem *option, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
			errmsg("invalid value \"%s\" for option \"%s\"", defGetString(option), option->defname),
			errhint("%s", hint));
}

void
options_require_count(DefElem *option, bool is_count)
{
	if (!is_count)
		options_invalid_value(option, "The value must be a positive integer.");
}

void
options_require_right(DefElem *option, bool has_right, const char *detail)
{
	if (!has_right)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to set option \"%s\"", option->defname),
				errdetail("%s", detail));
}

static bool
is_digits(const char *text)
{
	return *text != '\0' && text[strspn(text, "0123456789")] == '\0';
}

static void
check_workers(DefElem *option)
{
	directory_check(defGetString(option));
}

static void
check_local_path(DefElem *option)
{
	if (!has_privs_of_role(GetUserId(), ROLE_PG_READ_SERVER_FILES))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to name the path \"%s\"", defGetString(option)),
				errdetail("Only roles with the privileges of pg_read_server_files may name a "
						  "local path."));
	if (defGetString(option)[0] != '/')
		options_invalid_value(option, strcmp(option->defname, "path") == 0
										  ? "The path must be absolute, or start with s3://."
										  : "The path must be absolute.");
}

static void
check_zookeeper(DefElem *option)
{
	registry_check(defGetString(option));
}

static void
check_path(DefElem *option)
{
	if (s3_is_path(defGetString(option)))
		s3_check_path(option);
	else
		check_local_path(option);
}

static void
check_follow_links(DefElem *option)
{
	if (defGetBoolean(option))
		options_require_right(option, superuser(),
							  "Only superusers may let links lead out of a table's folder.");
}

/* Workers read these as plain decimal digits. */
static void
check_count(DefElem *option)
{
	const char *value = defGetString(option);

	options_require_count(option, is_digits(value) && value[0] != '0' && strlen(value) <= 18);
}

static void
check_character(DefElem *option)
{
	const char *value = defGetString(option);

	if (strlen(value) != 1 || IS_HIGHBIT_SET(*value) || *value == '\n' || *value == '\r')
		options_invalid_value(
			option,
			"The value must be one ASCII character that is no line break. A tab is E'\\t'.");
}

static void
check_quote(DefElem *option)
{
	if (*defGetString(option))
		check_character(option);
}

static void
check_encoding(DefElem *option)
{
	const char *value = defGetString(option);

	if (pg_char_to_encoding(value) <= PG_SQL_ASCII && pg_strcasecmp(value, "UTF-16LE") != 0 &&
		pg_strcasecmp(value, "UTF-16BE") != 0)
		options_invalid_value(option,
							  "Use a name that PostgreSQL knows, such as WIN1252 or LATIN1, or "
							  "else UTF-16LE or UTF-16BE.");
}

/* What COPY refuses too. */
static void
check_csv_options(List *options)
{
	const char *delimiter = options_find(options, "delimiter");
	const char *quote = options_find(options, "quote");
	const char *null = options_find(options, "null");
	char *special = psprintf("%s%s\r\n", delimiter ? delimiter : "", quote ? quote : "\"");

	if (delimiter && special[0] == special[1])
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
				errmsg("the options \"delimiter\" and \"quote\" must differ"));
	if (null && strpbrk(null, special))
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
				errmsg("the option \"null\" cannot hold the delimiter, the quote or a line break"));
}

static void
check_placement(List *options)
{
	const char *placement = options_find(options, "placement");
	bool is_local = placement && strcmp(placement, "local") == 0;

	if (!is_local && options_find(options, "replicas"))
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
				errmsg("the option \"replicas\" needs placement \"local\""));
	if (is_local && options_source_kind(options) != SOURCE_FILES)
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
				errmsg("placement \"local\" needs a path on the workers' own disks"));
}

static void
check_field(DefElem *option)
{
	options_parse_field(defGetString(option));
}

static void
check_meta(DefElem *option)
{
	static const char *const names[] = {"filename", "filepath", "fqn", "suffix"};
	const char *value = defGetString(option);

	for (size_t i = 0; i < lengthof(names); i++)
		if (strcmp(value, names[i]) == 0)
			return;
	if (strncmp(value, "dir", 3) != 0 || !is_digits(value + 3))
		options_invalid_value(option,
							  "Valid values are: filename, filepath, fqn, suffix, dir0, dir1, ...");
}

static const OptionRule general_rules[] = {
	{ForeignServerRelationId, "workers", check_workers, NULL},
	{ForeignServerRelationId, "zookeeper", check_zookeeper, NULL},
	{UserMappingRelationId, "secret", NULL, NULL},
	{ForeignTableRelationId, "path", check_path, NULL},
	{ForeignTableRelationId, "format", NULL, CHOICES("parquet", "json", "csv", "avro")},
	{ForeignTableRelationId, "follow_links", check_follow_links, CHOICES("true", "false")},
	{ForeignTableRelationId, "placement", NULL, CHOICES("shared", "local")},
	{ForeignTableRelationId, "replicas", check_count, NULL},
	{ForeignTableRelationId, "on_error", NULL, CHOICES("stop", "ignore")},
	{ForeignTableRelationId, "sample_size", check_count, NULL},
	{ForeignTableRelationId, "delimiter", check_character, NULL},
	{ForeignTableRelationId, "header", NULL, CHOICES("true", "false")},
	{ForeignTableRelationId, "quote", check_quote, NULL},
	{ForeignTableRelationId, "escape", check_character, NULL},
	{ForeignTableRelationId, "null", NULL, NULL},
	{ForeignTableRelationId, "encoding", check_encoding, NULL},
	{ForeignTableRelationId, "skip_rows", check_count, NULL},
	{AttributeRelationId, "field", check_field, NULL},
	{AttributeRelationId, "meta", check_meta, NULL},
	{0},
};

static const OptionRule s3_rules[] = {
	{ForeignServerRelationId, "s3_endpoint", s3_check_endpoint, NULL},
	{ForeignServerRelationId, "s3_region", s3_check_region, NULL},
	{ForeignServerRelationId, "s3_url_style", NULL, CHOICES("path", "virtual")},
	{ForeignServerRelationId, "s3_ca_file", check_local_path, NULL},
	{ForeignServerRelationId, "s3_timeout", check_count, NULL},
	{UserMappingRelationId, "s3_access_key", s3_check_credential, NULL},
	{UserMappingRelationId, "s3_secret_key", s3_check_credential, NULL},
	{UserMappingRelationId, "s3_session_token", s3_check_credential, NULL},
	{0},
};

/* A store's own options of servers and user mappings travel with the scans of its tables. */
static const OptionRule *const rules[] = {
	[SOURCE_FILES] = general_rules,
	[SOURCE_S3] = s3_rules,
	[SOURCE_POSTGRES] = database_rules,
};

static void
append_item(StringInfo list, const char *item)
{
	appendStringInfo(list, "%s%s", list->len > 0 ? ", " : "", item);
}

static const OptionRule *
find_rule(const char *name, Oid catalog)
{
	StringInfo valid = makeStringInfo();

	for (size_t kind = 0; kind < lengthof(rules); kind++)
		for (const OptionRule *rule = rules[kind]; rule->name; rule++)
		{
			if (rule->catalog != catalog)
				continue;
			if (strcmp(rule->name, name) == 0)
				return rule;
			append_item(valid, rule->name);
		}
	ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME), errmsg("invalid option \"%s\"", name),
			valid->len > 0 ? errhint("Valid options in this context are: %s.", valid->data)
						   : errhint("There are no valid options in this context."));
}

static void
check_choice(DefElem *option, const char *const *choices)
{
	StringInfo valid = makeStringInfo();

	for (; *choices; choices++)
	{
		if (strcmp(*choices, defGetString(option)) == 0)
			return;
		append_item(valid, *choices);
	}
	options_invalid_value(option, psprintf("Valid values are: %s.", valid->data));
}

void
options_validate(List *options, Oid catalog)
{
	ListCell *cell;

	foreach (cell, options)
	{
		DefElem *option = lfirst(cell);
		const OptionRule *rule = find_rule(option->defname, catalog);

		if (rule->choices)
			check_choice(option, rule->choices);
		if (rule->check)
			rule->check(option);
	}
	if (catalog == ForeignTableRelationId)
		database_check_table(options);
	check_csv_options(options);
	check_placement(options);
	s3_check_mapping(options);
	if (options_find(options, "workers") && options_find(options, "zookeeper"))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("a server cannot have both of the options \"workers\" and \"zookeeper\""));
	if (options_find(options, "field") && options_find(options, "meta"))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("a column cannot have both of the options \"field\" and \"meta\""));
}

SourceKind
options_source_kind(List *table_options)
{
	const char *path = options_find(table_options, "path");

	if (!path)
		return SOURCE_POSTGRES;
	return s3_is_path(path) ? SOURCE_S3 : SOURCE_FILES;
}

List *
options_sent_for(SourceKind kind, List *options, Oid catalog)
{
	List *sent = NIL;
	ListCell *cell;

	foreach (cell, options)
		for (const OptionRule *rule = rules[kind]; rule->name; rule++)
			if (rule->catalog == catalog &&
				strcmp(rule->name, lfirst_node(DefElem, cell)->defname) == 0)
				sent = lappend(sent, lfirst(cell));
	return sent;
}

char *
options_find(List *options, const char *name)
{
	ListCell *cell;

	foreach (cell, options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return defGetString(lfirst(cell));
	return NULL;
}

List *
options_with(List *options, const char *name, const char *value)
{
	List *result = list_make1(makeDefElem(pstrdup(name), (Node *) makeString(pstrdup(value)), -1));
	ListCell *cell;

	foreach (cell, options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) != 0)
			result = lappend(result, lfirst(cell));
	return result;
}

char *
options_to_sql(List *options)
{
	StringInfo sql = makeStringInfo();
	ListCell *cell;

	foreach (cell, options)
	{
		DefElem *option = lfirst(cell);

		append_item(sql, psprintf("%s %s", quote_identifier(option->defname),
								  quote_literal_cstr(defGetString(option))));
	}
	return sql->data;
}

/* Returns where the key ends, or a null pointer if there is no key. */
static const char *
parse_key(const char *at, StringInfo key)
{
	if (*at != '"')
	{
		appendBinaryStringInfo(key, at, (int) strcspn(at, "."));
		return key->len > 0 ? at + key->len : NULL;
	}
	for (at++; *at; at++)
	{
		if (*at == '"' && *++at != '"')
			return at;
		appendStringInfoChar(key, *at);
	}
	return NULL;
}

List *
options_parse_field(const char *field)
{
	const char *at = strncmp(field, "$.", 2) == 0 ? field + 2 : field;
	List *keys = NIL;

	if (strcmp(field, "$") == 0)
		return NIL;
	do
	{
		StringInfo key = makeStringInfo();

		at = parse_key(at, key);
		if (!at || (*at != '.' && *at != '\0'))
			options_invalid_value(
				linitial(options_with(NIL, "field", field)),
				"Write keys with dots between them, as in a.b, and in double quotes if "
				"they have dots of their own. The whole record is $.");
		keys = lappend(keys, key->data);
	} while (*at++ == '.');
	return keys;
}

char *
options_quote_field(const char *key)
{
	StringInfo field = makeStringInfo();

	if (*key != '\0' && !strpbrk(key, ".\"$"))
		return pstrdup(key);
	appendStringInfoChar(field, '"');
	for (; *key; key++)
	{
		if (*key == '"')
			appendStringInfoChar(field, '"');
		appendStringInfoChar(field, *key);
	}
	appendStringInfoChar(field, '"');
	return field->data;
}

/*
 * arguments.c
 *		The arguments that drill.attach, drill.describe and drill.read share.
 */
#include "postgres.h"

#include "foreign/foreign.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"

#include "catalog/options.h"
#include "fdw/arguments.h"

void
arguments_require(FunctionCallInfo fcinfo, int position, const char *name)
{
	if (PG_ARGISNULL(position))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument \"%s\" cannot be NULL", name));
}

static char *
value_text(JsonbValue *value)
{
	if (value->type == jbvString)
		return pnstrdup(value->val.string.val, value->val.string.len);
	return JsonbToCString(NULL, &JsonbValueToJsonb(value)->root, 0);
}

static List *
options_from_json(Jsonb *object)
{
	JsonbIterator *iterator = JsonbIteratorInit(&object->root);
	JsonbValue key;
	JsonbValue value;
	List *options = NIL;

	if (JsonbIteratorNext(&iterator, &key, true) != WJB_BEGIN_OBJECT)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"options\" must be a JSON object"),
				errhint("For example: options => '{\"format\": \"json\"}'."));
	while (JsonbIteratorNext(&iterator, &key, true) == WJB_KEY)
	{
		JsonbIteratorNext(&iterator, &value, true);
		if (value.type != jbvNull)
			options = options_with(options, value_text(&key), value_text(&value));
	}
	return options;
}

FileSource
arguments_source(FunctionCallInfo fcinfo, int first)
{
	List *options = PG_ARGISNULL(first + 2) ? NIL : options_from_json(PG_GETARG_JSONB_P(first + 2));
	Oid server = PG_ARGISNULL(first + 1)
					 ? get_foreign_server_oid(DEFAULT_SERVER, true)
					 : get_foreign_server_oid(NameStr(*PG_GETARG_NAME(first + 1)), false);

	arguments_require(fcinfo, first, "path");
	if (options_find(options, "path"))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("the path is an argument of its own, and cannot be an option too"));
	return source_of_options(
		server, options_with(options, "path", text_to_cstring(PG_GETARG_TEXT_PP(first))));
}

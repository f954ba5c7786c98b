/*
 * arguments.c
 *		The arguments that drill.attach, drill.describe and drill.read share.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "nodes/primnodes.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"

#include "catalog/options.h"
#include "catalog/arguments.h"
#include "compat/version.h"

void
arguments_require(NullableDatum argument, const char *name)
{
	if (argument.isnull)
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
arguments_source(const NullableDatum arguments[3])
{
	List *options =
		arguments[2].isnull ? NIL : options_from_json(DatumGetJsonbP(arguments[2].value));
	Oid server = arguments[1].isnull
					 ? get_foreign_server_oid(DEFAULT_SERVER, true)
					 : get_foreign_server_oid(NameStr(*DatumGetName(arguments[1].value)), false);

	arguments_require(arguments[0], "path");
	if (options_find(options, "path"))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("the path is an argument of its own, and cannot be an option too"));
	return source_of_options(
		server, options_with(options, "path", TextDatumGetCString(arguments[0].value)));
}

bool
arguments_is_constant_read(const Node *expression)
{
	const FuncExpr *call = (const FuncExpr *) expression;
	ListCell *cell;

	if (!IsA(expression, FuncExpr) || call->funcresulttype != JSONBOID ||
		list_length(call->args) != 3)
		return false;
	foreach (cell, call->args)
		if (!IsA(lfirst(cell), Const))
			return false;
	return source_function_is(call->funcid, "drill_read");
}

FileSource *
arguments_source_of_read(const Node *expression)
{
	const FuncExpr *call = (const FuncExpr *) expression;
	AclResult access = compat_function_access(call->funcid, GetUserId());
	FileSource *source = palloc(sizeof *source);
	NullableDatum arguments[3];

	if (access != ACLCHECK_OK)
		aclcheck_error(access, OBJECT_FUNCTION, get_func_name(call->funcid));
	for (int i = 0; i < (int) lengthof(arguments); i++)
	{
		const Const *argument = list_nth(call->args, i);

		arguments[i] = (NullableDatum){argument->constvalue, argument->constisnull};
	}
	*source = arguments_source(arguments);
	return source;
}

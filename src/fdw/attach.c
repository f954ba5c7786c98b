/*
 * attach.c
 *		drill.attach, drill.describe and drill.refresh.
 *
 * They run ordinary SQL as their caller, so its privileges and event triggers apply.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "executor/spi.h"
#include "foreign/foreign.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/varlena.h"

#include "catalog/arguments.h"
#include "catalog/definition.h"
#include "catalog/options.h"
#include "catalog/table.h"
#include "compat/version.h"

PG_FUNCTION_INFO_V1(drill_attach);
PG_FUNCTION_INFO_V1(drill_describe);
PG_FUNCTION_INFO_V1(drill_refresh);

static void
run_sql(const char *sql)
{
	SPI_connect();
	if (SPI_execute(sql, false, 0) < 0)
		elog(ERROR, "could not run: %s", sql);
	SPI_finish();
}

static char *
quoted_name(Oid relation)
{
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)),
									  get_rel_name(relation));
}

/* Locks it against others who would alter it, and not yet against queries. */
static List *
lock_columns(Oid relation)
{
	Relation table;
	List *columns;

	if (!compat_owns_relation(relation, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_FOREIGN_TABLE, get_rel_name(relation));
	table = relation_open(relation, ShareUpdateExclusiveLock);
	if (!table_is_ours(relation))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a drill_fdw table", RelationGetRelationName(table)));
	columns = definition_of_table(table);
	relation_close(table, NoLock);
	return columns;
}

static void
alter_columns(Oid relation, List *dropped, List *added)
{
	StringInfo changes = makeStringInfo();
	ListCell *cell;

	foreach (cell, dropped)
		appendStringInfo(changes, ", DROP COLUMN %s",
						 quote_identifier(((ColumnDefinition *) lfirst(cell))->name));
	foreach (cell, added)
		appendStringInfo(changes, ", ADD COLUMN %s", definition_column_sql(lfirst(cell)));
	if (changes->len > 0)
		run_sql(psprintf("ALTER FOREIGN TABLE %s%s", quoted_name(relation), changes->data + 1));
}

static void
replace_options(Oid relation, List *options)
{
	StringInfo changes = makeStringInfo();
	List *old = GetForeignTable(relation)->options;
	ListCell *cell;

	foreach (cell, old)
		if (!options_find(options, lfirst_node(DefElem, cell)->defname))
			appendStringInfo(changes, ", DROP %s",
							 quote_identifier(lfirst_node(DefElem, cell)->defname));
	foreach (cell, options)
		appendStringInfo(changes, ", %s %s",
						 options_find(old, lfirst_node(DefElem, cell)->defname) ? "SET" : "ADD",
						 options_to_sql(list_make1(lfirst(cell))));
	run_sql(
		psprintf("ALTER FOREIGN TABLE %s OPTIONS (%s)", quoted_name(relation), changes->data + 2));
}

/* Alters the table, so that its grants survive, and views on the leading columns that stay. */
static void
redefine(Oid relation, List *old, List *columns, const FileSource *source)
{
	int kept = 0;

	while (kept < Min(list_length(old), list_length(columns)) &&
		   definition_equal(list_nth(old, kept), list_nth(columns, kept)))
		kept++;
	alter_columns(relation, list_copy_tail(old, kept), list_copy_tail(columns, kept));
	replace_options(relation, source->options);
}

Datum
drill_attach(PG_FUNCTION_ARGS)
{
	bool replaces = !PG_ARGISNULL(4) && PG_GETARG_BOOL(4);
	FileSource source = arguments_source(fcinfo->args + 1);
	RangeVar *name;
	Oid schema;
	Oid existing;
	List *old;
	List *columns;

	arguments_require(fcinfo->args[0], "name");
	name = makeRangeVarFromNameList(textToQualifiedNameList(PG_GETARG_TEXT_PP(0)));
	schema = RangeVarGetAndCheckCreationNamespace(name, NoLock, &existing);
	if (OidIsValid(existing) && !replaces)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("relation \"%s\" already exists", name->relname),
				errhint("Pass replace => true to redefine it."));
	old = OidIsValid(existing) ? lock_columns(existing) : NIL;
	if (!OidIsValid(source.server))
	{
		run_sql("CREATE SERVER " DEFAULT_SERVER " FOREIGN DATA WRAPPER drill_fdw");
		source.server = get_foreign_server_oid(DEFAULT_SERVER, false);
	}
	columns = definition_infer(&source, NIL);

	if (OidIsValid(existing) && GetForeignTable(existing)->serverid == source.server)
	{
		redefine(existing, old, columns, &source);
		PG_RETURN_OID(existing);
	}
	if (OidIsValid(existing))
		run_sql(psprintf("DROP FOREIGN TABLE %s", quoted_name(existing)));
	run_sql(definition_create_sql(
		quote_qualified_identifier(get_namespace_name(schema), name->relname), columns, &source));
	PG_RETURN_OID(get_relname_relid(name->relname, schema));
}

static Datum
return_columns(FunctionCallInfo fcinfo, List *columns)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach (cell, columns)
	{
		const ColumnDefinition *column = lfirst(cell);
		Datum values[] = {
			CStringGetTextDatum(column->name),
			CStringGetTextDatum(format_type_with_typemod(column->type, column->typmod)),
			CStringGetTextDatum(options_to_sql(column->options)),
		};
		bool nulls[] = {false, false, column->options == NIL};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}

Datum
drill_describe(PG_FUNCTION_ARGS)
{
	FileSource source = arguments_source(fcinfo->args);

	return return_columns(fcinfo, definition_infer(&source, NIL));
}

Datum
drill_refresh(PG_FUNCTION_ARGS)
{
	Oid relation = PG_GETARG_OID(0);
	List *existing = lock_columns(relation);
	FileSource source = source_of_table(relation, GetUserId());
	List *added = definition_infer(&source, existing);

	alter_columns(relation, NIL, added);
	return return_columns(fcinfo, added);
}

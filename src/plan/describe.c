/*
 * describe.c
 *		Puts plans into words, for EXPLAIN.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "plan/datum.h"
#include "plan/describe.h"
#include "plan/types.h"

/* Longer lists of constants end in a count. */
#define MOST_ARGUMENTS 20

static const char *const join_names[] = {
	[DRILL__JOIN_KIND__INNER] = "Join",
	[DRILL__JOIN_KIND__LEFT] = "Left Join",
	[DRILL__JOIN_KIND__RIGHT] = "Right Join",
	[DRILL__JOIN_KIND__FULL] = "Full Join",
	[DRILL__JOIN_KIND__SEMI] = "Semi Join",
	[DRILL__JOIN_KIND__ANTI] = "Anti Join",
	[DRILL__JOIN_KIND__RIGHT_SEMI] = "Right Semi Join",
	[DRILL__JOIN_KIND__RIGHT_ANTI] = "Right Anti Join",
	[DRILL__JOIN_KIND__SINGLE] = "Single Join",
	[DRILL__JOIN_KIND__MARK] = "Mark Join",
};

static const char *const rel_names[] = {
	[REL_SCAN] = "Scan",	   [REL_UPLOAD] = "Upload",
	[REL_VALUES] = "Values",   [REL_SHARED] = "Shared",
	[REL_FILTER] = "Filter",   [REL_PROJECT] = "Project",
	[REL_EXPAND] = "Expand",   [REL_AGGREGATE] = "Aggregate",
	[REL_SORT] = "Sort",	   [REL_LIMIT] = "Limit",
	[REL_UNION] = "Union All", [REL_WINDOW] = "Window",
	[REL_UNNEST] = "Unnest",   [REL_EXCHANGE] = "Unordered Receiver",
};

const char *
rel_name(const Rel *rel)
{
	if (rel->kind == REL_JOIN)
		return psprintf("%s %s", rel->join.keys ? "Hash" : "Nested Loop",
						join_names[rel->join.kind]);
	if (rel->kind == REL_EXCHANGE && rel->exchange == DRILL__EXCHANGE_KIND__MERGE)
		return "Merging Receiver";
	if (rel->kind == REL_SORT && rel->count)
		return "Top-N Sort";
	return rel->partial ? psprintf("Partial %s", rel_names[rel->kind]) : rel_names[rel->kind];
}

const char *
rel_sender_name(const Rel *exchange)
{
	switch (exchange->exchange)
	{
		case DRILL__EXCHANGE_KIND__HASH:
			return "Hash Partition Sender";
		case DRILL__EXCHANGE_KIND__BROADCAST:
			return "Broadcast Sender";
		case DRILL__EXCHANGE_KIND__SHARE:
			return "Sharing Sender";
		default:
			return "Single Sender";
	}
}

static const char *
column_name(const Column *column)
{
	return column->name ? column->name : "?column?";
}

static const char *
constant_text(const Scalar *constant)
{
	Oid type = type_to_postgres(constant->type, NULL);
	Oid output;
	bool varies;
	char *text;

	if (constant->is_null)
		return "NULL";
	if (constant->type.id == TYPE_BOOL)
		return constant->value.boolean ? "true" : "false";
	getTypeOutputInfo(type, &output, &varies);
	text = OidOutputFunctionCall(output, datum_from_cell(&constant->value, constant->type, type));
	return constant->type.id <= TYPE_NUMERIC ? text : quote_literal_cstr(text);
}

static char *
joined(const List *scalars, const char *separator)
{
	StringInfoData out;

	initStringInfo(&out);
	for_each_item (Scalar, scalar, scalars)
	{
		appendStringInfoString(&out, scalar_index > 0 ? separator : "");
		if (scalar_index >= MOST_ARGUMENTS && scalar->kind == SCALAR_CONSTANT)
		{
			appendStringInfo(&out, "and %d more", list_length(scalars) - scalar_index);
			break;
		}
		appendStringInfoString(&out, scalar_describe(scalar));
	}
	return out.data;
}

static char *
describe_call(const Scalar *call)
{
	const char *label = function_label(call->function);
	bool is_word = label[0] >= 'a' && label[0] <= 'z';
	int count = list_length(call->args);

	if (call->function == FN_WIDEN)
		return scalar_describe(linitial(call->args));
	if (count == 1 && strcmp(label, function_label(FN_CAST)) == 0)
		return psprintf("%s::%s", joined(call->args, ""), type_name(call->type.id));
	if (call->function == FN_IN)
		return psprintf("(%s IN (%s))", scalar_describe(linitial(call->args)),
						joined(list_copy_tail(call->args, 1), ", "));
	if (is_word || count == 0 || count > 2)
		return psprintf("%s(%s)", label, joined(call->args, ", "));
	if (count == 2)
		return psprintf("(%s)", joined(call->args, psprintf(" %s ", label)));
	if (strncmp(label, "IS ", 3) == 0)
		return psprintf("(%s %s)", joined(call->args, ""), label);
	return psprintf("(%s %s)", label, joined(call->args, ""));
}

static char *
describe_case(const List *args)
{
	StringInfoData out;

	initStringInfo(&out);
	for_each_item (Scalar, arg, args)
	{
		const char *word = arg_index % 2 == 0 ? "WHEN" : "THEN";

		appendStringInfo(&out, "%s %s ", arg_index == list_length(args) - 1 ? "ELSE" : word,
						 scalar_describe(arg));
	}
	return psprintf("CASE %sEND", out.data);
}

char *
scalar_describe(const Scalar *scalar)
{
	check_stack_depth();
	switch (scalar->kind)
	{
		case SCALAR_COLUMN:
			return pstrdup(column_name(scalar->column));
		case SCALAR_CONSTANT:
			return pstrdup(constant_text(scalar));
		case SCALAR_PARAMETER:
			return psprintf("$%d", scalar->parameter);
		case SCALAR_CALL:
			return describe_call(scalar);
		case SCALAR_AND:
			return psprintf("(%s)", joined(scalar->args, " AND "));
		case SCALAR_OR:
			return psprintf("(%s)", joined(scalar->args, " OR "));
		case SCALAR_CASE:
			return describe_case(scalar->args);
		case SCALAR_COALESCE:
			return psprintf("coalesce(%s)", joined(scalar->args, ", "));
		case SCALAR_SUBQUERY:
			break;
	}
	return pstrdup("(subquery)");
}

/* Adds "label: a, b" unless there are no texts. */
static void
add_part(StringInfo out, const char *label, const List *texts)
{
	if (texts)
		appendStringInfo(out, "%s%s: ", out->len > 0 ? "; " : "", label);
	for_each_item (char, text, texts)
		appendStringInfo(out, "%s%s", text_index > 0 ? ", " : "", text);
}

static void
add_scalars(StringInfo out, const char *label, const List *scalars, const char *separator)
{
	if (scalars && linitial(scalars))
		add_part(out, label, list_make1(joined(scalars, separator)));
}

static List *
column_names(const List *columns)
{
	List *names = NIL;

	for_each_item (Column, column, columns)
		names = lappend(names, (char *) column_name(column));
	return names;
}

static List *
order_texts(const List *order)
{
	List *texts = NIL;

	for_each_item (OrderKey, key, order)
	{
		const char *nulls = key->nulls_first ? " NULLS FIRST" : " NULLS LAST";

		texts = lappend(texts,
						psprintf("%s%s%s", column_name(key->column), key->descending ? " DESC" : "",
								 key->nulls_first == key->descending ? "" : nulls));
	}
	return texts;
}

static List *
call_texts(const List *calls)
{
	List *texts = NIL;

	for_each_item (AggregateCall, call, calls)
		texts = lappend(texts, psprintf("%s(%s%s)%s", aggregate_label(call->function),
										call->distinct ? "DISTINCT " : "",
										call->args ? column_name(linitial(call->args)) : "",
										call->filter ? " FILTER" : ""));
	return texts;
}

static List *
join_key_texts(const List *keys)
{
	List *texts = NIL;

	for_each_item (JoinKey, key, keys)
		texts =
			lappend(texts, psprintf("%s %s %s", column_name(key->left),
									function_label(key->nulls_match ? FN_NOT_DISTINCT : FN_EQUAL),
									column_name(key->right)));
	return texts;
}

char *
rel_details(const Rel *rel)
{
	StringInfoData out;
	List *filtered = NIL;

	initStringInfo(&out);
	if (rel->kind == REL_SCAN)
	{
		if (!rel->scan.files)
			add_part(&out, "table", list_make1(get_rel_name(rel->scan.relation)));
		add_part(&out, "columns", column_names(rel->defined));
	}
	for_each_item (FilterTarget, target, rel->scan.filter_targets)
		filtered = lappend(filtered, target->column);

	add_part(&out, "keys", list_concat(column_names(rel->keys), join_key_texts(rel->join.keys)));
	add_part(&out, "order", order_texts(rel->order));
	add_part(&out, "calls", call_texts(rel->calls));
	add_scalars(&out, "computes", rel->expressions, ", ");
	add_scalars(&out, "where", rel->conditions, " AND ");
	add_scalars(&out, "test", list_make1(rel->join.test), "");
	add_scalars(&out, "offset", list_make1(rel->offset), "");
	add_scalars(&out, "limit", list_make1(rel->count), "");
	add_part(&out, "runtime filters", column_names(filtered));
	return out.data;
}

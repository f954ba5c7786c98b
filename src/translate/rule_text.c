/*
 * rule_text.c
 *		Decides which calls of text functions workers answer as PostgreSQL would.
 *
 * Workers hold text as UTF-8.  Whatever counts characters works in any real
 * encoding; whatever sees bytes works only where the database's are the same.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "translate/rule_text.h"

char *
rule_constant_text(const FunctionCall *call, int position)
{
	const Scalar *scalar = rule_argument(call, position);

	if (!rule_is_constant(scalar) || type_layout(scalar->type) != LAYOUT_STRING)
		return NULL;
	return pnstrdup(string_bytes(&scalar->value.string), scalar->value.string.length);
}

Scalar *
rule_text_constant(const char *text)
{
	Cell cell = {.string = string_view(text, (uint32) strlen(text))};

	return scalar_constant(type_plain(TYPE_TEXT), &cell);
}

static bool
can_count_characters(FunctionCall *call)
{
	if (GetDatabaseEncoding() != PG_SQL_ASCII || rule_argument(call, 0)->type.id == TYPE_BYTEA)
		return true;
	function_refuse(call, "%s counts bytes in encoding SQL_ASCII", function_label(call->id));
	return false;
}

bool
rule_can_search(FunctionCall *call)
{
	if (rule_argument(call, 0)->type.id == TYPE_BYTEA)
		return true;
	if (OidIsValid(call->collation) && get_collation_isdeterministic(call->collation))
		return can_count_characters(call);
	function_refuse(call, "%s needs a deterministic collation", function_label(call->id));
	return false;
}

Scalar *
rule_text_characters(FunctionCall *call)
{
	return can_count_characters(call) ? function_finish(call) : NULL;
}

Scalar *
rule_text_search(FunctionCall *call)
{
	return rule_can_search(call) ? function_finish(call) : NULL;
}

Scalar *
rule_text_bytes(FunctionCall *call)
{
	if (GetDatabaseEncoding() != PG_UTF8)
		return function_refuse(call, "%s depends on encoding %s", function_label(call->id),
							   GetDatabaseEncodingName());
	return function_finish(call);
}

/* The padding of char(n) does not count. */
Scalar *
rule_text_length(FunctionCall *call)
{
	if (call->function == F_LENGTH_BPCHAR || call->function == F_CHAR_LENGTH_BPCHAR ||
		call->function == F_CHARACTER_LENGTH_BPCHAR)
		call->args = list_make1(scalar_call(FN_RTRIM, type_plain(TYPE_TEXT), call->args, 0));
	return rule_text_characters(call);
}

/* The arguments are the value, the type modifier, and whether the cast is explicit. */
Scalar *
rule_text_length_cast(FunctionCall *call)
{
	const Scalar *modifier = rule_argument(call, 1);
	const Scalar *is_explicit = rule_argument(call, 2);

	if (!rule_is_constant(modifier) || !rule_is_constant(is_explicit) ||
		!is_explicit->value.boolean || modifier->value.int32 <= VARHDRSZ)
		return function_refuse(call, "PostgreSQL checks the length of text that is assigned");
	call->type.precision = modifier->value.int32 - VARHDRSZ;
	call->args = list_make1(rule_argument(call, 0));
	return rule_text_characters(call);
}

Scalar *
rule_substring(FunctionCall *call)
{
	const Scalar *length = list_length(call->args) > 2 ? rule_argument(call, 2) : NULL;

	if (length && (!rule_is_constant(length) || length->value.int32 < 0))
		call->id = FN_SUBSTRING_ANY_LENGTH;
	return rule_text_characters(call);
}

static bool
may_end_in_escape(const Scalar *pattern)
{
	const StringView *text = &pattern->value.string;

	return !rule_is_constant(pattern) ||
		   (text->length > 0 && string_bytes(text)[text->length - 1] == '\\');
}

static Scalar *
lowered(const FunctionCall *call, int position, const char **refusal)
{
	return function_translate(call->environment, F_LOWER_TEXT, type_plain(TYPE_TEXT),
							  list_make1(rule_argument(call, position)), call->collation, refusal);
}

/* ILIKE is LIKE with both sides in lower case, in PostgreSQL too. */
Scalar *
rule_like(FunctionCall *call)
{
	Oid function = call->function;
	bool negated_ilike = function == F_TEXTICNLIKE || function == F_BPCHARICNLIKE;
	Scalar *result;

	if (!rule_can_search(call))
		return NULL;
	if (may_end_in_escape(rule_argument(call, 1)))
		call->id = FN_LIKE_ANY_PATTERN;
	if (function == F_TEXTICLIKE || function == F_BPCHARICLIKE || negated_ilike)
	{
		Scalar *text = lowered(call, 0, &call->refusal);
		Scalar *pattern = lowered(call, 1, &call->refusal);

		if (!text || !pattern)
			return NULL;
		call->args = list_make2(text, pattern);
	}
	result = function_finish(call);
	if (result && (negated_ilike || function == F_TEXTNLIKE || function == F_BPCHARNLIKE ||
				   function == F_BYTEANLIKE || function == F_NOTLIKE_TEXT_TEXT))
		return scalar_test(FN_NOT, list_make1(result));
	return result;
}

/* The output function says t and f, unlike the cast. */
static Scalar *
spell_boolean(Scalar *value)
{
	return scalar_case(list_make5(value, rule_text_constant("t"),
								  scalar_test(FN_NOT, list_make1(value)), rule_text_constant("f"),
								  scalar_constant(type_plain(TYPE_TEXT), NULL)));
}

/* Each argument is spelled by its output function, so char(n) keeps its padding. */
Scalar *
rule_concat(FunctionCall *call)
{
	List *texts = NIL;
	ListCell *cell;

	foreach (cell, call->args)
	{
		Scalar *value = lfirst(cell);

		if (value->type.id == TYPE_ARRAY || value->type.id == TYPE_OPAQUE)
			return function_refuse(call, "workers cannot spell an argument of %s",
								   function_label(call->id));
		if (value->type.id == TYPE_BOOL)
			value = spell_boolean(value);
		else if (value->type.id != TYPE_TEXT && value->type.id != TYPE_BPCHAR)
			value = function_cast_via_text(call->environment, value, type_plain(TYPE_TEXT),
										   &call->refusal);
		if (!value)
			return NULL;
		texts = lappend(texts, value);
	}
	call->args = texts;
	return function_finish(call);
}

Scalar *
rule_byte_format(FunctionCall *call)
{
	static const char *const formats[] = {"hex", "base64", "escape"};
	const char *name = rule_constant_text(call, 1);

	for (size_t i = 0; name && i < lengthof(formats); i++)
	{
		if (pg_strcasecmp(name, formats[i]) != 0)
			continue;
		call->args = list_make2(rule_argument(call, 0), rule_text_constant(formats[i]));
		return call->id == FN_DECODE ? rule_text_bytes(call) : function_finish(call);
	}
	return function_refuse(call, "%s needs a known, constant format", function_label(call->id));
}

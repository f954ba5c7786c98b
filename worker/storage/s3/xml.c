/*
 * xml.c
 *		As much of XML as S3's answers use.
 */
#include "storage/s3/xml.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_TAG_BYTES 64
#define MOST_ENTITY_BYTES 12

static const char *
find(const char *start, const char *end, const char *text)
{
	return memmem(start, end - start, text, strlen(text));
}

bool
xml_next(Xml *xml, const char *name, Xml *content)
{
	char tag[MOST_TAG_BYTES];
	const char *at = xml->next;

	snprintf(tag, sizeof tag, "<%s", name);
	do
	{
		TRY(at = find(at, xml->end, tag));
		at += strlen(tag);
	} while (at < xml->end && !strchr("> \t\r\n/", *at));
	TRY(at = find(at, xml->end, ">"));
	xml->next = content->next = content->end = at + 1;
	if (at[-1] == '/')
		return true;
	snprintf(tag, sizeof tag, "</%s>", name);
	TRY(content->end = find(at, xml->end, tag));
	xml->next = content->end + strlen(tag);
	return true;
}

/* Writers spell only ASCII as entities.  Returns 0 for anything else. */
static char
entity_character(const char *name)
{
	static const char *const names[] = {"amp", "lt", "gt", "quot", "apos"};
	char *end;
	long code;

	for (size_t i = 0; i < LENGTH_OF(names); i++)
		if (strcmp(name, names[i]) == 0)
			return "&<>\"'"[i];
	TRY(*name == '#');
	code = name[1] == 'x' ? strtol(name + 2, &end, 16) : strtol(name + 1, &end, 10);
	return (char) (*end == '\0' && code > 0 && code < 128 ? code : 0);
}

static char
next_character(Xml *text)
{
	char name[MOST_ENTITY_BYTES] = "";
	const char *end;

	if (*text->next++ != '&')
		return text->next[-1];
	TRY((end = find(text->next, text->end, ";")) && end - text->next < MOST_ENTITY_BYTES);
	memcpy(name, text->next, end - text->next);
	text->next = end + 1;
	return entity_character(name);
}

bool
xml_text(Xml xml, const char *name, char *out, size_t capacity)
{
	Xml text;
	size_t size = 0;
	bool is_valid = xml_next(&xml, name, &text);

	while (is_valid && text.next < text.end)
		is_valid = size + 1 < capacity && (out[size++] = next_character(&text));
	out[is_valid ? size : 0] = '\0';
	return is_valid;
}

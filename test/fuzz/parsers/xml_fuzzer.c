/*
 * xml_fuzzer.c
 *		Any bytes, read as an answer of S3, give elements within them and whole texts.
 */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "storage/s3/xml.h"

#define MOST_ESCAPE_BYTES sizeof "&#127;"

static const char *const names[] = {"ListBucketResult", "Contents", "Key", "Prefix", "Code"};

/* Each buffer is as large as it is said to be, so that the sanitizer sees any overrun. */
static void
check_text(Xml xml, const char *name)
{
	size_t capacity = xml.end - xml.next + 1;
	char *text = malloc(capacity);

	if (xml_text(xml, name, text, capacity))
	{
		size_t length = strlen(text);
		char *exact = malloc(length + 1);

		assert(xml_text(xml, name, exact, length + 1) && strcmp(exact, text) == 0);
		assert(length == 0 || (!xml_text(xml, name, exact + 1, length) && !exact[1]));
		free(exact);
	}
	else
		assert(!*text);
	free(text);
}

static void
check_elements(Xml xml, const char *name)
{
	Xml content;

	for (const char *before = xml.next; xml_next(&xml, name, &content); before = xml.next)
	{
		assert(before < content.next && content.next <= content.end);
		assert(content.end <= xml.next && xml.next <= xml.end);
		for (size_t i = 0; i < LENGTH_OF(names); i++)
			check_text(content, names[i]);
	}
}

/* Whatever a key is, it comes back from its escaped form. */
static void
check_round_trip(const char *key, size_t length)
{
	char *page = malloc(length * MOST_ESCAPE_BYTES + sizeof "<Key></Key>");
	char *text = malloc(length + 1);
	char *end = stpcpy(page, "<Key>");

	for (size_t i = 0; i < length; i++)
		if (strchr("<&\"\r", key[i]))
			end += snprintf(end, MOST_ESCAPE_BYTES, i % 2 ? "&#%d;" : "&#x%x;", key[i]);
		else
			*end++ = key[i];
	end = stpcpy(end, "</Key>");
	assert(xml_text((Xml){page, end}, "Key", text, length + 1));
	assert(strlen(text) == length && memcmp(text, key, length) == 0);
	free(page);
	free(text);
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	Xml xml = {(const char *) bytes, (const char *) bytes + size};

	for (size_t i = 0; i < LENGTH_OF(names); i++)
	{
		check_text(xml, names[i]);
		check_elements(xml, names[i]);
	}
	check_round_trip(xml.next, strnlen(xml.next, size));
	return 0;
}

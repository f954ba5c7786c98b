/*
 * xml.h
 *		As much of XML as S3's answers use: elements of known names, and the text in them.
 */
#ifndef DRILL_S3_XML_H
#define DRILL_S3_XML_H

#include "base/error.h"

typedef struct Xml
{
	const char *next;
	const char *end;
} Xml;

/* Finds the next whole element of that name, at any depth, and moves past it. */
bool xml_next(Xml *xml, const char *name, Xml *content);

/*
 * The text of the first element of that name, with its entities replaced.
 * False, with out empty, if there is none, or it is invalid or too long.
 */
bool xml_text(Xml xml, const char *name, char *out, size_t capacity);

#endif

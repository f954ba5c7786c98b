/*
 * html.h
 *		Writes text and figures into a profile's page.
 */
#ifndef DRILL_HTML_H
#define DRILL_HTML_H

#include "lib/stringinfo.h"

/*
 * Makes any text fit to stand in an element or a quoted attribute.  The result
 * is ASCII, so the page reads the same whatever encoding it is saved in.
 */
extern char *html_text(const char *text);

/* The same, but of at most so many characters. */
extern char *html_short_text(const char *text, int characters);

/* Each to three digits or so: "1.25M", "38.2 MB", "410 ms". */
extern char *html_count(double count);
extern char *html_bytes(double bytes);
extern char *html_duration(double nanoseconds);

#endif

/*
 * regex_class.c
 *		Asks libc or ICU about a character, by the same calls as PostgreSQL.
 */
#include "proto/regex_class.h"

#include <ctype.h>
#include <string.h>
#include <unicode/uchar.h>
#include <wctype.h>

static const struct
{
	const char *name;
	int (*in_ascii)(int); /* all locales agree there */
	int (*in_libc)(wint_t, locale_t);
	UBool (*in_icu)(UChar32);
} classes[CLASS_COUNT] = {
	[CLASS_ALNUM] = {"alnum", isalnum, iswalnum_l, u_isalnum},
	[CLASS_ALPHA] = {"alpha", isalpha, iswalpha_l, u_isalpha},
	[CLASS_DIGIT] = {"digit", isdigit, iswdigit_l, u_isdigit},
	[CLASS_GRAPH] = {"graph", isgraph, iswgraph_l, u_isgraph},
	[CLASS_LOWER] = {"lower", islower, iswlower_l, u_islower},
	[CLASS_PRINT] = {"print", isprint, iswprint_l, u_isprint},
	[CLASS_PUNCT] = {"punct", ispunct, iswpunct_l, u_ispunct},
	[CLASS_SPACE] = {"space", isspace, iswspace_l, u_isspace},
	[CLASS_UPPER] = {"upper", isupper, iswupper_l, u_isupper},
	[CLASS_WORD] = {"word", isalnum, iswalnum_l, u_isalnum},
};

const char *
regex_class_name(RegexClass class)
{
	return classes[class].name;
}

RegexClass
regex_class_named(const char *name, size_t length)
{
	RegexClass class = 0;

	for (; class < CLASS_COUNT; class ++)
		if (strlen(classes[class].name) == length && memcmp(classes[class].name, name, length) == 0)
			break;
	return class;
}

bool
regex_class_holds(RegexClass class, uint32_t code, bool icu, locale_t libc)
{
	if (class == CLASS_WORD && code == '_')
		return true;
	if (icu)
		return classes[class].in_icu((UChar32) code);
	if (libc)
		return classes[class].in_libc(code, libc);
	return code < 0x80 && classes[class].in_ascii((int) code);
}

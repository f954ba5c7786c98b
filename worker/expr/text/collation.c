/*
 * collation.c
 *		Opens the locales that PostgreSQL uses, and compares text in them.
 */
#include "expr/text/collation.h"

#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unicode/ucol.h>
#include <unicode/ustring.h>
#include <wctype.h>

#include "base/reserve.h"

#define ERROR_COLLATION_MISMATCH "42P21"
#define ERROR_UNDEFINED_OBJECT "42704"

/* From this version on, C.UTF-8 is in code point order. */
#define LIBC_WITH_BYTEWISE_C_UTF8 "2.35"

static pthread_mutex_t locales_lock = PTHREAD_MUTEX_INITIALIZER;
static Locale *locales;

static bool
name_is_c(const char *name)
{
	return strcmp(name, "C") == 0 || strcmp(name, "POSIX") == 0;
}

static bool
open_libc(const Drill__Collation *message, Locale *locale)
{
	locale_t order = newlocale(LC_COLLATE_MASK, message->collate, (locale_t) 0);

	if (!order)
		return false;
	locale->libc = newlocale(LC_CTYPE_MASK, message->ctype, order);
	if (!locale->libc)
	{
		freelocale(order);
		return false;
	}
	snprintf(locale->version, sizeof locale->version, "%s", gnu_get_libc_version());
	locale->is_bytewise = name_is_c(message->collate) ||
						  (strncmp(message->collate, "C.", 2) == 0 &&
						   strverscmp(locale->version, LIBC_WITH_BYTEWISE_C_UTF8) >= 0);
	locale->ctype_is_c = name_is_c(message->ctype);
	locale->ascii_case_is_plain =
		towupper_l('i', locale->libc) == 'I' && towlower_l('I', locale->libc) == 'i';
	return true;
}

static bool
open_icu(const Drill__Collation *message, Locale *locale)
{
	UErrorCode status = U_ZERO_ERROR;
	UVersionInfo version;
	UChar upper[4] = {0};

	locale->icu = ucol_open(message->collate, &status);
	if (U_FAILURE(status))
		return false;
	ucol_getVersion(locale->icu, version);
	u_versionToString(version, locale->version);
	u_strToUpper(upper, LENGTH_OF(upper), u"i", 1, message->ctype, &status);
	locale->ascii_case_is_plain = upper[0] == 'I';
	return true;
}

/* The caller holds the lock. */
static const Locale *
find_locale(const Drill__Collation *message)
{
	size_t collate_size = strlen(message->collate) + 1;
	size_t ctype_size = strlen(message->ctype) + 1;
	Locale *locale;

	for (locale = locales; locale; locale = locale->next)
		if ((locale->icu != NULL) == message->icu &&
			strcmp(locale->collate, message->collate) == 0 &&
			strcmp(locale->ctype, message->ctype) == 0)
			return locale;

	locale = memset(reserve_alloc(sizeof *locale + collate_size + ctype_size), 0, sizeof *locale);
	if (!(message->icu ? open_icu(message, locale) : open_libc(message, locale)))
	{
		reserve_free(locale);
		return NULL;
	}
	locale->collate = memcpy(locale + 1, message->collate, collate_size);
	locale->ctype = memcpy(locale->collate + collate_size, message->ctype, ctype_size);
	locale->next = locales;
	locales = locale;
	return locale;
}

bool
collation_open(const Drill__Collation *message, Memory *memory, Collation *out, Error *err)
{
	const Locale *locale;

	pthread_mutex_lock(&locales_lock);
	locale = find_locale(message);
	pthread_mutex_unlock(&locales_lock);

	if (!locale)
	{
		error_write(err, ERROR_UNDEFINED_OBJECT, "could not open locale \"%s\" on a worker",
					message->collate);
		return error_hint(err, "Install the locale on each worker, or use COLLATE \"C\".");
	}
	if (strcmp(locale->version, message->version) != 0)
	{
		error_write(err, ERROR_COLLATION_MISMATCH,
					"locale \"%s\" has version %s on a worker, but %s in PostgreSQL",
					message->collate, locale->version, message->version);
		return error_hint(err, "Give workers the server's version of %s, or use COLLATE \"C\".",
						  message->icu ? "ICU" : "the C library");
	}
	*out = (Collation){locale, memory};
	return true;
}

bool
collation_is_bytewise(const Collation *collation)
{
	return !collation || collation->locale->is_bytewise;
}

static int
compare_libc(const Collation *collation, const StringView *a, const StringView *b)
{
	char room[2048];
	size_t size = (size_t) a->length + b->length + 2;
	char *first = size <= sizeof room ? room : memory_take_unzeroed(collation->memory, size);
	char *second = first + a->length + 1;
	int order;

	*(char *) mempcpy(first, string_bytes(a), a->length) = '\0';
	*(char *) mempcpy(second, string_bytes(b), b->length) = '\0';
	order = strcoll_l(first, second, collation->locale->libc);
	if (first != room)
		memory_free(first);
	return order;
}

int
collation_compare(const Collation *collation, const StringView *a, const StringView *b)
{
	UErrorCode status = U_ZERO_ERROR;
	int order;

	if (collation_is_bytewise(collation))
		return string_compare(a, b);
	if (string_equal(a, b))
		return 0;
	if (collation->locale->icu)
		order = ucol_strcollUTF8(collation->locale->icu, string_bytes(a), (int32_t) a->length,
								 string_bytes(b), (int32_t) b->length, &status);
	else
		order = compare_libc(collation, a, b);
	return order != 0 ? order : string_compare(a, b);
}

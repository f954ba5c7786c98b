/*
 * error.h
 *		How worker functions fail.
 *
 * A fallible function returns false (or PROGRESS_FAILED, or a null pointer)
 * and fills in its caller's Error.  The Foreman raises that error unchanged,
 * so its code and words are what the user sees.
 */
#ifndef DRILL_ERROR_H
#define DRILL_ERROR_H

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))
#define SCOPED(release) __attribute__((cleanup(release)))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define TRY(call)                                                                                  \
	do                                                                                             \
	{                                                                                              \
		if (UNLIKELY(!(call)))                                                                     \
			return 0;                                                                              \
	} while (0)

/* SQLSTATEs that several folders raise.  A folder names the ones that are its own. */
#define ERROR_PROTOCOL "08P01"
#define ERROR_UNSUPPORTED "0A000"
#define ERROR_CARDINALITY "21000"
#define ERROR_STRING_TOO_LONG "22001"
#define ERROR_OUT_OF_RANGE "22003"
#define ERROR_NULL_NOT_ALLOWED "22004"
#define ERROR_DATETIME_FORMAT "22007"
#define ERROR_DATETIME_OVERFLOW "22008"
#define ERROR_DIVISION_BY_ZERO "22012"
#define ERROR_BAD_ENCODING "22021"
#define ERROR_INVALID_PARAMETER "22023"
#define ERROR_INVALID_TEXT "22P02"
#define ERROR_ACCESS_DENIED "42501"
#define ERROR_OUT_OF_MEMORY "53200"
#define ERROR_LIMIT_EXCEEDED "54000"
#define ERROR_CANCELED "57014"
#define ERROR_IO "58030"
#define ERROR_NO_SUCH_FILE "58P01"
#define ERROR_TYPE_MISMATCH "HV004"
#define ERROR_INTERNAL "XX000"
#define ERROR_CORRUPT "XX001"

/* Texts may be cut short, or quote a file's bytes: the Foreman checks their encoding. */
typedef struct Error
{
	char sqlstate[6];
	char message[1024];
	char detail[1024];
	char hint[256];
	char context[1024];
} Error;

/* Each fills in one part.  The first also clears the others. */
void error_write(Error *err, const char *sqlstate, const char *format, ...) PRINTF_LIKE(3);
void error_write_part(char *part, size_t size, const char *format, ...) PRINTF_LIKE(3);

/* As macros, so that the compiler and the analyzer can see that they are false. */
#define error_set(err, sqlstate, ...) (error_write(err, sqlstate, __VA_ARGS__), error_false())
#define error_detail(err, ...) ERROR_PART((err)->detail, __VA_ARGS__)
#define error_hint(err, ...) ERROR_PART((err)->hint, __VA_ARGS__)
#define error_context(err, ...) ERROR_PART((err)->context, __VA_ARGS__)
#define ERROR_PART(part, ...) (error_write_part(part, sizeof(part), __VA_ARGS__), error_false())

/* For a message that no Foreman of this version would send. */
#define error_bad_plan(err, what) error_set(err, ERROR_PROTOCOL, "invalid plan: %s", what)

static inline bool
error_false(void)
{
	return false;
}

#endif

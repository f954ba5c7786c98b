/*
 * utf8.cc
 *		Lends simdjson's UTF-8 validator to C.
 */
#include "format/utf8.h"

#include <cstring>
#include <simdjson.h>

bool
utf8_is_text(const char *bytes, size_t size)
{
	return std::memchr(bytes, 0, size) == nullptr && simdjson::validate_utf8(bytes, size);
}

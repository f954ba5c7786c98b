/*
 * config.c
 *		Reads a file of "name = value" lines.
 *
 * A value is the rest of its line, so a path may hold spaces or "#".
 */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "server/config.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char *
trimmed(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char) end[-1]))
		*--end = '\0';
	return text + strspn(text, " \t");
}

static bool
read_line(char *line, Memory *memory, SettingHandler handle, void *argument, Error *err)
{
	char *equals;

	if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		line += strlen(BYTE_ORDER_MARK);
	line = trimmed(line);
	if (line[0] == '\0' || line[0] == '#')
		return true;
	equals = strchr(line, '=');
	if (!equals)
		return error_set(err, ERROR_INVALID_PARAMETER, "expected \"name = value\"");
	*equals = '\0';
	return handle(trimmed(line), memory_strdup(memory, trimmed(equals + 1)), argument, err);
}

bool
config_read(const char *path, Memory *memory, SettingHandler handle, void *argument, Error *err)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t capacity = 0;
	bool ok = true;
	Error cause;

	for (int number = 1; ok && file && getline(&line, &capacity, file) >= 0; number++)
		if (!read_line(line, memory, handle, argument, &cause))
			ok = error_set(err, cause.sqlstate, "%s:%d: %s", path, number, cause.message);
	if (!file || ferror(file))
		ok = error_set(err, ERROR_IO, "could not read settings file \"%s\": %s", path,
					   strerror(errno));
	free(line);
	if (file)
		fclose(file);
	return ok;
}

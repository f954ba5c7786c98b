/*
 * format.c
 *		The table of formats, and the rules that they share.
 */
#include "format/format.h"

#include <strings.h>

#include "proto/option.h"

/* Where a text record is likely to end that runs over its morsel's end. */
#define OVERHANG_BYTES 65536

static const Format *const formats[] = {&parquet_format, &json_format, &csv_format, &avro_format};

const Format *
format_by_ending(const char *path, size_t *ending_length)
{
	size_t length = strlen(path);

	for (size_t i = 0; i < LENGTH_OF(formats); i++)
		for (const char *const *ending = formats[i]->endings; *ending; ending++)
		{
			if (strlen(*ending) > length ||
				strcasecmp(path + length - strlen(*ending), *ending) != 0)
				continue;
			if (ending_length)
				*ending_length = strlen(*ending);
			return formats[i];
		}
	return NULL;
}

bool
format_choose(const ReadRequest *request, const char *path, const Format **out, Error *err)
{
	const char *name = option_find(request->options, request->option_count, "format");

	if (!name)
	{
		*out = format_by_ending(path, NULL);
		if (*out)
			return true;
		error_set(err, ERROR_INVALID_PARAMETER,
				  "cannot tell the format of file \"%s\" from its name", path);
		return error_hint(err, "Set the option \"format\", or leave the file out with a path such "
							   "as \"/folder/**/*.parquet\".");
	}
	for (size_t i = 0; i < LENGTH_OF(formats); i++)
	{
		*out = formats[i];
		if (strcmp(formats[i]->name, name) == 0)
			return true;
	}
	return error_set(err, ERROR_UNSUPPORTED, "cannot read format \"%s\"", name);
}

int
format_match_name(const char *key, const char *const *names, size_t count)
{
	int similar = -1;
	int similar_count = 0;

	for (size_t i = 0; i < count; i++)
	{
		if (strcasecmp(key, names[i]) != 0)
			continue;
		if (strcmp(key, names[i]) == 0)
			return (int) i;
		similar = (int) i;
		similar_count++;
	}
	return similar_count == 1 ? similar : -1;
}

bool
format_foresee(const Format *format, Reader *reader, const Source *source, const Morsel *morsel,
			   const ColumnBound *bounds, size_t bound_count, Buffer *ranges, Error *err)
{
	if (format->foresee)
		return format->foresee(reader, source, morsel, bounds, bound_count, ranges, err);
	return buffer_append(ranges, &(ByteRange){morsel->offset, morsel->size + OVERHANG_BYTES},
						 sizeof(ByteRange), err);
}

/*
 * json_tokenizer.h
 *		simdjson's first stage, for C: where each token of a text starts.
 *
 * Tokens are the characters {}[]:, and the first byte of each string, number
 * or literal.  Its later stages are not used, since they round long numbers,
 * and find the first of two equal keys where jsonb keeps the last.
 */
#ifndef DRILL_JSON_TOKENIZER_H
#define DRILL_JSON_TOKENIZER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C"
{
#endif

/* How many entries after the last token may be written. */
#define JSON_TOKEN_SLACK 3

	typedef struct JsonTokenizer JsonTokenizer;

	typedef enum JsonFault
	{
		JSON_SOUND,
		JSON_OPEN_STRING,
		JSON_CONTROL_CHARACTER,
		JSON_NOT_UTF8,
		JSON_BAD_ESCAPE /* found by json_syntax.c */
	} JsonFault;

	/* For texts of up to capacity bytes; takes four times as many.  Null if they cannot be had. */
	JsonTokenizer *json_tokenizer_create(size_t capacity);
	void json_tokenizer_destroy(JsonTokenizer *tokenizer);

	/* The offsets last until the next call. */
	JsonFault json_tokenize(JsonTokenizer *tokenizer, const char *text, size_t size,
							uint32_t **offsets, uint32_t *count);

#ifdef __cplusplus
}
#endif

#endif

/*
 * json_tokenizer.cc
 *		Lends simdjson's first stage to C.
 */
#include "expr/nested/json_tokenizer.h"

#include <simdjson.h>

using Parser = simdjson::internal::dom_parser_implementation;

JsonTokenizer *
json_tokenizer_create(size_t capacity)
{
	std::unique_ptr<Parser> parser;

	if (simdjson::get_active_implementation()->create_dom_parser_implementation(capacity, 1,
																				parser))
		return nullptr;
	return reinterpret_cast<JsonTokenizer *>(parser.release());
}

void
json_tokenizer_destroy(JsonTokenizer *tokenizer)
{
	delete reinterpret_cast<Parser *>(tokenizer);
}

JsonFault
json_tokenize(JsonTokenizer *tokenizer, const char *text, size_t size, uint32_t **offsets,
			  uint32_t *count)
{
	auto *parser = reinterpret_cast<Parser *>(tokenizer);
	simdjson::error_code code = parser->stage1(reinterpret_cast<const uint8_t *>(text), size,
											   simdjson::stage1_mode::regular);

	*offsets = parser->structural_indexes.get();
	*count = code == simdjson::SUCCESS ? parser->n_structural_indexes : 0;
	switch (code)
	{
		case simdjson::SUCCESS:
		case simdjson::EMPTY:
			return JSON_SOUND;
		case simdjson::UNCLOSED_STRING:
			return JSON_OPEN_STRING;
		case simdjson::UNESCAPED_CHARS:
			return JSON_CONTROL_CHARACTER;
		default:
			return JSON_NOT_UTF8;
	}
}

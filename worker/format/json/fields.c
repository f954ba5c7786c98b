/*
 * fields.c
 *		Finds where the wanted fields are in each record.
 */
#include "format/json/fields.h"

#include <strings.h>

#include "expr/nested/json_text.h"

#define EVERY_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))
#define BUCKET_BITS 6

typedef enum Match
{
	MATCH_NONE,
	MATCH_SIMILAR,
	MATCH_AMBIGUOUS,
	MATCH_EXACT
} Match;

struct FieldNode
{
	const char *key;
	uint32_t length;
	bool exact;
	Span *spans; /* null unless a column ends here */

	FieldNode *children;
	FieldNode *sibling;
	FieldNode **buckets; /* its children, by key_hash; null if it has none */
	FieldNode *collision;

	/* How well the object being read has matched it so far. */
	Match match;
};

/* The same for keys that differ in case.  Eight bytes can be read at the key. */
static ALWAYS_INLINE uint32_t
key_hash(const char *key, uint32_t length)
{
	uint32_t used = MIN(length, 8);
	uint64_t last;

	memcpy(&last, key + length - used, sizeof last);
	last = (last | EVERY_BYTE(0x20)) << (8 - used) * 4 << (8 - used) * 4;
	return ((last ^ last >> 32 ^ length) * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - BUCKET_BITS);
}

/* May also see a backslash just past the key, which only costs time. */
static ALWAYS_INLINE bool
may_have_escape(const char *key, uint32_t length)
{
	uint64_t found = 0;
	uint32_t done = 0;

	do
	{
		uint64_t word;

		memcpy(&word, key + done, sizeof word);
		word ^= EVERY_BYTE('\\');
		found |= (word - EVERY_BYTE(1)) & ~word;
	} while ((done += sizeof(uint64_t)) < length);
	return found & EVERY_BYTE(0x80);
}

void
field_tree_init(FieldTree *tree, Memory *memory)
{
	*tree = (FieldTree){.root = MEMORY_NEW(memory, FieldNode, 1)};
	tree->arena.memory = tree->keys.memory = memory;
}

FieldNode *
field_tree_add(FieldTree *tree, FieldNode *parent, const char *key, bool exact)
{
	size_t length = strlen(key);
	FieldNode **bucket;
	FieldNode *node;

	for (node = parent->children; node; node = node->sibling)
		if (node->exact == exact && strcmp(node->key, key) == 0)
			return node;
	if (!parent->buckets)
		parent->buckets = MEMORY_NEW(tree->arena.memory, FieldNode *, 1 << BUCKET_BITS);

	key = memcpy(arena_take(&tree->arena, length + 1), key, length + 1);
	bucket = &parent->buckets[key_hash(key, length)];
	node = ARENA_NEW(&tree->arena, FieldNode, 1);
	*node = (FieldNode){key, length, exact, .sibling = parent->children, .collision = *bucket};
	return *bucket = parent->children = node;
}

const Span *
field_tree_record(FieldTree *tree, FieldNode *node)
{
	if (!node->spans)
		node->spans = ARENA_NEW(&tree->arena, Span, BATCH_ROWS);
	return node->spans;
}

static void
forget(FieldNode *node, uint32_t row)
{
	if (node->spans)
		node->spans[row].end = 0;
	for (FieldNode *child = node->children; child; child = child->sibling)
		forget(child, row);
}

/* Whether this key's value is the node's, for now: a later key can still take its place. */
static ALWAYS_INLINE bool
claims(FieldNode *node, const char *key, uint32_t length, uint32_t row)
{
	if (node->length != length)
		return false;
	if (memcmp(node->key, key, length) == 0)
	{
		node->match = MATCH_EXACT;
		return true;
	}
	if (node->exact || node->match > MATCH_SIMILAR || strncasecmp(node->key, key, length) != 0)
		return false;
	if (++node->match == MATCH_AMBIGUOUS)
		forget(node, row);
	return node->match == MATCH_SIMILAR;
}

static const uint32_t *visit_value(FieldTree *tree, FieldNode *node, const char *text,
								   const uint32_t *token, uint32_t row);

/* A key that is no text, such as one with \u0000, matches nothing. */
static void
unescape_key(FieldTree *tree, const char **key, uint32_t *length)
{
	StringView *text = ARENA_NEW(&tree->keys, StringView, 1);
	Error ignored;

	if (json_unescape((Json){*key - 1, *key + *length + 1}, &tree->keys, text, &ignored))
	{
		*key = string_bytes(text);
		*length = text->length;
	}
}

/* Takes the token of a key, and returns the one after its value. */
static ALWAYS_INLINE const uint32_t *
visit_member(FieldTree *tree, FieldNode *object, const char *text, const uint32_t *token,
			 uint32_t row)
{
	const char *key = text + token[0] + 1;
	uint32_t length = MAX(json_value_end(text, token, token + 1) - token[0], 2) - 2;
	const uint32_t *after = NULL;

	if (UNLIKELY(may_have_escape(key, length)))
		unescape_key(tree, &key, &length);
	for (FieldNode *node = object->buckets[key_hash(key, length)]; node; node = node->collision)
		if (claims(node, key, length, row))
			after = visit_value(tree, node, text, token + 2, row);
	return after ? after : json_skip_value(text, token + 2);
}

static const uint32_t *
visit_object(FieldTree *tree, FieldNode *object, const char *text, const uint32_t *token,
			 uint32_t row)
{
	for (token++; token < tree->end && text[*token] == '"';)
	{
		token = visit_member(tree, object, text, token, row);
		token += token < tree->end && text[*token] == ',';
	}
	return MIN(token, tree->end) + 1;
}

static const uint32_t *
visit_value(FieldTree *tree, FieldNode *node, const char *text, const uint32_t *token, uint32_t row)
{
	const uint32_t *after;

	for (FieldNode *child = node->children; child; child = child->sibling)
	{
		child->match = MATCH_NONE;
		forget(child, row);
	}
	if (node->children && text[*token] == '{')
		after = visit_object(tree, node, text, token, row);
	else
		after = json_skip_value(text, token);
	if (node->spans && after <= tree->end)
		node->spans[row] = (Span){*token, json_value_end(text, token, after)};
	return after;
}

const uint32_t *
field_tree_visit(void *context, const JsonTokens *tokens, const uint32_t *token, uint32_t row)
{
	FieldTree *tree = context;

	if (row == 0)
		arena_reset(&tree->keys);
	tree->end = tokens->end;
	return visit_value(tree, tree->root, tokens->text, token, row);
}

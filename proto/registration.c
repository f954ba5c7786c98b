/*
 * registration.c
 *		Parses ZooKeeper's addresses, and signs and checks registrations.
 */
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "proto/registration.h"

#define ZOOKEEPER_PORT 2181
#define DEFAULT_PATH "/drill"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static bool
host_add(Ensemble *ensemble, const char *start, size_t length)
{
	char text[ADDRESS_BYTES];
	int position = ensemble->count++;

	start = address_trim(start, &length);
	if (position == ENSEMBLE_MOST_HOSTS || length >= sizeof text)
		return false;
	snprintf(text, sizeof text, "%.*s", (int) length, start);
	if (!address_parse(text, ensemble->hosts[position], &ensemble->ports[position]))
		return false;
	if (!strchr(text, ':') || text[length - 1] == ']')
		ensemble->ports[position] = ZOOKEEPER_PORT;
	return true;
}

static bool
path_is_valid(const char *path)
{
	if (strlen(path) >= ENSEMBLE_PATH_BYTES)
		return false;
	while (*path == '/')
	{
		size_t length = strspn(++path, NAME_CHARACTERS);

		if (strspn(path, ".") == length)
			return false;
		path += length;
	}
	return *path == '\0';
}

bool
ensemble_parse(const char *text, Ensemble *out)
{
	memset(out, 0, sizeof *out);
	for (;; text++)
	{
		size_t length = strcspn(text, ",/");

		if (!host_add(out, text, length))
			return false;
		text += length;
		if (*text != ',')
			break;
	}
	snprintf(out->folder, sizeof out->folder, "%s/workers", *text ? text : DEFAULT_PATH);
	return path_is_valid(text);
}

bool
registration_allows(const char *address)
{
	char host[HOST_BYTES];
	int port;

	return address[strspn(address, NAME_CHARACTERS ":[]%")] == '\0' &&
		   address_parse(address, host, &port);
}

bool
registration_parse(const char *node, Registration *out)
{
	size_t length = strcspn(node, ",");
	const char *signature = node + length + 1;

	if (length >= sizeof out->address || node[length] != ',' ||
		strcspn(signature, ",") != SIGNATURE_BYTES - 1)
		return false;
	snprintf(out->address, sizeof out->address, "%.*s", (int) length, node);
	snprintf(out->signature, sizeof out->signature, "%.*s", SIGNATURE_BYTES - 1, signature);
	out->is_online = signature[SIGNATURE_BYTES - 1] == ',';
	return registration_allows(out->address);
}

void
registration_sign(const char *address, const uint8_t key[KEY_BYTES],
				  char signature[SIGNATURE_BYTES])
{
	uint8_t hash[SIGNATURE_BYTES / 2];

	crypto_generichash(hash, sizeof hash, (const uint8_t *) address, strlen(address), key,
					   KEY_BYTES);
	sodium_bin2hex(signature, SIGNATURE_BYTES, hash, sizeof hash);
}

bool
registration_is_signed(const Registration *registration, const uint8_t key[KEY_BYTES])
{
	char expected[SIGNATURE_BYTES];

	registration_sign(registration->address, key, expected);
	return sodium_memcmp(expected, registration->signature, SIGNATURE_BYTES) == 0;
}

/*
 * address.c
 *		Parses and resolves workers' addresses.
 */
#include <ctype.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/address.h"

const char *
address_trim(const char *start, size_t *length)
{
	for (; *length > 0 && isspace((unsigned char) *start); --*length)
		start++;
	while (*length > 0 && isspace((unsigned char) start[*length - 1]))
		--*length;
	return start;
}

static bool
port_parse(const char *text, int *port)
{
	long number = strtol(text, NULL, 10);

	*port = (int) number;
	return text[strspn(text, "0123456789")] == '\0' && number >= 1 && number <= UINT16_MAX;
}

bool
address_parse(const char *text, char host[HOST_BYTES], int *port)
{
	bool bracketed = text[0] == '[';
	const char *start = text + bracketed;
	size_t length = strcspn(start, bracketed ? "] \t\r\n" : ":/ \t\r\n");
	const char *rest = start + length;

	if (length == 0 || length >= HOST_BYTES || (bracketed && *rest++ != ']'))
		return false;
	memcpy(host, start, length);
	host[length] = '\0';
	*port = DEFAULT_PORT;
	return *rest == '\0' || (*rest == ':' && port_parse(rest + 1, port));
}

static const char *
url_spell(const struct addrinfo *address, int port, char url[URL_BYTES])
{
	char numeric[128];
	int status = getnameinfo(address->ai_addr, address->ai_addrlen, numeric, sizeof numeric, NULL,
							 0, NI_NUMERICHOST);

	if (status != 0)
		return gai_strerror(status);
	snprintf(url, URL_BYTES, address->ai_family == AF_INET ? "tcp://%s:%d" : "tcp://[%s]:%d",
			 numeric, port);
	return NULL;
}

const char *
address_resolve_all(const char *host, int port, char (*urls)[URL_BYTES], int *count)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
	struct addrinfo *found;
	const char *problem = NULL;
	int room = *count;
	int status = getaddrinfo(host, NULL, &hints, &found);
	int family = AF_INET6;

	*count = 0;
	if (status != 0)
		return gai_strerror(status);
	for (struct addrinfo *each = found; each; each = each->ai_next)
		if (each->ai_family == AF_INET)
			family = AF_INET;
	for (struct addrinfo *each = found; each && !problem && *count < room; each = each->ai_next)
		if (each->ai_family == family)
			problem = url_spell(each, port, urls[(*count)++]);
	freeaddrinfo(found);
	return problem;
}

const char *
address_resolve(const char *host, int port, char url[URL_BYTES])
{
	int count = 1;

	return address_resolve_all(host, port, (char(*)[URL_BYTES]) url, &count);
}

void
address_spell(const char *host, int port, char name[ADDRESS_BYTES])
{
	snprintf(name, ADDRESS_BYTES, strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port);
}

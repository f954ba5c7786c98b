/*
 * address.c
 *		Parses and resolves workers' addresses.
 */
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/address.h"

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

const char *
address_resolve(const char *host, int port, char url[URL_BYTES])
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
	struct addrinfo *found;
	struct addrinfo *chosen;
	char numeric[128];
	int status = getaddrinfo(host, NULL, &hints, &found);

	if (status != 0)
		return gai_strerror(status);

	chosen = found;
	for (struct addrinfo *other = found->ai_next; other; other = other->ai_next)
		if (other->ai_family == AF_INET && chosen->ai_family != AF_INET)
			chosen = other;

	status = getnameinfo(chosen->ai_addr, chosen->ai_addrlen, numeric, sizeof numeric, NULL, 0,
						 NI_NUMERICHOST);
	if (status == 0)
		snprintf(url, URL_BYTES, chosen->ai_family == AF_INET ? "tcp://%s:%d" : "tcp://[%s]:%d",
				 numeric, port);
	freeaddrinfo(found);
	return status == 0 ? NULL : gai_strerror(status);
}

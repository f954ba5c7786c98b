/*
 * refusal.c
 *		Asks again, of a worker that is known to be alive.
 *
 * With a wrong secret, a worker just hangs up.  So does one that dies in the
 * handshake, and a proxy or a container's port with nothing behind it.  But a
 * live worker first sends ZeroMQ's signature, to anyone.
 */
#include "postgres.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "miscadmin.h"

#include "cluster/refusal.h"

#define SIGNATURE_START 0xff
#define STEP_MILLISECONDS 50

/* Starts to connect.  Returns a descriptor or -1. */
static int
probe_open(const char *url)
{
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
	struct addrinfo *found;
	char host[HOST_BYTES];
	int port;
	int probe;

	if (!address_parse(url + strlen("tcp://"), host, &port) ||
		getaddrinfo(host, strrchr(url, ':') + 1, &hints, &found) != 0)
		return -1;
	probe = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (probe >= 0)
		(void) connect(probe, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return probe;
}

static bool
sends_signature(const char *url)
{
	struct pollfd probe = {.fd = probe_open(url), .events = POLLIN};
	uint8 first = 0;

	if (probe.fd < 0)
		return false;
	for (int waited = 0; waited < CONNECT_MILLISECONDS && !QueryCancelPending && !ProcDiePending;
		 waited += STEP_MILLISECONDS)
		if (poll(&probe, 1, STEP_MILLISECONDS) > 0)
			break;
	(void) recv(probe.fd, &first, 1, 0);
	close(probe.fd);
	CHECK_FOR_INTERRUPTS();
	return first == SIGNATURE_START;
}

void
refusal_confirm(Connection **connection)
{
	if (!sends_signature((*connection)->address.url))
	{
		(*connection)->state = CONNECTION_UNREACHABLE;
		return;
	}
	connection_renew(connection);
	connections_await(connection, 1, CONNECT_MILLISECONDS, false);
}

/*
 * address.h
 *		Where workers are.
 */
#ifndef DRILL_ADDRESS_H
#define DRILL_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>

#include "proto/message.h"

#define DEFAULT_PORT 31011
#define HOST_BYTES 256
#define ADDRESS_BYTES (HOST_BYTES + 8)
#define URL_BYTES 256

/*
 * The local worker's folder.  It is in the data directory, where the backends
 * and that worker all run, so that no path is too long for a socket.  Backups
 * skip names that start like this.
 */
#define LOCAL_FOLDER "pgsql_tmp_drill"

/* What the local worker's supervisor writes to its standard input.  0 is the default. */
typedef struct LocalLimits
{
	uint64_t threads;
	uint64_t memory;
	uint64_t spill;
} LocalLimits;

static inline const char *
address_local_url(Channel channel)
{
	return channel == CHANNEL_CONTROL ? "ipc://" LOCAL_FOLDER "/control"
									  : "ipc://" LOCAL_FOLDER "/data";
}

/* Drops the white space around an entry of a list of addresses.  Returns its new start. */
const char *address_trim(const char *start, size_t *length);

/* Takes HOST, HOST:PORT, [IPV6] or [IPV6]:PORT. */
bool address_parse(const char *text, char host[HOST_BYTES], int *port);

/*
 * Looks the host up, preferring IPv4, and spells it as ZeroMQ wants it.  Port
 * 0 is any free one.  Returns null, or the reason why it failed.
 */
const char *address_resolve(const char *host, int port, char url[URL_BYTES]);

/*
 * The same for all its IPv4 addresses, or if it has none, all its others.
 * *count gives the room in urls, and is set to their number.
 */
const char *address_resolve_all(const char *host, int port, char (*urls)[URL_BYTES], int *count);

/* The reverse of address_parse. */
void address_spell(const char *host, int port, char name[ADDRESS_BYTES]);

#endif

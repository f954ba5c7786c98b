/*
 * registration.h
 *		How workers appear in ZooKeeper.
 *
 * All is in the names of the nodes under PATH/workers, so that one read gives
 * a consistent list:
 *
 *		HOST:PORT,SIGNATURE				lasts until an administrator removes it
 *		HOST:PORT,SIGNATURE,SESSION		lasts as long as that session
 *
 * The signature is made from the address and the secret.  So being able to
 * write to ZooKeeper is not enough to make PostgreSQL connect anywhere.
 */
#ifndef DRILL_REGISTRATION_H
#define DRILL_REGISTRATION_H

#include "proto/address.h"
#include "proto/socket.h"

#define ENSEMBLE_MOST_HOSTS 16
#define ENSEMBLE_PATH_BYTES 256
#define SIGNATURE_BYTES 33 /* as text */
#define NODE_PATH_BYTES 1024

/* The value of the option "zookeeper". */
typedef struct Ensemble
{
	int count;
	char hosts[ENSEMBLE_MOST_HOSTS][HOST_BYTES];
	int ports[ENSEMBLE_MOST_HOSTS];
	char folder[ENSEMBLE_PATH_BYTES + 16]; /* PATH/workers */
} Ensemble;

/* Takes HOST[:PORT],...[/PATH].  Equal ensembles have equal bytes. */
bool ensemble_parse(const char *text, Ensemble *out);

typedef struct Registration
{
	char address[ADDRESS_BYTES];
	char signature[SIGNATURE_BYTES];
	bool is_online;
} Registration;

/* Whether a worker can register under that address. */
bool registration_allows(const char *address);

/* False for a node of any other form. */
bool registration_parse(const char *node, Registration *out);

/* The key is from signing_key_derive. */
void registration_sign(const char *address, const uint8_t key[KEY_BYTES],
					   char signature[SIGNATURE_BYTES]);
bool registration_is_signed(const Registration *registration, const uint8_t key[KEY_BYTES]);

#endif

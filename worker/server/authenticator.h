/*
 * authenticator.h
 *		Lets in only the clients that know the secret.
 *
 * CURVE proves that a client holds the key it presents, and libzmq then asks
 * a ZAP handler (ZeroMQ RFC 27) whether that key may connect.
 */
#ifndef DRILL_AUTHENTICATOR_H
#define DRILL_AUTHENTICATOR_H

#include "proto/socket.h"

/* Returns the handler's socket, or null. */
void *authenticator_open(void *context);

/* For when that socket is readable. */
void authenticator_answer(void *socket, const Keys *keys);

#endif

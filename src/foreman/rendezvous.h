/*
 * rendezvous.h
 *		Rendezvous hashing: a key belongs to whoever scores highest for it.
 *
 * A score depends on nothing but the key and the one who is scored.  So all
 * backends agree, and a worker that joins or leaves moves only its own keys.
 */
#ifndef DRILL_RENDEZVOUS_H
#define DRILL_RENDEZVOUS_H

#include "common/hashfn.h"

static inline uint64
rendezvous_key(const char *text, uint64 seed)
{
	return hash_bytes_extended((const unsigned char *) text, (int) strlen(text), seed);
}

/* Also makes a new key from a key and a number. */
static inline uint64
rendezvous_score(uint64 key, uint64 identity)
{
	uint64 mixed = (key ^ identity) * UINT64CONST(0x9e3779b97f4a7c15);

	mixed = (mixed ^ mixed >> 32) * UINT64CONST(0xd6e8feb86659fd93);
	return mixed ^ mixed >> 32;
}

#endif

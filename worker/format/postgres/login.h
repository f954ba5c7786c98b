/*
 * login.h
 *		Decides who a connection to the source says it is.
 *
 * libpq fills in what it is not told from the environment and from the OS
 * user's files and tickets.  Those are the worker's identity, not a role's.
 */
#ifndef DRILL_POSTGRES_LOGIN_H
#define DRILL_POSTGRES_LOGIN_H

#include "base/arena.h"
#include "proto/table.pb-c.h"

/* As PQconnectStartParams takes them. */
typedef struct Login
{
	const char **keywords;
	const char **values;
	size_t count;
} Login;

/* Call it once, before any thread starts. */
void login_clear_environment(void);

MUST_CHECK bool login_prepare(const Drill__Scan *scan, Arena *arena, Login *out, Error *err);

/* A null pointer if it is not set. */
const char *login_value(const Login *login, const char *keyword);

/* For a login that needed a password, and succeeded without.  Returns false. */
bool login_refuse_passwordless(const Drill__Scan *scan, Error *err);

#endif

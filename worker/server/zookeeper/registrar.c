/*
 * registrar.c
 *		Creates a daemon's two nodes, and again whenever one is gone.
 */
#include <stdio.h>
#include <string.h>

#include "server/log.h"
#include "server/zookeeper/registrar.h"
#include "server/zookeeper/session.h"

static Session *session;

static int
node_create(zhandle_t *handle, const char *path, int mode)
{
	int status = zoo_exists(handle, path, false, NULL);

	/* Asked first, since an administrator may have made it under a parent that is closed to us. */
	if (status == ZNONODE)
		status = zoo_create(handle, path, NULL, -1, &ZOO_OPEN_ACL_UNSAFE, mode, NULL, 0);
	return status == ZNODEEXISTS ? ZOK : status;
}

static int
parents_create(zhandle_t *handle, char *path)
{
	int status = ZOK;

	for (char *slash = path; status == ZOK && (slash = strchr(slash + 1, '/'));)
	{
		*slash = '\0';
		status = node_create(handle, path, ZOO_PERSISTENT);
		*slash = '/';
	}
	return status;
}

/* Also watches it. */
static int
node_ensure(zhandle_t *handle, char *path, int mode, bool *is_new)
{
	int status = zoo_exists(handle, path, true, NULL);

	if (status != ZNONODE)
		return status;
	*is_new = true;
	status = parents_create(handle, path);
	return status == ZOK ? node_create(handle, path, mode) : status;
}

static int
keep_registered(zhandle_t *handle, bool has_news, void *argument)
{
	const Options *options = argument;
	char signature[SIGNATURE_BYTES];
	char path[NODE_PATH_BYTES];
	bool is_new = false;
	int length;
	int status;

	if (!handle || !has_news)
		return ZOK;
	registration_sign(options->name, options->keys.signing, signature);
	length =
		snprintf(path, sizeof path, "%s/%s,%s", options->ensemble.folder, options->name, signature);
	if ((status = node_ensure(handle, path, ZOO_PERSISTENT, &is_new)) != ZOK)
		return status;

	/* With the session in its name, it never waits for that of an earlier process to expire. */
	snprintf(path + length, sizeof path - length, ",%" PRIx64,
			 (uint64_t) zoo_client_id(handle)->client_id);
	status = node_ensure(handle, path, ZOO_EPHEMERAL, &is_new);
	if (status == ZOK && is_new)
		log_line("registered in ZooKeeper as %s", options->name);
	return status;
}

bool
registrar_start(const Options *options, Memory *memory, Error *err)
{
	session = session_start(&options->ensemble, keep_registered, (Options *) options, memory, err);
	return session != NULL;
}

void
registrar_stop(void)
{
	if (session)
		session_stop(session);
	session = NULL;
}

\echo Use "CREATE EXTENSION drill_fdw" to load this file. \quit

CREATE SCHEMA drill;
GRANT USAGE ON SCHEMA drill TO PUBLIC;

CREATE FUNCTION drill.handler() RETURNS fdw_handler
    AS 'MODULE_PATHNAME', 'drill_fdw_handler' LANGUAGE C STRICT;

CREATE FUNCTION drill.validator(text[], oid) RETURNS void
    AS 'MODULE_PATHNAME', 'drill_fdw_validator' LANGUAGE C STRICT;

CREATE FOREIGN DATA WRAPPER drill_fdw HANDLER drill.handler VALIDATOR drill.validator;

-- These run with their caller's privileges, and check them.

CREATE FUNCTION drill.attach(name text, path text, server name DEFAULT NULL,
                             options jsonb DEFAULT NULL, replace boolean DEFAULT false)
    RETURNS regclass AS 'MODULE_PATHNAME', 'drill_attach' LANGUAGE C;
COMMENT ON FUNCTION drill.attach IS 'make a foreign table of a file, folder or glob';

CREATE FUNCTION drill.describe(path text, server name DEFAULT NULL, options jsonb DEFAULT NULL)
    RETURNS TABLE (name text, type text, options text)
    AS 'MODULE_PATHNAME', 'drill_describe' LANGUAGE C ROWS 20;
COMMENT ON FUNCTION drill.describe IS 'show the columns that drill.attach would make';

CREATE FUNCTION drill.refresh("table" regclass)
    RETURNS TABLE (name text, type text, options text)
    AS 'MODULE_PATHNAME', 'drill_refresh' LANGUAGE C STRICT ROWS 5;
COMMENT ON FUNCTION drill.refresh IS 'add the columns that newer files have brought';

CREATE FUNCTION drill.read_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'drill_read_support' LANGUAGE C STRICT;

CREATE FUNCTION drill.read(path text, server name DEFAULT NULL, options jsonb DEFAULT NULL)
    RETURNS SETOF jsonb AS 'MODULE_PATHNAME', 'drill_read' LANGUAGE C STABLE SUPPORT drill.read_support;
COMMENT ON FUNCTION drill.read IS 'return each record of a file, folder or glob';

-- These show the caller's own queries, or all to a role with pg_read_all_stats.

CREATE FUNCTION drill.list_queries()
    RETURNS TABLE (query_id bigint, pid integer, role text, database text, state text,
                   started timestamptz, duration interval, progress real, rows bigint,
                   workers integer, retries integer, runs bigint, bytes_read bigint,
                   bytes_spilled bigint, worker_query_id text, error text, query text)
    AS 'MODULE_PATHNAME', 'drill_queries' LANGUAGE C;
CREATE VIEW drill.queries AS SELECT * FROM drill.list_queries();
COMMENT ON VIEW drill.queries IS 'running and recent queries';

CREATE FUNCTION drill.list_fragments()
    RETURNS TABLE (query_id bigint, major integer, minor integer, worker text, state text,
                   started timestamptz, duration interval, work interval, progress real,
                   rows bigint, bytes_sent bigint, peak_memory bigint)
    AS 'MODULE_PATHNAME', 'drill_fragments' LANGUAGE C;
CREATE VIEW drill.fragments AS SELECT * FROM drill.list_fragments();
COMMENT ON VIEW drill.fragments IS 'the minor fragments of running and recent queries';

CREATE FUNCTION drill.list_operators()
    RETURNS TABLE (query_id bigint, major integer, minor integer, operator integer, name text,
                   rows bigint, work interval, peak_memory bigint, metrics jsonb, details text)
    AS 'MODULE_PATHNAME', 'drill_operators' LANGUAGE C;
CREATE VIEW drill.operators AS SELECT * FROM drill.list_operators();
COMMENT ON VIEW drill.operators IS 'the operators of each minor fragment';

GRANT SELECT ON drill.queries, drill.fragments, drill.operators TO PUBLIC;

CREATE FUNCTION drill.profile(query_id bigint) RETURNS text
    AS 'MODULE_PATHNAME', 'drill_profile' LANGUAGE C STRICT;
COMMENT ON FUNCTION drill.profile(bigint) IS 'a query''s profile as an HTML page';

CREATE FUNCTION drill.profile() RETURNS text
    AS 'MODULE_PATHNAME', 'drill_profile' LANGUAGE C;
COMMENT ON FUNCTION drill.profile() IS 'the profile of this connection''s latest query';

-- The cluster.  Both functions check their caller's privileges.

CREATE FUNCTION drill.workers_of(server oid)
    RETURNS TABLE (address text, state text, version integer, started timestamptz, threads integer,
                   running_queries integer, queued_queries integer, backends integer,
                   memory_bytes bigint, memory_limit bigint, cache_bytes bigint, spill_bytes bigint,
                   detail text)
    AS 'MODULE_PATHNAME', 'drill_workers_of' LANGUAGE C STRICT ROWS 10;

CREATE VIEW drill.workers AS
    SELECT s.srvname AS server, w.* FROM pg_catalog.pg_foreign_server s, drill.workers_of(s.oid) w;
GRANT SELECT ON drill.workers TO PUBLIC;
COMMENT ON VIEW drill.workers IS 'the workers of each server, up or not';

CREATE FUNCTION drill.remove_worker(server name, address text) RETURNS void
    AS 'MODULE_PATHNAME', 'drill_remove_worker' LANGUAGE C STRICT;
COMMENT ON FUNCTION drill.remove_worker IS 'forget a worker that has left ZooKeeper for good';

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

\getenv samples DRILL_SAMPLES
\set orders :samples '/shop/orders'
BEGIN;
SELECT plan(13);

CREATE SERVER lake FOREIGN DATA WRAPPER drill_fdw;
CREATE SERVER other FOREIGN DATA WRAPPER drill_fdw;
CREATE ROLE regress_analyst;
CREATE SCHEMA own AUTHORIZATION regress_analyst;
GRANT USAGE ON FOREIGN SERVER lake TO regress_analyst;
CREATE FOREIGN TABLE own.given (id bigint) SERVER lake OPTIONS (path :'orders');
ALTER FOREIGN TABLE own.given OWNER TO regress_analyst;
CREATE FOREIGN TABLE own.closed (id bigint) SERVER lake OPTIONS (path :'orders');

SET ROLE regress_analyst;
SELECT throws_ok(format(statement, :'orders'), '42501', format('permission denied to name the path "%s"', :'orders'),
                 'needs pg_read_server_files: ' || statement)
FROM unnest(ARRAY[
    $$CREATE FOREIGN TABLE own.t (id int) SERVER lake OPTIONS (path %L)$$,
    $$ALTER FOREIGN TABLE own.given OPTIONS (SET path %L)$$,
    $$IMPORT FOREIGN SCHEMA files FROM SERVER lake INTO own OPTIONS (path %L)$$,
    $$IMPORT FOREIGN SCHEMA %I FROM SERVER lake INTO own$$,
    $$SELECT drill.attach('own.t', %L, 'lake')$$,
    $$SELECT drill.describe(%L)$$,
    $$SELECT drill.read(%L)$$
]) statement;
SELECT is(count(*), 100::bigint, 'reading a table needs no such role') FROM own.given;
SELECT throws_ok('SELECT count(*) FROM own.closed', '42501', NULL, 'but it needs SELECT');
SELECT throws_ok($$SELECT drill.refresh('own.closed')$$, '42501', NULL, 'only the owner may refresh');

RESET ROLE;
GRANT pg_read_server_files TO regress_analyst;
SET ROLE regress_analyst;
SELECT lives_ok(format($$SELECT drill.attach('own.t', %L, 'lake')$$, :'orders'), 'the role is enough to attach');
SELECT throws_ok(format($$SELECT drill.describe(%L, 'other')$$, :'orders'), '42501',
                 'permission denied for foreign server other', 'a server needs USAGE');
SELECT throws_ok($$ALTER FOREIGN TABLE own.t OPTIONS (follow_links 'true')$$, '42501',
                 'permission denied to set option "follow_links"', 'only a superuser lets links lead out');

SELECT finish();
ROLLBACK;

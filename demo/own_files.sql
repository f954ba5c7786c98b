-- The tour of a user's own files. :folder holds them; the foreign server "cluster" is two daemons.
\set ECHO queries

\echo '\n== Each file or folder becomes a table, with its columns inferred\n'
CREATE SERVER drill FOREIGN DATA WRAPPER drill_fdw;
IMPORT FOREIGN SCHEMA files FROM SERVER drill INTO public OPTIONS (path :'folder');

\set ECHO none
\det
SELECT count(*) > 0 AS found, min(ftrelid::regclass::text) AS first FROM pg_foreign_table \gset
\if :found
    \set ECHO queries
    SELECT * FROM :first LIMIT 5;

    \echo '\n== The same files on two drill-worker daemons\n'
    CREATE SCHEMA cluster;
    IMPORT FOREIGN SCHEMA files FROM SERVER cluster INTO cluster OPTIONS (path :'folder');
    SET drill.slice_target = 1;
    EXPLAIN (COSTS off) SELECT DISTINCT * FROM cluster.:first;
\else
    \echo 'There are no Parquet or JSON files in' :folder
\endif

CREATE EXTENSION drill_fdw;

-- An unknown option's error lists the valid ones.
ALTER FOREIGN DATA WRAPPER drill_fdw OPTIONS (workers 'a:1');
CREATE SERVER lake FOREIGN DATA WRAPPER drill_fdw OPTIONS (worker 'a:1');
CREATE SERVER lake FOREIGN DATA WRAPPER drill_fdw;
CREATE USER MAPPING FOR CURRENT_USER SERVER lake OPTIONS (workers 'a:1');
CREATE FOREIGN TABLE t (a int) SERVER lake OPTIONS (filename '/data');
CREATE FOREIGN TABLE t (a int OPTIONS (name 'b')) SERVER lake OPTIONS (path '/data');

-- So does a wrong value's.
CREATE FOREIGN TABLE t (a int) SERVER lake OPTIONS (format 'csv');
CREATE FOREIGN TABLE t (a int) SERVER lake OPTIONS (path 'data');
CREATE FOREIGN TABLE t (a int) SERVER lake OPTIONS (path '/data', format 'orc');
CREATE FOREIGN TABLE t (a int) SERVER lake OPTIONS (path '/data', sample_size '0');
CREATE FOREIGN TABLE t (a int OPTIONS (meta 'dir')) SERVER lake OPTIONS (path '/data');
CREATE FOREIGN TABLE t (a int OPTIONS (field 'a..b')) SERVER lake OPTIONS (path '/data');
CREATE FOREIGN TABLE t (a int OPTIONS (field 'a', meta 'fqn')) SERVER lake OPTIONS (path '/data');

-- Files need not exist until they are read, and tables are read-only.
\getenv samples DRILL_SAMPLES
\set missing :samples '/missing'
CREATE FOREIGN TABLE t (a int OPTIONS (field '"a.b".c')) SERVER lake OPTIONS (path :'missing');
SELECT * FROM t;
INSERT INTO t VALUES (1);

SET client_min_messages = warning;
DROP EXTENSION drill_fdw CASCADE;

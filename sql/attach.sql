CREATE EXTENSION drill_fdw;
\getenv samples DRILL_SAMPLES

-- describe creates nothing, not even a server.
SELECT name, type FROM drill.describe(:'samples' || '/types.parquet');
SELECT count(*) FROM pg_foreign_server;

SELECT drill.attach('orders', :'samples' || '/shop/orders');
SELECT customer, count(*), sum(amount) FROM orders GROUP BY 1 ORDER BY 1;
SELECT srvname FROM pg_foreign_server;

-- Replacing keeps the views on the columns that stay.
CREATE VIEW first_order AS SELECT min(id) FROM orders;
SELECT drill.attach('orders', :'samples' || '/shop/orders/*-1.parquet');
SELECT drill.attach('orders', :'samples' || '/shop/orders/*-1.parquet', replace => true,
                    options => '{"format": "parquet"}');
SELECT * FROM first_order;
DROP VIEW first_order;
SELECT drill.attach('orders', :'samples' || '/shop/customers.parquet', replace => true);
SELECT * FROM orders WHERE id = 1;

-- refresh adds what no column reads.
ALTER FOREIGN TABLE orders DROP COLUMN city;
ALTER FOREIGN TABLE orders RENAME COLUMN name TO city;
ALTER FOREIGN TABLE orders ALTER COLUMN city OPTIONS (field 'name');
SELECT * FROM drill.refresh('orders');
SELECT * FROM orders WHERE id = 1;

CREATE TABLE heap (a int);
SELECT drill.attach('heap', :'samples' || '/shop/orders', replace => true);
DROP TABLE heap;
SELECT drill.attach('t', NULL);
SELECT drill.attach('t', :'samples' || '/shop/orders', options => '[]');
SELECT drill.attach('t', :'samples' || '/shop/*.orc');

CREATE SCHEMA shop;
\set shop :samples '/shop'
IMPORT FOREIGN SCHEMA files LIMIT TO (orders) FROM SERVER drill INTO shop OPTIONS (path :'shop');
IMPORT FOREIGN SCHEMA :"shop" EXCEPT (orders, events) FROM SERVER drill INTO shop;
SELECT c.name, count(*) FROM shop.orders o JOIN shop.customers c ON c.id = o.customer GROUP BY 1 ORDER BY 1;

SET client_min_messages = warning;
DROP EXTENSION drill_fdw CASCADE;
DROP SCHEMA shop;

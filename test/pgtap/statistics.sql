\getenv samples DRILL_SAMPLES
BEGIN;
SELECT plan(8);

CREATE FUNCTION planned_rows(query text) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN plan -> 0 -> 'Plan' ->> 'Plan Rows';
END $$;

SELECT drill.attach('orders', :'samples' || '/shop/orders') \gset

-- These are PostgreSQL's own estimates.
SET drill.pushdown = off;
SELECT is(planned_rows('SELECT * FROM orders'), 100, 'rows come from the footers');
SELECT is(planned_rows('SELECT * FROM orders WHERE id = 7'), 1, 'a key is unique');
SELECT is(planned_rows('SELECT * FROM orders WHERE customer = 2'), 25, 'four customers share the rows');
SELECT ok(planned_rows('SELECT * FROM orders WHERE amount < 20') BETWEEN 15 AND 25, 'ranges come from the footers');
SELECT is(planned_rows('SELECT DISTINCT customer FROM orders'), 4, 'so do groups');

ALTER FOREIGN TABLE orders DROP COLUMN day;
ANALYZE orders;
SELECT is(reltuples, 100::real, 'ANALYZE counts the rows') FROM pg_class WHERE oid = 'orders'::regclass;
SELECT is(n_distinct, 4::real, 'and the values') FROM pg_stats WHERE tablename = 'orders' AND attname = 'customer';
SELECT is(count(o), 100::bigint, 'whole rows pass over a dropped column') FROM orders o;

SELECT finish();
ROLLBACK;

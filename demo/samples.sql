-- The tour of the sample files. :folder holds them; the foreign server "cluster" is two daemons.
\set ECHO queries

\echo '\n== Each file or folder becomes a table, with its columns inferred\n'
SELECT drill.attach('trips', :'folder' || '/trips'),
       drill.attach('zones', :'folder' || '/zones.parquet'),
       drill.attach('ratings', :'folder' || '/ratings.json');
\d trips

\echo '\n== Parquet\n'
SELECT vendor, count(*) AS trips, round(avg(fare), 2) AS average_fare
FROM trips
WHERE started >= '2024-03-01'
GROUP BY vendor ORDER BY vendor;

\echo '\n== Parquet joined to JSON\n'
SELECT zones.name AS zone, count(*) AS ratings, round(avg(stars), 2) AS stars
FROM ratings JOIN trips ON trips.id = ratings.trip JOIN zones ON zones.id = trips.zone
GROUP BY zones.name ORDER BY stars DESC, zone;

\echo '\n== The same files on two drill-worker daemons\n'
SELECT drill.attach('cluster_trips', :'folder' || '/trips', server => 'cluster');
-- So few rows would not be worth spreading.
SET drill.slice_target = 1000;
EXPLAIN (ANALYZE, COSTS off)
SELECT zone, sum(fare) FROM cluster_trips GROUP BY zone ORDER BY zone;
SELECT zone, sum(fare) FROM cluster_trips GROUP BY zone ORDER BY zone;

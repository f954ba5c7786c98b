-- name: count
SELECT count(*) FROM views;
-- name: totals
SELECT sum(campaign), avg(width), sum(revenue), max(load_ms), max(seen_at) FROM views;
-- name: top_sites
SELECT site_id, count(*) AS n, count(DISTINCT visitor_id) FROM views WHERE NOT reload GROUP BY 1 ORDER BY n DESC LIMIT 10;
-- name: substring
SELECT day, count(*), min(title) FROM views WHERE url LIKE '%shop%' GROUP BY 1 ORDER BY 1;

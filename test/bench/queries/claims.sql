-- name: completeness
SELECT count(*), count(paid), count(remark), count(label_2), count(label_4), count(amount_3), count(date_8),
       count(reading_11), count(flag_12), count(count_30) FROM claims;
-- name: profile
SELECT min(reading_1), max(reading_2), avg(reading_3), stddev(reading_5), sum(amount_1), avg(amount_6), max(count_7),
       min(date_9), max(date_10), avg(count_13), sum(amount_16), sum(count_17) FROM claims;
-- name: by_status
SELECT coalesce(status, 'unknown'), channel, count(*), sum(billed), avg(paid) FROM claims GROUP BY 1, 2 ORDER BY 1, 2;
-- name: monthly
SELECT date_trunc('month', filed_at), count(*) FILTER (WHERE status = 'denied'), sum(billed - coalesce(paid, 0)),
       count(DISTINCT provider) FROM claims GROUP BY 1 ORDER BY 1;
-- name: one_member
SELECT * FROM claims WHERE member = 'M000001234' ORDER BY claim;
-- name: largest
SELECT * FROM claims WHERE status = 'appealed' ORDER BY billed DESC, claim LIMIT 20;
-- name: costly_members
SELECT member, count(*), sum(paid) AS total FROM claims WHERE paid IS NOT NULL GROUP BY 1 HAVING count(*) > 3
ORDER BY total DESC LIMIT 50;
-- name: duplicates
SELECT count(*), sum(n) FROM (SELECT count(*) AS n FROM claims GROUP BY member, provider, diagnosis HAVING count(*) > 1) d;
-- name: specialties
SELECT p.specialty, p.state, count(*), sum(c.billed) AS total FROM claims c JOIN providers p USING (provider)
WHERE p.in_network GROUP BY 1, 2 ORDER BY total DESC LIMIT 30;
-- name: unknown_providers
SELECT c.provider, count(*) AS n FROM claims c LEFT JOIN providers p USING (provider) WHERE p.provider IS NULL
GROUP BY 1 ORDER BY n DESC LIMIT 10;
-- name: referrals
SELECT a.state, b.state, count(*) AS n, avg(c.billed) FROM claims c JOIN providers a ON a.provider = c.referrer
JOIN providers b ON b.provider = c.provider WHERE a.state <> b.state GROUP BY 1, 2 ORDER BY n DESC LIMIT 20;
-- name: idle_providers
SELECT state, count(*) FROM providers p WHERE NOT EXISTS
    (SELECT 1 FROM claims c WHERE c.provider = p.provider AND c.served >= DATE '2025-01-01') GROUP BY 1 ORDER BY 1;
-- name: latest_per_member
SELECT status, count(*) FROM (SELECT status, row_number() OVER (PARTITION BY member ORDER BY filed_at DESC) AS n
                              FROM claims) c WHERE n = 1 GROUP BY 1 ORDER BY 1;
-- name: running_total
SELECT served, sum(sum(billed)) OVER (ORDER BY served), avg(count(*)) OVER (ORDER BY served ROWS 6 PRECEDING)
FROM claims WHERE flag_1 GROUP BY served ORDER BY served;
-- name: days_to_close
SELECT channel, percentile_cont(0.5) WITHIN GROUP (ORDER BY closed_at::date - served), max(closed_at::date - served)
FROM claims WHERE closed_at IS NOT NULL GROUP BY 1 ORDER BY 1;
-- name: age_bands
SELECT CASE WHEN age < 18 THEN 'child' WHEN age < 65 THEN 'adult' WHEN age >= 65 THEN 'senior' END, left(diagnosis, 1),
       count(*), round(avg(billed), 2) FROM claims WHERE status IN ('paid', 'pending') GROUP BY 1, 2 ORDER BY 1, 2;
-- name: remarks
SELECT split_part(remark, ' ', 1), count(*) AS n FROM claims WHERE remark ILIKE '%shop%' OR label_3 LIKE 'news%'
GROUP BY 1 ORDER BY n DESC LIMIT 15;
-- name: sparse_segment
SELECT coalesce(label_4, label_8, label_3, 'none'), count(*) AS n, sum(amount_2) FROM claims
WHERE (flag_3 OR count_4 > 100 OR reading_7 BETWEEN 100 AND 300) AND date_2 IS NULL GROUP BY 1 ORDER BY n DESC LIMIT 20;
-- name: outliers
SELECT c.diagnosis, count(*) AS n FROM claims c
JOIN (SELECT diagnosis, avg(billed) AS usual FROM claims GROUP BY 1) d USING (diagnosis)
WHERE c.billed > 5 * d.usual GROUP BY 1 ORDER BY n DESC LIMIT 10;
-- name: rollup
SELECT label_1, status, count(*) AS n, sum(amount_5) FROM claims WHERE served BETWEEN DATE '2024-01-01' AND DATE '2024-12-31'
GROUP BY ROLLUP (label_1, status) ORDER BY n DESC LIMIT 40;

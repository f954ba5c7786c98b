-- Insurance claims: 200 columns, mostly NULL, with text keys; 400,000 per unit of scale.
CREATE MACRO provider_key(k) AS 'PRV-' || upper(substr(md5(k::VARCHAR), 1, 10));
CREATE VIEW providers AS
SELECT provider_key(i) AS provider, word(i) || ' ' || word(i + 1) || ' clinic' AS name,
       'S' || lpad(skewed(i, 1, 50)::VARCHAR, 2, '0') AS state, word(skewed(i, 2, 40)) AS specialty,
       CASE WHEN uniform(i, 3) < 0.6 THEN 1 + below(i, 4, 5)::INTEGER END AS rating,
       uniform(i, 5) < 0.8 AS in_network
FROM range(1, 30000) r(i);
CREATE VIEW claims AS
SELECT md5(i::VARCHAR) AS claim, 'M' || lpad(below(i, 1, n // 6)::VARCHAR, 9, '0') AS member,
       provider_key(skewed(i, 2, 32000)) AS provider,
       CASE WHEN uniform(i, 3) < 0.25 THEN provider_key(skewed(i, 4, 32000)) END AS referrer,
       pick(i, 5, ['paid', 'paid', 'paid', 'paid', 'denied', 'pending', 'appealed', NULL]) AS status,
       chr(65 + below(skewed(i, 6, 9000), 7, 26)::INTEGER) || lpad(skewed(i, 6, 9000)::VARCHAR, 4, '0') AS diagnosis,
       pick(i, 8, ['web', 'web', 'paper', 'batch', 'phone']) AS channel,
       DATE '2023-01-01' + (i * 1000 // n - below(i, 9, 60))::INTEGER AS served,
       TIMESTAMP '2023-01-01' + to_seconds(i * 86400000 // n) AS filed_at,
       CASE WHEN uniform(i, 10) < 0.7
            THEN TIMESTAMP '2023-01-01' + to_seconds(i * 86400000 // n + skewed(i, 11, 9000000)) END AS closed_at,
       (20 + skewed(i, 12, 5000000) / 100)::DECIMAL(12, 2) AS billed,
       CASE WHEN uniform(i, 13) < 0.6 THEN (skewed(i, 12, 5000000) * uniform(i, 14) / 100)::DECIMAL(12, 2) END AS paid,
       CASE WHEN uniform(i, 15) < 0.9 THEN below(i, 16, 95)::SMALLINT END AS age,
       CASE WHEN uniform(i, 17) < 0.15
            THEN word(i) || ' ' || word(i + 1) || ', ' || word(i + 2) || ' ' || word(i + 3) || '.' END AS remark,
       {attributes}
FROM (SELECT (400000 * getvariable('scale'))::BIGINT AS n), range((400000 * getvariable('scale'))::BIGINT) r(i);

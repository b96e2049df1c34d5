-- Constants fold, casts come off the column, and the scan takes the conditions.
SELECT id FROM t WHERE v > 2 * 9 AND CAST(k AS BIGINT) = 1L AND day < '2024-02-01' AND 1 = 1

-- What the scan cannot apply stays above it, and so does the column that it needs.
SELECT id FROM t WHERE length(g) > 1

-- A contradiction empties the join, and the union loses that branch.
SELECT t.id FROM t JOIN u ON t.k = u.k WHERE v > 18 AND v < 10 UNION ALL SELECT id FROM u

SELECT count(*) FROM t JOIN u ON t.k = u.k WHERE t.k = 1 AND u.k = 2

SELECT t.id, u.x FROM t LEFT JOIN (SELECT * FROM u LIMIT 0) u ON t.k = u.k

SELECT b FROM (SELECT id AS a, v AS b FROM t UNION ALL SELECT x, id FROM u) WHERE a = 3

-- Only the condition on the key passes the aggregate.
SELECT * FROM (SELECT g, sum(v) AS total FROM t GROUP BY g) WHERE g = 'a' AND total > 5

SELECT * FROM (SELECT g, k FROM t GROUP BY g, ROLLUP (k)) WHERE g = 'a' AND k = 1

SELECT * FROM (SELECT id, g, rank() OVER (PARTITION BY g ORDER BY v) AS r FROM t) WHERE g = 'a' AND id > 1 AND r < 3

SELECT * FROM (SELECT id FROM t LIMIT 5) WHERE id > 1

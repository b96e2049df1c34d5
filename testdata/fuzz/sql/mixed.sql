WITH a AS (SELECT k, sum(price) AS p FROM t GROUP BY ROLLUP (k))
SELECT g, rank() OVER (PARTITION BY g ORDER BY p) FROM t LEFT JOIN a USING (k)
WHERE id NOT IN (SELECT v FROM u WHERE u.k = t.k) AND day > current_date - INTERVAL 3 DAYS

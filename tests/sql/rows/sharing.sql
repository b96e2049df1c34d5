-- Neither use reads a column.
WITH s AS (SELECT k, sum(v) AS total FROM t GROUP BY k)
SELECT count(*) FROM s UNION ALL SELECT count(*) + 1 FROM s
----
5
6

-- A join's keys and a filter thin one use only, and each reads other columns.
WITH s AS (SELECT k, min(v) AS low, max(v) AS high, count(*) AS n FROM t GROUP BY k)
SELECT low, (SELECT sum(high) FROM s) FROM s JOIN t USING (k) WHERE t.id = 1 AND n > 1
----
10 | 150

WITH s AS (SELECT k, g, sum(v) AS total, count(*) AS n FROM t GROUP BY k, g),
     r AS (SELECT g, max(total) AS most, sum(n) AS n FROM s GROUP BY g)
SELECT g, most FROM r WHERE n = (SELECT min(n) FROM r)
UNION ALL SELECT 'all', sum(k) FROM s
----
NULL | 5
all | 17

WITH r AS (VALUES (rand())) SELECT a.col1 = b.col1 FROM r a, r b
---- worked out
true

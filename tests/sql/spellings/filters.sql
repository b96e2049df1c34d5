SELECT id FROM t WHERE v > 18
SELECT id FROM t WHERE NOT (2 * 9 >= v) AND (1 = 1 OR k > 2)
SELECT id FROM t WHERE CAST(v AS BIGINT) > '18' OR k + NULL > 1
SELECT id FROM t WHERE IF(v > 18, 'old', 'young') = 'old'
SELECT id FROM t WHERE (v > 18) IS TRUE
SELECT id FROM t WHERE coalesce(v, 0) > 18
SELECT id FROM (SELECT id, named_struct('age', v, 'k', k) AS s FROM t) WHERE s.age > 18
WITH least AS (SELECT 18 AS age) SELECT id FROM t, least WHERE v > age
----
Relation t [id]
(v > 18)

SELECT id FROM t WHERE day >= '2024-01-01' AND day < '2024-02-01'
SELECT id FROM t WHERE trunc(day, 'month') = DATE '2024-01-31' - INTERVAL 30 DAYS
SELECT id FROM t WHERE date_format(day, 'yyyy-MM') = '2024-01'
SELECT id FROM t WHERE date_format(day, 'yyyyMM') IN ('202401')
SELECT id FROM t WHERE day LIKE '2024-01%'
SELECT id FROM t WHERE substr(CAST(day AS STRING), 1, 7) = '2024-01'
----
(day >= 2024-01-01)
(day < 2024-02-01)

SELECT id FROM t WHERE k IN (1, 2)
SELECT id FROM t WHERE k = 1 OR 2 = k
----
k IN (1,2)

SELECT id FROM t WHERE false
SELECT id FROM t WHERE v > 18 AND v < 10
SELECT id FROM t WHERE v = k AND v = 1 AND k = 2
SELECT id FROM t WHERE v NOT IN (1, NULL)
SELECT t.id FROM t JOIN u USING (k) WHERE t.k = 1 AND u.k = 2
----
EmptyRelation

SELECT v * 1440 AS m FROM t
SELECT v * 24 * 60 AS m FROM t
SELECT h * 60 AS m FROM (SELECT v * 24 AS h, upper(g) FROM t)
----
(v * 1440)
Relation t [v]

SELECT id FROM (SELECT id, rank() OVER (PARTITION BY g ORDER BY v) AS r FROM t) WHERE r IN (1, 2)
SELECT id FROM t QUALIFY rank() OVER (PARTITION BY g ORDER BY v) IN (1, 2)
----
WindowGroupLimit(rank() <= 2)

SELECT s.deep.c FROM n
SELECT d.c FROM (SELECT s.deep AS d, items FROM n)
----
Relation n [s]

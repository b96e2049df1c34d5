-- Constants fold, casts come off the column, and the scan takes the conditions.
SELECT id FROM t WHERE v > 2 * 9 AND CAST(k AS BIGINT) = 1L AND day < '2024-02-01' AND 1 = 1
----
Relation t [id] parquet, filters: [isnotnull(v), isnotnull(k), isnotnull(day), (v > 18), (k = 1), (day < 2024-02-01)]

-- What the scan cannot apply stays above it, and so does the column that it needs.
SELECT id FROM t WHERE length(g) > 1
----
Project [id]
+- Filter (length(g) > 1)
   +- Relation t [id, g] parquet, filters: [isnotnull(g)]

-- A contradiction empties the join, and the union loses that branch.
SELECT t.id FROM t JOIN u ON t.k = u.k WHERE v > 18 AND v < 10 UNION ALL SELECT id FROM u
----
Project [id AS id]
+- Relation u [id] parquet

SELECT count(*) FROM t JOIN u ON t.k = u.k WHERE t.k = 1 AND u.k = 2
----
Aggregate [], [count(1) AS count(1)]
+- EmptyRelation []

SELECT t.id, u.x FROM t LEFT JOIN (SELECT * FROM u LIMIT 0) u ON t.k = u.k
----
Project [id, null AS x]
+- Relation t [id] parquet

SELECT b FROM (SELECT id AS a, v AS b FROM t UNION ALL SELECT x, id FROM u) WHERE a = 3
----
Union [b]
:- Project [v AS b]
:  +- Relation t [v] parquet, filters: [isnotnull(id), (id = 3)]
+- Relation u [id] parquet, filters: [isnotnull(x), (x = 3)]

-- Only the condition on the key passes the aggregate.
SELECT * FROM (SELECT g, sum(v) AS total FROM t GROUP BY g) WHERE g = 'a' AND total > 5
----
Project [g, sum(v) AS total]
+- Filter (sum(v) > 5)
   +- Aggregate [g AS g], [sum(v) AS sum(v)]
      +- Relation t [g, v] parquet, filters: [isnotnull(g), (g = a)]

SELECT * FROM (SELECT g, k FROM t GROUP BY g, ROLLUP (k)) WHERE g = 'a' AND k = 1
----
Project [g, k]
+- Filter (isnotnull(k) AND (k = 1))
   +- Aggregate [g AS g, k AS k], [], grouping_set IN [0, 2]
      +- Relation t [k, g] parquet, filters: [isnotnull(g), (g = a)]

SELECT * FROM (SELECT id, g, rank() OVER (PARTITION BY g ORDER BY v) AS r FROM t) WHERE g = 'a' AND id > 1 AND r < 3
----
Project [id, g, rank() AS r]
+- Filter (isnotnull(id) AND (id > 1) AND (rank() < 3))
   +- Window [rank() AS rank()], [g], [v ASC NULLS FIRST], WindowGroupLimit(rank() <= 2)
      +- Relation t [id, g, v] parquet, filters: [isnotnull(g), (g = a)]

SELECT * FROM (SELECT id FROM t LIMIT 5) WHERE id > 1
----
Filter (isnotnull(id) AND (id > 1))
+- Limit 5
   +- Relation t [id] parquet

-- A condition on one key holds for the other.
SELECT v, x FROM t, u WHERE t.k = u.k AND u.k > 1
----
Project [v, x]
+- Join Inner, (cast(k as bigint) = k)
   :- Relation t [k, v] parquet, filters: [isnotnull(k), (k > 1)]
   +- Relation u [k, x] parquet, filters: [isnotnull(k), (k > 1)]

SELECT v, x FROM t LEFT JOIN u ON t.id = u.id WHERE x > 1
----
Project [v, x]
+- Join Inner, (id = id)
   :- Relation t [id, v] parquet, filters: [isnotnull(id)]
   +- Relation u [id, x] parquet, filters: [isnotnull(x), (x > 1), isnotnull(id)]

-- The preserved side keeps its ON condition, and gives the other its WHERE.
SELECT v, x FROM t LEFT JOIN u ON t.id = u.id AND v > 1 AND x > 2 WHERE t.id < 5
----
Project [v, x]
+- Join LeftOuter, ((id = id) AND (v > 1))
   :- Relation t [id, v] parquet, filters: [isnotnull(id), (id < 5)]
   +- Relation u [id, x] parquet, filters: [isnotnull(x), (x > 2), isnotnull(id), (id < 5)]

SELECT v, x FROM t JOIN u ON t.id <=> u.id
----
Project [v, x]
+- Join Inner, (id <=> id)
   :- Relation t [id, v] parquet
   +- Relation u [id, x] parquet

SELECT v FROM t LEFT JOIN u ON t.id = u.id WHERE u.id IS NULL
----
Project [v]
+- Join LeftAnti, (id = id)
   :- Relation t [id, v] parquet
   +- Relation u [id] parquet, filters: [isnotnull(id)]

SELECT v FROM t LEFT JOIN (SELECT id, max(x) FROM u GROUP BY id) u ON t.id = u.id
----
Relation t [v] parquet

SELECT v FROM t, u WHERE (t.id = u.id AND v = 1 AND x = 2) OR (t.id = u.id AND v = 3 AND x = 4)
----
Project [v]
+- Join Inner, ((id = id) AND (((v = 1) AND (x = 2)) OR ((v = 3) AND (x = 4))))
   :- Relation t [id, v] parquet, filters: [isnotnull(v), v IN (1,3), isnotnull(id)]
   +- Relation u [id, x] parquet, filters: [isnotnull(x), x IN (2,4), isnotnull(id)]

-- The product may overflow, so the copy below the join lets such rows through.
SELECT x FROM t JOIN u ON t.id = u.id WHERE v * t.k > 100
----
Project [x]
+- Join Inner, ((id = id) AND ((v * k) > 100))
   :- Filter true_on_error(((v * k) > 100))
   :  +- Relation t [id, k, v] parquet, filters: [isnotnull(id), isnotnull(v), isnotnull(k)]
   +- Relation u [id, x] parquet, filters: [isnotnull(id)]

SELECT v FROM t LEFT JOIN u ON t.id = u.id WHERE t.k IN (SELECT id FROM n)
----
Project [v]
+- Join LeftOuter, (id = id)
   :- Project [id, v]
   :  +- Join LeftSemi, (k = id)
   :     :- Relation t [id, k, v] parquet, filters: [isnotnull(k)]
   :     +- Relation n [id] parquet, filters: [isnotnull(id)]
   +- Relation u [id] parquet, filters: [isnotnull(id)]

SELECT v FROM t WHERE id NOT IN (SELECT x FROM u) AND id > 1
----
Project [v]
+- Join LeftAnti, null-aware, (id = x)
   :- Relation t [id, v] parquet, filters: [isnotnull(id), (id > 1)]
   +- Relation u [x] parquet

SELECT id FROM t WHERE v < (SELECT max(x) FROM u WHERE u.id = t.k)
----
Project [id]
+- Join Inner, ((id = k) AND (v < max(x)))
   :- Relation t [id, k, v] parquet, filters: [isnotnull(k), isnotnull(v)]
   +- Aggregate [id AS id], [max(x) AS max(x)]
      +- Relation u [id, x] parquet, filters: [isnotnull(id)]

SELECT id FROM t WHERE EXISTS (SELECT * FROM u)
----
Join LeftSemi
:- Relation t [id] parquet
+- Limit 1
   +- Relation u [] parquet

WITH options AS (SELECT 'a' AS wanted)
SELECT id FROM options, t WHERE g = wanted AND day > (SELECT max(day) - 1 FROM t)
----
Relation t [id] parquet, filters: [isnotnull(g), (g = a), isnotnull(day), (day > 2024-02-29)]

SELECT v FROM t LEFT JOIN (SELECT * FROM u QUALIFY row_number() OVER (PARTITION BY k ORDER BY x) = 1) USING (k)
----
Relation t [v] parquet

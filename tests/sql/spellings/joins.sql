SELECT v, x FROM t JOIN u ON t.id = u.id WHERE t.id > 2
SELECT v, x FROM t, u WHERE t.id = u.id AND u.id > 2
SELECT v, x FROM t LEFT JOIN u USING (id) WHERE u.id > 2
SELECT v, x FROM t CROSS JOIN (SELECT * FROM u WHERE id > 2 ORDER BY x) u WHERE NOT t.id <> u.id
----
Join Inner, (id = id)

SELECT v, x FROM t JOIN u ON t.k <=> u.k
SELECT v, x FROM t JOIN u ON t.k IS NOT DISTINCT FROM u.k
SELECT v, x FROM t JOIN u ON t.k = u.k OR (u.k IS NULL AND t.k IS NULL)
----
<=>

SELECT v FROM t SEMI JOIN u ON t.id = u.x
SELECT v FROM t WHERE id IN (SELECT x FROM u)
SELECT v FROM t WHERE id = ANY (SELECT x FROM u)
SELECT v FROM t WHERE EXISTS (SELECT * FROM u WHERE t.id = x)
SELECT v FROM t WHERE EXISTS (SELECT * FROM u WHERE t.id = x) IS TRUE
----
Join LeftSemi

SELECT v FROM t ANTI JOIN u ON t.id = u.x
SELECT v FROM t WHERE NOT EXISTS (SELECT 1 FROM u WHERE t.id = x)
SELECT v FROM t LEFT JOIN u ON t.id = u.x WHERE x IS NULL
SELECT v FROM u RIGHT JOIN t ON t.id = u.x WHERE x IS NULL
----
Join LeftAnti

SELECT v FROM t
SELECT v FROM t LEFT JOIN (SELECT k, max(x) FROM u GROUP BY k) u USING (k)
----
Relation t [v]

-- A bound crosses one join, passes the aggregate, and crosses another.
SELECT c FROM (SELECT t.id, count(*) c FROM t JOIN u ON t.id = u.id WHERE u.id = 2 GROUP BY 1) a JOIN n USING (id)
SELECT c FROM (SELECT t.id, count(*) c FROM t JOIN u ON t.id = u.id GROUP BY 1) a JOIN n USING (id) WHERE n.id = 2
----
Relation u [id] parquet, filters: [(id = 2)

-- The join is expected to be huge, though one side turns out to be empty.
SELECT median(r.id) FROM range(1000000000000000) r JOIN (SELECT id FROM t WHERE id % 2 = 3) t ON r.id > t.id
----
Window

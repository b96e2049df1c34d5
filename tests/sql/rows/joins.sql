SELECT t.id, u.id FROM t JOIN u ON t.k = u.k AND t.v < u.x
----
1 | 1
3 | 2

SELECT t.id, u.id FROM t LEFT JOIN u ON t.k = u.k AND t.v > 10 AND u.x > 20
----
1 | NULL
2 | NULL
3 | 2
4 | NULL
5 | 6
6 | NULL
7 | NULL
8 | NULL

SELECT t.id, u.id FROM t RIGHT OUTER JOIN u ON t.k = u.k AND t.v > 10 AND u.x > 20
----
3 | 2
5 | 6
NULL | 1
NULL | 3
NULL | 4
NULL | 5

SELECT t.id, u.id FROM t FULL JOIN u ON t.k = u.k AND t.v > 10 AND u.x > 20
----
1 | NULL
2 | NULL
3 | 2
4 | NULL
5 | 6
6 | NULL
7 | NULL
8 | NULL
NULL | 1
NULL | 3
NULL | 4
NULL | 5

SELECT t.id, u.id FROM t FULL JOIN u ON t.k = u.k WHERE u.x < 20
----
1 | 1
2 | 1
NULL | 4

SELECT t.id, u.id FROM t FULL JOIN u ON false WHERE t.id = 1 OR u.id = 1
----
1 | NULL
NULL | 1

SELECT t.id, u.id FROM t LEFT JOIN u ON t.k = u.k WHERE u.k IS NULL
----
6 | NULL
7 | NULL
8 | NULL

SELECT t.id, u.id FROM t LEFT JOIN u ON t.k = u.k WHERE u.x IS NULL
----
3 | 3
4 | 3
6 | NULL
7 | NULL
8 | NULL

SELECT t.id, u.id FROM t LEFT JOIN u ON t.k IS NOT DISTINCT FROM u.k WHERE u.k IS NULL
----
6 | 5
7 | 5
8 | NULL

SELECT t.id, u.id FROM t LEFT JOIN u ON t.k = u.k AND 1 = 0 WHERE t.id < 3
----
1 | NULL
2 | NULL

SELECT t.id, u.id FROM t LEFT JOIN u ON t.k = u.k WHERE t.k > 1
----
3 | 2
3 | 3
4 | 2
4 | 3
5 | 6
8 | NULL

SELECT t.id FROM t SEMI JOIN u ON t.k = u.k AND t.v > 10
----
2
3
5

SELECT t.id FROM t ANTI JOIN u ON t.k = u.k AND t.v > 10
----
1
4
6
7
8

SELECT count(*) FROM t CROSS JOIN u, t AS w
----
384

SELECT * FROM t JOIN u USING (k, id)
---- worked out
1 | 1 | a | 10 | 1.5 | 2024-01-01 | 15 | 7
2 | 3 | a | 20 | NULL | 2024-01-04 | NULL | 3

SELECT k, t.k, u.k FROM t FULL JOIN u USING (k)
----
1 | 1 | 1
1 | 1 | 1
2 | 2 | 2
2 | 2 | 2
2 | 2 | 2
2 | 2 | 2
3 | 3 | 3
4 | NULL | 4
9 | 9 | NULL
NULL | NULL | NULL
NULL | NULL | NULL
NULL | NULL | NULL

SELECT k, count(*) FROM t RIGHT JOIN u USING (k) JOIN u AS w USING (k) GROUP BY k
----
1 | 2
2 | 8
3 | 1
4 | 1

SELECT id, v, x FROM t NATURAL JOIN u
----
1 | 10 | 15
3 | 20 | NULL

SELECT a.id, b.id, c.id FROM t a, t b, u c WHERE a.id = c.id AND c.k = b.id AND b.v > 10
----
2 | 2 | 2
3 | 2 | 3
6 | 3 | 6

SELECT a.id, b.id, c.id FROM t a LEFT JOIN (u b JOIN u c ON b.id = c.k) ON a.id = b.id
----
1 | 1 | 1
2 | 2 | 2
2 | 2 | 3
3 | 3 | 6
4 | 4 | 4
5 | NULL | NULL
6 | NULL | NULL
7 | NULL | NULL
8 | NULL | NULL

SELECT a.id, c.id FROM t a LEFT JOIN u b ON a.k = b.k JOIN u c ON b.x < c.x AND c.id = 2
----
1 | 2
2 | 2

SELECT t.id, u.id FROM t, u WHERE (t.k = u.k AND t.g = 'a' AND u.x = 15) OR (t.k = u.k AND t.g = 'b' AND u.x = 50)
----
1 | 1
2 | 1
5 | 6

SELECT a.id, b.id, c.id FROM t a JOIN u b ON a.k = b.k JOIN t c ON c.k = b.k WHERE c.k IN (2, 3) AND a.k <> 3
----
3 | 2 | 3
3 | 2 | 4
3 | 3 | 3
3 | 3 | 4
4 | 2 | 3
4 | 2 | 4
4 | 3 | 3
4 | 3 | 4

-- The join drops the rows on which the cast would fail.
SELECT t.id, u.id FROM t JOIN u ON t.k = u.k WHERE CAST(u.s AS INT) > 5
---- worked out
1 | 1
2 | 1
3 | 2
4 | 2

SELECT t.id FROM t LEFT JOIN (SELECT k, max(x) AS m FROM u GROUP BY k) a ON t.k = a.k
----
1
2
3
4
5
6
7
8

-- Not unique on k alone, so the join repeats rows.
SELECT t.id FROM t LEFT JOIN (SELECT k, s FROM u GROUP BY k, s) a ON t.k = a.k
----
1
2
3
3
4
4
5
6
7
8

SELECT t.id, a.one FROM t LEFT JOIN (SELECT k, 1 AS one FROM u) a ON t.k = a.k WHERE a.one IS NULL
----
6 | NULL
7 | NULL
8 | NULL

SELECT t.id, u.id FROM t LEFT JOIN u ON t.k = u.k ORDER BY t.id DESC LIMIT 4
---- in order
8 | NULL
7 | NULL
6 | NULL
5 | 6

SELECT t.id, u.id FROM t JOIN u ON t.k = u.k AND t.v >= (SELECT min(x) FROM u w WHERE w.k = u.k)
----
2 | 1
5 | 6

SELECT t.id, u.id FROM t LEFT JOIN u ON t.k = u.k AND u.x IN (SELECT v FROM t)
----
1 | NULL
2 | NULL
3 | NULL
4 | NULL
5 | 6
6 | NULL
7 | NULL
8 | NULL

SELECT t.id FROM t LEFT SEMI JOIN u ON t.k <=> u.k LEFT ANTI JOIN u USING (id)
---- worked out
7

SELECT t.id, n FROM (SELECT 20 AS n) a JOIN t ON v > n LEFT JOIN (SELECT 1) b ON true
----
5 | 20
6 | 20

SELECT n, t.id FROM (SELECT 99 AS n) a LEFT JOIN t ON v > n
----
99 | NULL

-- Ties in rank() leave the key repeated.
SELECT u.id FROM u LEFT JOIN (SELECT v FROM t QUALIFY rank() OVER (PARTITION BY v ORDER BY g) = 1) a ON a.v = u.x + 5
----
1
1
2
3
4
5
6

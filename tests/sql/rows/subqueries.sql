SELECT id FROM t WHERE v > (SELECT avg(v) FROM t)
----
5
6

SELECT id, (SELECT x FROM u WHERE id = 99), (SELECT 1), (SELECT t.id + 1) FROM t WHERE id < 3
----
1 | NULL | 1 | 2
2 | NULL | 1 | 3

SELECT id, (SELECT x FROM u WHERE u.id = t.id) FROM t
----
1 | 15
2 | 25
3 | NULL
4 | 0
5 | 60
6 | 50
7 | NULL
8 | NULL

-- A row without a group has a count of 0, and not NULL.
SELECT id, (SELECT count(*) + 1 FROM u WHERE u.k = t.k), (SELECT coalesce(max(x), t.id) FROM u WHERE u.k = t.k) FROM t
----
1 | 2 | 15
2 | 2 | 15
3 | 3 | 25
4 | 3 | 25
5 | 2 | 50
6 | 1 | 6
7 | 1 | 7
8 | 1 | 8

SELECT id, (SELECT count(*) FROM u WHERE u.k = t.k HAVING count(*) < 2) FROM t
----
1 | 1
2 | 1
3 | NULL
4 | NULL
5 | 1
6 | 0
7 | 0
8 | 0

SELECT id, (SELECT count(*) FROM u WHERE u.k = t.k AND u.x > t.v) FROM t
----
1 | 1
2 | 0
3 | 1
4 | 0
5 | 0
6 | 0
7 | 0
8 | 0

SELECT id, (SELECT sum(x + t.v) FROM u WHERE u.k <= t.k OR t.k IS NULL) FROM t
----
1 | 25
2 | 35
3 | 80
4 | NULL
5 | 240
6 | 450
7 | 175
8 | 90

SELECT id, (SELECT count(*) FROM u WHERE u.k = t.k AND t.v > 10 AND u.id > 1) FROM t
----
1 | 0
2 | 0
3 | 2
4 | 0
5 | 1
6 | 0
7 | 0
8 | 0

SELECT id, (SELECT s FROM u WHERE u.k = t.k ORDER BY x DESC LIMIT 1) FROM t
----
1 | 7
2 | 7
3 | 12
4 | 12
5 | NULL
6 | NULL
7 | NULL
8 | NULL

SELECT id, (SELECT u.id FROM u WHERE u.id > t.id ORDER BY u.id LIMIT 1 OFFSET 1) FROM t
----
1 | 3
2 | 4
3 | 5
4 | 6
5 | NULL
6 | NULL
7 | NULL
8 | NULL

SELECT id, (SELECT max(c) FROM (SELECT count(*) AS c FROM u WHERE u.k = t.k GROUP BY s)) FROM t
----
1 | 1
2 | 1
3 | 1
4 | 1
5 | 1
6 | NULL
7 | NULL
8 | NULL

SELECT id, (SELECT sum(n) FROM (SELECT x AS n FROM u WHERE u.k = t.k UNION ALL SELECT t.id)) FROM t
----
1 | 16
2 | 17
3 | 28
4 | 29
5 | 55
6 | 6
7 | 7
8 | 8

SELECT id, (SELECT max(r) FROM (SELECT row_number() OVER (ORDER BY x) AS r FROM u WHERE u.k = t.k)) FROM t
----
1 | 1
2 | 1
3 | 2
4 | 2
5 | 1
6 | NULL
7 | NULL
8 | NULL

SELECT id, (SELECT count(w.id) FROM u LEFT JOIN u w ON w.id = u.id AND w.k = t.k) FROM t
---- worked out
1 | 1
2 | 1
3 | 2
4 | 2
5 | 1
6 | 0
7 | 0
8 | 0

SELECT id FROM t WHERE EXISTS (SELECT * FROM u WHERE u.k = t.k AND u.x <> t.v)
----
1
2
3

SELECT id FROM t WHERE NOT EXISTS (SELECT 1 FROM u WHERE u.k = t.k LIMIT 1) AND EXISTS (SELECT 1 FROM u)
----
6
7
8

-- An aggregate without keys always has a row.
SELECT id FROM t WHERE EXISTS (SELECT max(x) FROM u WHERE u.k = t.k)
----
1
2
3
4
5
6
7
8

SELECT id FROM t WHERE v = 0 OR EXISTS (SELECT 1 FROM u WHERE u.k = t.k AND x > 20)
----
3
4
5
8

SELECT id FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.k = t.k AND EXISTS (SELECT 1 FROM t w WHERE w.k = u.k AND w.id > t.id))
----
1
3

SELECT id FROM t WHERE k IN (SELECT k FROM u WHERE x > 20)
----
3
4
5

SELECT id FROM t WHERE k NOT IN (SELECT k FROM u)
----

SELECT id FROM t WHERE k NOT IN (SELECT k FROM u WHERE k > 1)
----
1
2
8

SELECT id FROM t WHERE k NOT IN (SELECT k FROM u WHERE k > 99)
----
1
2
3
4
5
6
7
8

SELECT id FROM t WHERE k > 1 AND k NOT IN (SELECT k FROM u WHERE id IN (1, 5))
----

SELECT id FROM t WHERE v NOT IN (SELECT x FROM u WHERE u.k = t.k)
----
1
2
6
7
8

SELECT id, k IN (SELECT k FROM u), k NOT IN (SELECT k FROM u WHERE k > 1), 4 IN (SELECT k FROM u) FROM t
----
1 | true | true | true
2 | true | true | true
3 | true | false | true
4 | true | false | true
5 | true | false | true
6 | NULL | NULL | true
7 | NULL | NULL | true
8 | NULL | true | true

SELECT id, v IN (SELECT x FROM u WHERE u.k = t.k) FROM t
----
1 | false
2 | false
3 | NULL
4 | NULL
5 | true
6 | false
7 | false
8 | false

SELECT id FROM t WHERE (k, v) IN (SELECT k, x FROM u)
----
5

SELECT id FROM t WHERE 0 IN (SELECT count(*) FROM u WHERE u.k = t.k)
----
6
7
8

SELECT id FROM (SELECT id, k IN (SELECT k FROM u WHERE k > 1) AS found FROM t) WHERE NOT found
----
1
2
8

SELECT id FROM (SELECT id, k IN (SELECT k FROM u) AS found FROM t) WHERE found
----
1
2
3
4
5

SELECT t.id, u.id FROM t LEFT JOIN u ON t.k = u.k WHERE t.v IN (SELECT v FROM t WHERE id > 1) AND u.id NOT IN (SELECT 2)
----
2 | 1
3 | 3
5 | 6

SELECT id FROM t WHERE (SELECT max(x) FROM u WHERE u.k = t.k) IN (SELECT v FROM t)
----
5

SELECT k, sum(v), (SELECT count(*) FROM u WHERE u.k = t.k) FROM t GROUP BY k
HAVING sum(v) > (SELECT min(x) FROM u WHERE u.k = t.k)
----
1 | 30 | 1

SELECT sum((SELECT count(*) FROM u WHERE u.k = t.k)), max(v) IN (SELECT x FROM u) FROM t
----
7 | true

SELECT (SELECT max(x) FROM u WHERE u.k = t.k) AS m, count(*) FROM t GROUP BY 1
----
15 | 2
25 | 2
50 | 1
NULL | 3

SELECT id FROM t ORDER BY (SELECT sum(x) FROM u WHERE u.k = t.k) DESC, id
---- in order
5
3
4
1
2
6
7
8

-- A row stays only if it differs from each row of u in a column where neither is NULL.
SELECT id FROM t WHERE (k, v) NOT IN (SELECT k, x FROM u WHERE id <> 3)
---- worked out
1
2
3
7
8

SELECT id FROM t WHERE v > ALL (SELECT x FROM u WHERE x < 50)
----
5
6

-- A NULL among the rows leaves ALL unknown, and no rows make it true.
SELECT id, v >= ALL (SELECT x FROM u WHERE u.k = t.k), v < SOME (SELECT x FROM u) FROM t WHERE id < 7
----
1 | false | true
2 | true | true
3 | false | true
4 | NULL | NULL
5 | true | true
6 | true | NULL

-- The order of an aggregate's rows outlasts decorrelation.
SELECT id, (SELECT string_agg(id, '-' ORDER BY v DESC, id) FROM t WHERE t.k <= u.k),
       (SELECT first(id) FROM (SELECT id FROM t WHERE t.k = u.k ORDER BY id DESC))
FROM u WHERE id < 3
----
1 | 2-1 | 2
2 | 2-3-1-4 | 4

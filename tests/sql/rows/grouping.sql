SELECT count(*), count(v), count(DISTINCT v), sum(price), min(g), max(day), avg(v) FROM t
----
8 | 7 | 6 | 28.59 | a | 2024-03-01 | 23.57142857

SELECT count(*), sum(v) FROM t WHERE id > 5 AND id < 2
----
0 | NULL

SELECT count(*), count(k), min(k), max(price), min(day) FROM t
----
8 | 6 | 1 | 9.99 | 2023-12-31

SELECT g, count(*) FROM t WHERE false GROUP BY g
----

SELECT k + 1, (k + 1) * 2, sum(v) / count(*) FROM t GROUP BY k + 1
----
10 | 20 | 0
2 | 4 | 15
3 | 6 | 10
4 | 8 | 50
NULL | NULL | 32.5

SELECT upper(g) AS name, 1, sum(v) FROM t GROUP BY name, 2
----
A | 1 | 50
B | 1 | 110
NULL | 1 | 5

SELECT g, k, max(v) FROM t GROUP BY ALL
----
NULL | 9 | 0
NULL | NULL | 5
a | 1 | 20
a | 2 | 20
b | 2 | NULL
b | 3 | 50
b | NULL | 60

SELECT g, sum(v) AS total FROM t GROUP BY 1 HAVING total > 10 AND g <> 'a' AND count(*) > 1
----
b | 110

-- In HAVING and ORDER BY a bare name is the alias, but under an aggregate it is the column.
SELECT g, sum(v) AS v FROM t GROUP BY g HAVING v > 10 ORDER BY min(v) DESC, v
---- in order, worked out
b | 110
a | 50

SELECT 1 FROM t HAVING count(*) > 1
----
1

SELECT g FROM t GROUP BY g ORDER BY sum(price) DESC
---- in order
b
NULL
a

SELECT sum(v) FILTER (WHERE g = 'a'), count(*) FILTER (WHERE k IS NULL) FROM t
----
50 | 2

SELECT g, k, sum(v), grouping(g), grouping(k), grouping_id(k, g) FROM t GROUP BY ROLLUP (g, k)
----
NULL | 9 | 0 | 0 | 0 | 0
NULL | NULL | 165 | 1 | 1 | 3
NULL | NULL | 5 | 0 | 0 | 0
NULL | NULL | 5 | 0 | 1 | 2
a | 1 | 30 | 0 | 0 | 0
a | 2 | 20 | 0 | 0 | 0
a | NULL | 50 | 0 | 1 | 2
b | 2 | NULL | 0 | 0 | 0
b | 3 | 50 | 0 | 0 | 0
b | NULL | 110 | 0 | 1 | 2
b | NULL | 60 | 0 | 0 | 0

SELECT g, v > 10, count(*) FROM t GROUP BY CUBE (g, v > 10)
----
NULL | NULL | 1
NULL | NULL | 2
NULL | NULL | 8
NULL | false | 2
NULL | false | 3
NULL | true | 4
a | NULL | 3
a | false | 1
a | true | 2
b | NULL | 1
b | NULL | 3
b | true | 2

SELECT g, k, count(k) FROM t GROUP BY g, GROUPING SETS ((k), (), (k, g))
----
NULL | 9 | 1
NULL | 9 | 1
NULL | NULL | 0
NULL | NULL | 0
NULL | NULL | 1
a | 1 | 2
a | 1 | 2
a | 2 | 1
a | 2 | 1
a | NULL | 3
b | 2 | 1
b | 2 | 1
b | 3 | 1
b | 3 | 1
b | NULL | 0
b | NULL | 0
b | NULL | 2

-- The filter may not pass a key that some set leaves out.
SELECT * FROM (SELECT g, k, count(*) FROM t GROUP BY g, ROLLUP (k)) WHERE k IS NULL AND g = 'b'
----
b | NULL | 1
b | NULL | 3

SELECT count(*) FROM (SELECT g FROM t GROUP BY ROLLUP (g))
----
4

SELECT count(*) FROM (SELECT max(v) FROM t WHERE false)
----
1

SELECT DISTINCT g, count(*) > 0 FROM t GROUP BY g, k
----
NULL | true
a | true
b | true

SELECT g, grouping_id(), count(*) FROM t WHERE g IS NOT NULL GROUP BY g WITH ROLLUP
---- worked out
a | 0 | 3
b | 0 | 3
NULL | 1 | 6

SELECT count(DISTINCT k, g), count(k, v) FROM t
---- worked out
4 | 5

-- The keys' order, and so grouping_id, follows GROUP BY and not the sets.
SELECT g, k, grouping_id() FROM t WHERE id = 1 GROUP BY g, k GROUPING SETS ((k), (g))
---- worked out
NULL | 1 | 2
a | NULL | 1

SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY v), percentile_cont(0.25) WITHIN GROUP (ORDER BY v DESC) FROM t
----
7.5 | 35

SELECT percentile_approx(x, 0.5), approx_percentile(x, 0, 100), percentile_approx(x, 0.76) FROM u WHERE x > 0
---- worked out
25 | 15 | 60

SELECT g, string_agg(id, '-' ORDER BY v DESC, id) FROM t GROUP BY ROLLUP (g)
----
a | 2-3-1
b | 6-5-4
NULL | 7-8
NULL | 6-5-2-3-1-7-8-4

SELECT listagg(s, ',') WITHIN GROUP (ORDER BY id DESC) FROM u
---- worked out
50%,four,3,12,7

SELECT id, row_number() OVER (PARTITION BY g ORDER BY id DESC), rank() OVER (ORDER BY v), dense_rank() OVER (ORDER BY v) FROM t
----
1 | 3 | 4 | 4
2 | 2 | 5 | 5
3 | 1 | 5 | 5
4 | 3 | 1 | 1
5 | 2 | 7 | 6
6 | 1 | 8 | 7
7 | 2 | 3 | 3
8 | 1 | 2 | 2

SELECT id, lag(v) OVER w, lead(v, 2, -1) OVER w, sum(v) OVER (w ROWS UNBOUNDED PRECEDING) FROM t WINDOW w AS (ORDER BY id)
----
1 | NULL | 20 | 10
2 | 10 | NULL | 30
3 | 20 | 50 | 50
4 | 20 | 60 | 50
5 | NULL | 5 | 100
6 | 50 | 0 | 160
7 | 60 | -1 | 165
8 | 5 | -1 | 165

-- With an order, the frame ends at the row's last peer; without one, it is the whole partition.
SELECT id, sum(v) OVER (ORDER BY v), count(*) OVER (PARTITION BY g), max(v) OVER () FROM t
----
1 | 15 | 3 | 60
2 | 55 | 3 | 60
3 | 55 | 3 | 60
4 | NULL | 3 | 60
5 | 105 | 3 | 60
6 | 165 | 3 | 60
7 | 5 | 2 | 60
8 | 0 | 2 | 60

SELECT id, sum(v) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING),
       count(*) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) FROM t
----
1 | 50 | 7
2 | 50 | 6
3 | 90 | 5
4 | 130 | 4
5 | 115 | 3
6 | 115 | 2
7 | 65 | 1
8 | 5 | 0

SELECT id, count(*) OVER (ORDER BY v RANGE BETWEEN 10 PRECEDING AND CURRENT ROW),
       count(*) OVER (ORDER BY v DESC RANGE BETWEEN 10 PRECEDING AND 5 FOLLOWING) FROM t
----
1 | 3 | 4
2 | 3 | 2
3 | 3 | 2
4 | 1 | 1
5 | 1 | 2
6 | 2 | 1
7 | 2 | 3
8 | 1 | 3

SELECT id, count(*) OVER (ORDER BY day RANGE INTERVAL 2 DAYS PRECEDING) FROM t
----
1 | 2
2 | 4
3 | 3
4 | 1
5 | 2
6 | 1
7 | 1
8 | 4

SELECT g, sum(v), rank() OVER (ORDER BY sum(v) DESC), sum(sum(v)) OVER () FROM t GROUP BY g
----
NULL | 5 | 3 | 165
a | 50 | 2 | 165
b | 110 | 1 | 165

SELECT id FROM t ORDER BY row_number() OVER (PARTITION BY g ORDER BY id), id
---- in order
1
4
7
2
5
8
3
6

SELECT id, r FROM (SELECT id, rank() OVER (PARTITION BY g ORDER BY v DESC) AS r FROM t) WHERE r <= 1
----
2 | 1
3 | 1
6 | 1
7 | 1

SELECT id, r FROM (SELECT id, g, dense_rank() OVER (PARTITION BY g ORDER BY v) AS r FROM t) WHERE 2 = r AND g = 'a'
----
2 | 2
3 | 2

-- The lead needs the rows that the rank's filter drops.
SELECT * FROM (SELECT id, row_number() OVER w AS r, lead(id) OVER w FROM t WINDOW w AS (ORDER BY id)) WHERE r < 3
----
1 | 1 | 2
2 | 2 | 3

SELECT id FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY id) = 2
----
2
4
7

SELECT id, sum((SELECT max(x) FROM u WHERE u.k = t.k)) OVER (ORDER BY id) FROM t
----
1 | 15
2 | 30
3 | 55
4 | 80
5 | 130
6 | 130
7 | 130
8 | 130

SELECT id, count(DISTINCT v) OVER (PARTITION BY g), sum(DISTINCT v) FILTER (WHERE id <> 2) OVER (ORDER BY k),
       count(DISTINCT k) OVER (PARTITION BY g, v)
FROM t WHERE id < 6
----
1 | 2 | 10 | 1
2 | 2 | 10 | 2
3 | 2 | 30 | 2
4 | 1 | 30 | 1
5 | 1 | 80 | 1

SELECT id, lag(v IGNORE NULLS) OVER (ORDER BY id), lead(v IGNORE NULLS) OVER (ORDER BY id) FROM t WHERE id BETWEEN 3 AND 5
----
3 | NULL | 50
4 | 20 | 50
5 | 20 | NULL

SELECT id, i.name, i.qty FROM n LATERAL VIEW explode(items) x AS i WHERE id < 3 AND i.qty < 7
---- worked out
1 | x1 | 1
2 | x2 | 2

-- A NULL or empty list gives no row, unless the view is OUTER.
SELECT id, pos, col FROM u LATERAL VIEW posexplode(slice(sequence(1, k), 4, 9)) x
---- worked out
4 | 0 | 4

SELECT id, x.at, n FROM u LATERAL VIEW OUTER posexplode(slice(sequence(1, k), 3, 9)) x AS at, n WHERE id > 2
---- worked out
3 | NULL | NULL
4 | 0 | 3
4 | 1 | 4
5 | NULL | NULL
6 | 0 | 3

SELECT name, sum(qty) FROM (SELECT inline(items) FROM n) GROUP BY name
---- worked out
x1 | 1
x2 | 2
x3 | 3
y | 21

SELECT g, explode(collect_set(k)) AS k FROM t GROUP BY g ORDER BY k DESC, g LIMIT 3
---- in order, worked out
NULL | 9
b | 3
a | 2

SELECT * FROM explode(sequence(DATE '2024-02-28', DATE '2024-03-01')) AS spine(day)
---- worked out
2024-02-28
2024-02-29
2024-03-01

-- Lists longer than a batch, and a view of a view.
SELECT count(*), sum(a), sum(b) FROM range(3)
LATERAL VIEW explode(sequence(1, 5000)) x AS a LATERAL VIEW explode(array(a, id)) y AS b
---- worked out
30000 | 75015000 | 37522500

-- A row without elements never meets the cast.
SELECT id, e FROM u LATERAL VIEW explode(IF(id < 3, array(1), NULL)) x AS e WHERE CAST(s AS INT) > 7
---- worked out
2 | 1

SELECT id FROM t WHERE EXISTS (SELECT 1 FROM n LATERAL VIEW explode(array(n.id, t.v)) x AS e WHERE e = 60)
---- worked out
6

-- A generator repeats rows, so they are distinct no longer.
SELECT DISTINCT id FROM range(2) LATERAL VIEW explode(array(1, 2)) x
---- worked out
0
1

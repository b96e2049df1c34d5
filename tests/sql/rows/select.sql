SELECT 1 + 2 * 3, (1 + 2) * 3, -2147483648, - -1, 7 % 4, 7 / 2, 1 < 2 AND NOT 2 < 1 OR NULL
----
7 | 9 | -2147483648 | 1 | 3 | 3.5 | true

SELECT * FROM t WHERE v BETWEEN 10 AND 20 AND g = 'a' AND id NOT IN (2, 99)
----
1 | 1 | a | 10 | 1.5 | 2024-01-01
3 | 2 | a | 20 | NULL | 2024-01-04

SELECT id FROM t WHERE NOT v > 10 OR k IS NULL
----
1
6
7
8

SELECT id, v > 10 IS TRUE, v > 10 IS NOT FALSE, v > 10 IS UNKNOWN, k IS DISTINCT FROM 1 FROM t
----
1 | false | false | false | false
2 | true | true | false | false
3 | true | true | false | true
4 | false | true | true | true
5 | true | true | false | true
6 | true | true | false | true
7 | false | false | false | true
8 | false | false | false | true

SELECT id, CASE k WHEN 1 THEN 'one' WHEN 2 THEN 'two' END, CASE WHEN v > 15 THEN v ELSE price END FROM t
----
1 | one | 1.5
2 | one | 20
3 | two | 20
4 | two | 4
5 | NULL | 50
6 | NULL | 60
7 | NULL | 3
8 | NULL | 7.75

SELECT id FROM u WHERE s LIKE '%!%' ESCAPE '!' OR s NOT ILIKE '%R' AND s NOT LIKE '1_'
----
1
3
5

SELECT TRY_CAST(s AS INT), CAST(x AS DECIMAL(5, 1)), x::double, coalesce(s, 'none') FROM u
----
12 | 25 | 25 | 12
3 | NULL | NULL | 3
7 | 15 | 15 | 7
NULL | 0 | 0 | four
NULL | 50 | 50 | none
NULL | 60 | 60 | 50%

SELECT id FROM t WHERE day >= DATE '2024-03-01' - INTERVAL 30 DAYS AND day < '2024-03-01'
----
4

SELECT extract(year FROM day), month(day), substring('abcdef' FROM 2 FOR 3), position('c' IN 'abc'),
       trim(BOTH 'x' FROM 'xxaxx'), trim(LEADING FROM '  a'), left('abc', 2) FROM t WHERE id = 4
----
2024 | 2 | bcd | 3 | a | a | ab

SELECT id FROM t WHERE (k, g) IN ((1, 'a'), (3, 'b')) OR (id, v) = (8, 0)
----
1
2
5
8

-- Names ignore letter case, and most keywords are names too.
SELECT T.ID, "V" AS end, k first, g AS order, day, price AS rows FROM t WHERE Day = DATE '2024-01-04'
---- worked out
3 | 20 | 2 | a | 2024-01-04 | NULL

-- An alias serves the items after it, but a column of the same name comes first.
SELECT v * 2 AS twice, twice + 1, id + 100 AS id, id FROM t WHERE k = 1
----
20 | 21 | 101 | 1
40 | 41 | 102 | 2

SELECT id, id, id AS again FROM t WHERE id < 3 ORDER BY id
---- in order
1 | 1 | 1
2 | 2 | 2

SELECT DISTINCT g, k IS NULL FROM t
----
NULL | false
NULL | true
a | false
b | false
b | true

SELECT DISTINCT k + 1 FROM t ORDER BY k + 1 DESC
---- in order
10
4
3
2
NULL

SELECT id FROM t ORDER BY v DESC, price NULLS LAST
---- in order
6
5
2
3
1
7
8
4

SELECT g, v AS id FROM t ORDER BY id, 1 LIMIT 4 OFFSET 1
---- in order
NULL | 0
NULL | 5
a | 10
a | 20

SELECT -id AS neg FROM t ORDER BY neg + 1 LIMIT 1 + 1
---- in order
-8
-7

SELECT g, v FROM t ORDER BY ALL DESC LIMIT ALL OFFSET 5
---- in order
a | 10
NULL | 5
NULL | 0

SELECT * FROM (SELECT id FROM t ORDER BY id LIMIT 5 OFFSET 1) a ORDER BY id LIMIT 9 OFFSET 3
---- in order
5
6

SELECT count(*) FROM (SELECT * FROM (SELECT * FROM t LIMIT 5 OFFSET 1) LIMIT 9 OFFSET 3)
----
2

SELECT * FROM (VALUES (1, 'a'), (2.5, NULL)) AS v(n, s)
----
1 | a
2.5 | NULL

WITH a AS (SELECT k, v FROM t WHERE v > 5), b(key, total) AS (SELECT k, sum(v) FROM a GROUP BY k)
SELECT a.v, b.total FROM a JOIN b ON a.k = b.key
----
10 | 30
20 | 20
20 | 30
50 | 50

-- A WITH name hides a table, but not within its own definition.
WITH t AS (SELECT id + 100 AS id FROM t) SELECT * FROM (WITH t AS (SELECT max(id) m FROM t) SELECT m FROM t)
----
108

SELECT /* a /* nested */ comment */ 'it''s', "id" -- and one to the end of the line
FROM t WHERE id = 1;
----
it's | 1

-- A guard protects the condition after it.
SELECT id FROM u WHERE s NOT IN ('four', '50%') AND CAST(s AS INT) > 5
----
1
2

SELECT * FROM (SELECT id, CAST(s AS INT) AS n FROM (SELECT * FROM u WHERE id < 4)) WHERE n > 5
----
1 | 7
2 | 12

SELECT * FROM VALUES (1, 'a'), (2, 'b') AS v(n, s) WHERE n <=> 2
---- worked out
2 | b

VALUES 3, 1, 2 ORDER BY col1
---- in order, worked out
1
2
3

SELECT sum(id), count(*) FROM range(5) UNION ALL SELECT sum(id), count(*) FROM range(10, 0, -3)
---- worked out
10 | 5
22 | 4

SELECT * EXCEPT (price, DAY), `id` FROM t WHERE id = 1
---- worked out
1 | 1 | a | 10 | 1

SELECT length('a\tb'), 'a\\b', '\u00e9\'', r'\d', '5%' LIKE '5\%', 'a1' RLIKE '\\d', hex(X'0aFF'), 7 div 2
---- worked out
3 | a\b | é' | \d | true | true | 0AFF | 3

SELECT DATE '2024-01-31' + INTERVAL 1 YEAR 1 MONTH, timestampdiff(DAY, DATE '2024-01-01', day)
FROM t WHERE id = 3
---- worked out
2025-02-28 | 3

SELECT id, s.a, n.s.deep.d, items[0].name, items.qty, size(items) FROM n WHERE s.deep.c > 101 OR s IS NULL
---- worked out
2 | 20 | 202 | x2 | [2, 7] | 2
3 | NULL | NULL | x3 | [3, 7] | 2

SELECT r.deep.* FROM (SELECT s AS r, id FROM n) a JOIN u USING (id) WHERE r.b = 'b1'
---- worked out
101 | 201

SELECT s.a, s FROM n WHERE element_at(items, 1).qty = 1
---- worked out
10 | [10, b1, [101, 201]]

CREATE TEMPORARY VIEW small(n) AS SELECT id FROM t WHERE id < 3 -- two rows
;
CREATE OR REPLACE VIEW pairs AS SELECT a.n + b.n AS total FROM small a, small b;
CREATE VIEW IF NOT EXISTS small AS SELECT 1;
DROP VIEW IF EXISTS nothing;
SELECT * FROM pairs
---- worked out
2
3
3
4

DESCRIBE SELECT price, k + 1, sum(v), day AS d FROM t GROUP BY ALL
---- in order, worked out
price | DECIMAL(9,2)
(k + 1) | INT
sum(v) | BIGINT
d | DATE

-- Every use of a WITH query or a view sees the same rows, even where they are arbitrary.
WITH r AS (SELECT id, rand() AS n FROM range(1000)) SELECT count(*) FROM r a JOIN r b USING (id, n)
---- worked out
1000

CREATE VIEW sampled AS SELECT id FROM range(1000) WHERE rand() < 0.5 AND id IN (SELECT id FROM range(999));
SELECT * FROM sampled EXCEPT SELECT * FROM sampled
---- worked out

SELECT count(*) FROM (SELECT rand() AS n FROM range(50)) WHERE (SELECT count(*) FROM u WHERE id > n) = 6
---- worked out
50

SELECT id, s LIKE ANY ('1%', 'f%'), s NOT LIKE ALL ('1%', '7') FROM u WHERE id IN (1, 2, 4, 6)
---- worked out
1 | false | false
2 | true | false
4 | true | true
6 | NULL | NULL

SELECT struct(id AS a, n.s.b).a, struct(id AS a, n.s.b).b, 1 AS any, 2 query, 3 lateral, 4 within FROM n WHERE id = 1
---- worked out
1 | b1 | 1 | 2 | 3 | 4

SELECT id FROM (TABLE t) MINUS SELECT id FROM u
---- worked out
7
8

-- The first branch reads a field that the union does not.
SELECT s.a, s.deep IS NULL FROM (SELECT s FROM n WHERE length(s.b) = 2 AND s.deep.d % 2 = 0 UNION ALL SELECT s FROM n)
----
20 | false
10 | false
20 | false
NULL | true

-- Rows compare as structs do, in which NULL equals NULL.
SELECT (k, g) = (NULL, 'b'), (k, g) <> (1, 'b'), (k, g) NOT IN ((1, 'b'), (2, 'b')) FROM t WHERE id = 6
---- worked out
true | true | true

-- A result is named after the column's alias.
DESCRIBE SELECT sum(x) FROM range(3) AS r(x)
---- worked out
sum(x) | BIGINT

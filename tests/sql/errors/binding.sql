SELECT id, prise FROM t
----
line 1, column 12: unknown column 'prise'; did you mean 'price'?
  SELECT id, prise FROM t
             ^^^^^

SELECT t.prise FROM t
----
unknown column 'prise' in t; did you mean 'price'?

SELECT sale.id FROM t AS sales
----
unknown table or column 'sale'; did you mean 'sales'?

SELECT * FROM t WHERE g = "a"
----
single quotes

WITH sales AS (SELECT 1) SELECT * FROM sails
----
unknown table 'sails'; did you mean 'sales'?

SELECT s.depe FROM n
----
did you mean 'deep'?

SELECT lenght(g) FROM t
----
column 8
did you mean 'length'?

SELECT id FROM t, u
----
'id' is ambiguous: write t.id or u.id

SELECT u.id FROM t SEMI JOIN u ON t.k = u.k
----
unknown table or column 'u'

SELECT * FROM t JOIN u USING (v)
----
unknown column 'v' on the right of the join

SELECT sum(v), v + 1 FROM t GROUP BY g
----
column 16: the column 'v' must be in GROUP BY

SELECT g, (SELECT max(x) FROM u WHERE u.k = t.k) FROM t GROUP BY g
----
the column 'k' must be in GROUP BY

SELECT id FROM t WHERE sum(v) > 1
----
column 24: the aggregate function sum is not allowed in WHERE

SELECT sum(max(v)) FROM t
----
not allowed in another aggregate

SELECT sum(v) FROM t GROUP BY 1
----
an aggregate, which is not allowed in GROUP BY

SELECT id FROM t WHERE rank() OVER (ORDER BY id) = 1
----
the window function rank is not allowed in WHERE

SELECT rank() FROM t
----
needs OVER

SELECT sum(v) OVER w FROM t WINDOW w AS (w)
----
builds on itself

SELECT sum(v) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND 1 PRECEDING) FROM t
----
starts after it ends

SELECT id FROM t ORDER BY 2
----
ORDER BY 2 is not in the select list, from 1 to 1

SELECT DISTINCT g FROM t ORDER BY v
----
with DISTINCT

SELECT id FROM t LIMIT -1
----
LIMIT takes a constant whole number, 0 or more

SELECT id FROM t WHERE v
----
column 24

SELECT id FROM t UNION SELECT id, x FROM u
----
the number of columns is 2 here, but 1 before

SELECT id FROM t WHERE k IN (SELECT k, x FROM u)
----
must give 1 column, not 2

SELECT grouping(g) FROM t GROUP BY g
----
needs ROLLUP

SELECT g FROM t GROUP BY g HAVING EXISTS (SELECT 1 FROM u WHERE x > max(t.v))
----
not supported

CREATE VIEW a AS SELECT 1; CREATE VIEW b AS SELECT * FROM a; CREATE OR REPLACE VIEW a AS SELECT * FROM b
----
the view 'a' would use itself

SELECT id, (SELECT x FROM u WHERE u.k = t.k) FROM t
---- bad data
more than one row

-- The join keeps the row on which the cast fails.
SELECT t.id FROM t JOIN u ON t.id = u.id WHERE CAST(u.s AS INT) > 5
---- bad data
'four' is not a valid INT

SELECT rand() AS r FROM t ORDER BY -r
----
the alias of a random value is not supported

SELECT explode(items).qty FROM n
----
explode makes rows, so it must be a whole item

SELECT explode(id) FROM n
----
explode takes an array or a map, not this INT

SELECT explode(items) AS i FROM n GROUP BY i
----
not allowed in GROUP BY

SELECT * FROM n, explode(items)
----
unlike LATERAL VIEW

SELECT count(DISTINCT v) OVER (ORDER BY id ROWS 1 PRECEDING) FROM t
----
column 8: DISTINCT and collect_set are not supported over this frame

SELECT rank() OVER (ORDER BY s) FROM n
----
column 30: ordering by STRUCT is not supported

SELECT id FROM t WHERE id > 0 AND day BETWEEN '2024-01-01' AND '2024-02-30'
---- bad data
column 35: '2024-02-30' is not a valid DATE

SELECT id, CAST(s AS INT) FROM u
---- bad data
line 1: in CAST(s AS INT): 'four' is not a valid INT

SELECT id + 1,
       1 +
       100 DIV x
FROM u
WHERE id + 1 > 0
---- bad data
line 3: in

SELECT n * 2
FROM (SELECT id,
             s + 1 AS n FROM u)
---- bad data
line 3: in

SELECT uuid()
----
unknown function 'uuid'; it is not supported

SELECT id,
       s RLIKE '(' || id
FROM u
----
line 2: in
bad regular expression

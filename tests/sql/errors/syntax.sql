SELECT id,
  FROM t
----
line 2, column 3: syntax error at 'FROM'
    FROM t
    ^^^^

SELEC 1
----
did you mean SELECT?

SELECT id FROM t WHER id = 1
----
line 1, column 18
did you mean WHERE?

SELECT 'é', (1 +
----
line 1, column 17
ends too soon

SELECT id FROM t GROUP id
----
expected BY

SELECT 'open
----
column 8: this quote is never closed

SELECT 1 /* open
----
this comment is never closed

WITH RECURSIVE r AS (SELECT 1) SELECT * FROM r
----
RECURSIVE is not supported

SELECT * FROM t, LATERAL (SELECT t.id)
----
a LATERAL subquery is not supported

SELECT * FROM t PIVOT (sum(v) FOR g IN ('a'))
----
PIVOT is not supported

SELECT * FROM t TABLESAMPLE (10 PERCENT)
----
TABLESAMPLE is not supported

INSERT INTO t VALUES (1)
----
INSERT is not supported

CREATE TABLE w AS SELECT 1
----
CREATE TABLE (use a view, or -o) is not supported

SELECT transform(items, i -> i.qty) FROM n
----
lambda
is not supported

SELECT string_agg(g, ',' ORDER BY id), first(g ORDER BY v) FROM t
----
aggregates with different orders are not supported

SELECT * FROM lake/events
----
a path without single quotes is not supported

SELECT INTERVAL '1 02:03' DAY TO MINUTE
----
an interval with TO

SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY id) FROM t
----
column 8: ORDER BY and WITHIN GROUP are not supported for percentile_disc

SELECT a + 1 AS b FROM (SELECT v * 2 AS a, upper(g), rank() OVER (ORDER BY k) FROM t)

-- Collapsing would compute the inner expression twice.
SELECT a || a AS b FROM (SELECT upper(g) AS a FROM t)

SELECT upper(g) AS name FROM t ORDER BY v DESC LIMIT 3 OFFSET 1

SELECT * FROM (SELECT id FROM t UNION ALL (SELECT id FROM u UNION ALL SELECT id FROM n)) LIMIT 2

SELECT v, x FROM t LEFT JOIN u ON t.id = u.id ORDER BY v LIMIT 2

SELECT DISTINCT g, n FROM (SELECT g, count(*) AS n FROM (SELECT * FROM t ORDER BY v) GROUP BY g)

SELECT count(*) AS n, count(v) AS c, max(day) AS last FROM t

-- The footers have no sum, so the table is read.
SELECT count(*) AS n, sum(v) AS total FROM t

WITH a AS (SELECT k, sum(v)   total FROM t GROUP BY k) -- a comment
SELECT DISTINCT (total) FROM a LEFT JOIN u USING (k), range(3) WHERE x > 1 ORDER BY 1 DESC LIMIT 2
---- Parsed
'CTE
:- 'SubqueryAlias a
:  +- 'Project [k, sum(v) total]
:     +- 'Aggregate [k]
:        +- 'UnresolvedRelation [t]
+- 'Limit 2
   +- 'Sort [1 DESC]
      +- 'Distinct
         +- 'Project [(total)]
            +- 'Filter x > 1
               +- 'Join Inner
                  :- 'UsingJoin LeftOuter [k]
                  :  :- 'UnresolvedRelation [a]
                  :  +- 'UnresolvedRelation [u]
                  +- 'UnresolvedTableValuedFunction [range(3)]

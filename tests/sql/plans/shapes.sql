SELECT a + 1 AS b FROM (SELECT v * 2 AS a, upper(g), rank() OVER (ORDER BY k) FROM t)
----
Project [((v * 2) + 1) AS b]
+- Relation t [v] parquet

-- Collapsing would compute the inner expression twice.
SELECT a || a AS b FROM (SELECT upper(g) AS a FROM t)
----
Project [concat(a, a) AS b]
+- Project [upper(g) AS a]
   +- Relation t [g] parquet

SELECT upper(g) AS name FROM t ORDER BY v DESC LIMIT 3 OFFSET 1
----
Project [upper(g) AS name]
+- Limit 3, offset 1
   +- TakeOrdered 4, [v DESC NULLS LAST]
      +- Relation t [g, v] parquet

SELECT * FROM (SELECT id FROM t UNION ALL (SELECT id FROM u UNION ALL SELECT id FROM n)) LIMIT 2
----
Limit 2
+- Union [id]
   :- Limit 2
   :  +- Relation t [id] parquet
   :- Limit 2
   :  +- Relation u [id] parquet
   +- Limit 2
      +- Relation n [id] parquet

SELECT v, x FROM t LEFT JOIN u ON t.id = u.id ORDER BY v LIMIT 2
----
TakeOrdered 2, [v ASC NULLS FIRST]
+- Project [v, x]
   +- Join LeftOuter, (id = id)
      :- TakeOrdered 2, [v ASC NULLS FIRST]
      :  +- Relation t [id, v] parquet
      +- Relation u [id, x] parquet, filters: [isnotnull(id)]

SELECT DISTINCT g, n FROM (SELECT g, count(*) AS n FROM (SELECT * FROM t ORDER BY v) GROUP BY g)
----
Project [g AS g, count(1) AS n]
+- Aggregate [g AS g], [count(1) AS count(1)]
   +- Relation t [g] parquet

SELECT count(*) AS n, count(v) AS c, max(day) AS last FROM t
----
LocalRelation [8 AS n, 7 AS c, 2024-03-01 AS last]

-- The footers have no sum, so the table is read.
SELECT count(*) AS n, sum(v) AS total FROM t
----
Project [count(1) AS n, sum(v) AS total]
+- Aggregate [], [count(1) AS count(1), sum(v) AS sum(v)]
   +- Relation t [v] parquet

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

WITH few AS (SELECT id, v FROM t LIMIT 2) SELECT id FROM few WHERE v > 1 UNION ALL SELECT v FROM few
----
Union [id]
:- Project [id]
:  +- Filter (isnotnull(v) AND (v > 1))
:     +- Shared [id, v]
:        +- Limit 2
:           +- Relation t [id, v] parquet
+- Project [v]
   +- Shared [id, v]
      +- Limit 2
         +- Relation t [id, v] parquet

-- One use needs every group, so both read one result, of the columns that either needs.
WITH s AS (SELECT k, min(v) AS low, max(v) AS high, sum(v) AS total FROM t GROUP BY k)
SELECT k FROM s WHERE k = 1 UNION ALL SELECT high FROM s
----
Union [k]
:- Project [k]
:  +- Filter (isnotnull(k) AND (k = 1))
:     +- Shared [k, max(v)]
:        +- Aggregate [k AS k], [max(v) AS max(v)]
:           +- Relation t [k, v] parquet
+- Project [max(v) AS high]
   +- Shared [k, max(v)]
      +- Aggregate [k AS k], [max(v) AS max(v)]
         +- Relation t [k, v] parquet

WITH s AS (SELECT DISTINCT k FROM t) SELECT k FROM s WHERE k = 1 UNION ALL SELECT k FROM s WHERE k = 2
----
Union [k]
:- Aggregate [k AS k], []
:  +- Relation t [k] parquet, filters: [isnotnull(k), (k = 1)]
+- Aggregate [k AS k], []
   +- Relation t [k] parquet, filters: [isnotnull(k), (k = 2)]

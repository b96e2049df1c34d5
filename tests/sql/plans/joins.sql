-- A condition on one key holds for the other.
SELECT v, x FROM t, u WHERE t.k = u.k AND u.k > 1

SELECT v, x FROM t LEFT JOIN u ON t.id = u.id WHERE x > 1

-- The preserved side keeps its ON condition, and gives the other its WHERE.
SELECT v, x FROM t LEFT JOIN u ON t.id = u.id AND v > 1 AND x > 2 WHERE t.id < 5

SELECT v, x FROM t JOIN u ON t.id <=> u.id

SELECT v FROM t LEFT JOIN u ON t.id = u.id WHERE u.id IS NULL

SELECT v FROM t LEFT JOIN (SELECT id, max(x) FROM u GROUP BY id) u ON t.id = u.id

SELECT v FROM t, u WHERE (t.id = u.id AND v = 1 AND x = 2) OR (t.id = u.id AND v = 3 AND x = 4)

-- The product may overflow, so the copy below the join lets such rows through.
SELECT x FROM t JOIN u ON t.id = u.id WHERE v * k > 100

SELECT v FROM t LEFT JOIN u ON t.id = u.id WHERE t.k IN (SELECT id FROM n)

SELECT v FROM t WHERE id NOT IN (SELECT x FROM u) AND id > 1

SELECT id FROM t WHERE v < (SELECT max(x) FROM u WHERE u.id = t.k)

SELECT id FROM t WHERE EXISTS (SELECT * FROM u)

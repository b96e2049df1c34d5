SELECT id,
       CASE WHEN id < 3 THEN named_struct('a', id * 10, 'b', 'b' || id,
                                          'deep', named_struct('c', id + 100, 'd', id + 200)) END AS s,
       array(named_struct('name', 'x' || id, 'qty', id), named_struct('name', 'y', 'qty', 7)) AS items
FROM (VALUES (1), (2), (3)) AS n(id)

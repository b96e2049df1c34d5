SELECT id, CAST(k AS BIGINT) AS k, x, s FROM (VALUES
    (1, 1, 15, '7'),
    (2, 2, 25, '12'),
    (3, 2, NULL, '3'),
    (4, 4, 0, 'four'),
    (5, NULL, 60, '50%'),
    (6, 3, 50, NULL)
) AS u(id, k, x, s)

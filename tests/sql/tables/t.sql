SELECT id, k, g, v, CAST(price AS DECIMAL(9,2)) AS price, CAST(day AS DATE) AS day FROM (VALUES
    (1, 1, 'a', 10, 1.50, '2024-01-01'),
    (2, 1, 'a', 20, 2.25, '2024-01-02'),
    (3, 2, 'a', 20, NULL, '2024-01-04'),
    (4, 2, 'b', NULL, 4.00, '2024-02-29'),
    (5, 3, 'b', 50, 0.10, '2024-03-01'),
    (6, NULL, 'b', 60, 9.99, NULL),
    (7, NULL, NULL, 5, 3.00, '2023-12-31'),
    (8, 9, NULL, 0, 7.75, '2024-01-02')
) AS t(id, k, g, v, price, day)

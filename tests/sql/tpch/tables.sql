-- For DuckDB: small tables of TPC-H's shape, in which each of the 22 queries finds rows.
CREATE MACRO roll(seed, salt, n) AS (md5_number_lower(seed || '/' || salt) % n)::INT;
CREATE MACRO pick(seed, salt, words) AS words[1 + roll(seed, salt, len(words))];
CREATE MACRO money(seed, salt, low, cents) AS ((low * 100 + roll(seed, salt, cents)) / 100)::DECIMAL(15,2);

CREATE TABLE region AS
SELECT i::INT AS r_regionkey, ['AMERICA', 'ASIA', 'EUROPE'][i + 1] AS r_name FROM range(3) r(i);

CREATE TABLE nation AS
SELECT i::INT AS n_nationkey, (i // 2)::INT AS n_regionkey,
       ['BRAZIL', 'CANADA', 'INDIA', 'SAUDI ARABIA', 'FRANCE', 'GERMANY'][i + 1] AS n_name
FROM range(6) r(i);

CREATE TABLE supplier AS
SELECT i AS s_suppkey, 'Supplier#' || i AS s_name, 'Street ' || i AS s_address,
       (i % 6)::INT AS s_nationkey, '555-' || i AS s_phone, money(i, 1, -999, 999999) AS s_acctbal,
       pick(i, 2, ['prompt', 'fair', 'fine', 'Customer sends Complaints']) AS s_comment
FROM range(30) r(i);

CREATE TABLE part AS
SELECT i AS p_partkey, pick(i, 3, ['forest', 'green', 'red']) || ' ' || pick(i, 4, ['green', 'blue']) AS p_name,
       'Maker#' || roll(i, 5, 3) AS p_mfgr, pick(i, 6, ['Brand#12', 'Brand#23', 'Brand#34', 'Brand#45']) AS p_brand,
       pick(i, 7, ['PROMO', 'ECONOMY ANODIZED', 'MEDIUM POLISHED']) || ' ' || pick(i, 8, ['BRASS', 'STEEL']) AS p_type,
       1 + roll(i, 9, 15) AS p_size, pick(i, 10, ['SM BOX', 'MED BOX', 'LG CASE']) AS p_container
FROM range(120) r(i);

CREATE TABLE partsupp AS
SELECT p AS ps_partkey, (p + 7 * j) % 30 AS ps_suppkey, roll(4 * p + j, 11, 200) AS ps_availqty,
       money(4 * p + j, 12, 1, 99900) AS ps_supplycost
FROM range(120) a(p), range(4) b(j);

CREATE TABLE customer AS
SELECT i AS c_custkey, 'Customer#' || i AS c_name, roll(i, 13, 6) AS c_nationkey,
       (10 + roll(i, 14, 8)) || '-555' AS c_phone, money(i, 15, -999, 999999) AS c_acctbal,
       pick(i, 16, ['BUILDING', 'MACHINERY']) AS c_mktsegment,
       'Street ' || i AS c_address, 'Note ' || i AS c_comment
FROM range(90) r(i);

CREATE TABLE orders AS
SELECT i AS o_orderkey, roll(i, 17, 60)::BIGINT AS o_custkey, pick(i, 18, ['F', 'O']) AS o_orderstatus,
       money(i, 19, 900, 9999999) AS o_totalprice, DATE '1993-01-01' + roll(i, 20, 1500) AS o_orderdate,
       pick(i, 21, ['1-URGENT', '2-HIGH', '5-LOW']) AS o_orderpriority, roll(i, 22, 2) AS o_shippriority,
       pick(i, 23, ['plain', 'quick', 'some special gift requests']) AS o_comment
FROM range(1000) r(i);

CREATE TABLE lineitem AS
SELECT o_orderkey AS l_orderkey, roll(i, 24, 120)::BIGINT AS l_partkey,
       (l_partkey + 7 * roll(i, 25, 4)) % 30 AS l_suppkey,
       (1 + roll(i, 26, 50))::DECIMAL(15,2) AS l_quantity, money(i, 27, 900, 999999) AS l_extendedprice,
       money(i, 28, 0, 11) AS l_discount, money(i, 29, 0, 9) AS l_tax,
       pick(i, 30, ['A', 'N', 'R']) AS l_returnflag, pick(i, 31, ['F', 'O']) AS l_linestatus,
       o_orderdate + 1 + roll(i, 32, 120) AS l_shipdate, o_orderdate + 30 + roll(i, 33, 60) AS l_commitdate,
       l_shipdate + 1 + roll(i, 34, 30) AS l_receiptdate,
       pick(i, 35, ['DELIVER IN PERSON', 'NONE']) AS l_shipinstruct,
       pick(i, 36, ['AIR', 'MAIL', 'SHIP']) AS l_shipmode
FROM range(4000) r(i) JOIN orders ON o_orderkey = roll(i, 37, 1000)
ORDER BY l_orderkey, i;

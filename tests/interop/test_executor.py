"""Each operator against DuckDB, on tables large enough for its parallel and spilling paths."""

import json
import re

import pytest

from support.peers import connect_duckdb, sql_string
from support.tools import BAD_DATA, pqquery, table_options

BIG = """
SELECT i AS id,
       CASE WHEN i % 17 > 0 THEN (hash(i) % 7)::INT END AS few,
       (hash(i + 1) % 3000)::INT - 1000 AS dense,
       CASE WHEN i % 13 > 0 THEN (hash(hash(i + 2) % 90000) >> 1)::BIGINT END AS sparse,
       CASE WHEN i % 11 > 0 THEN 'kind ' || hash(i + 3) % 5 END AS kind,
       'a rather long prefix ' || hash(i + 4) % 80000 AS text,
       CASE WHEN i % 5 > 0 THEN (hash(i + 5) % 1000)::DOUBLE / 8 - 50 END AS real,
       ((hash(i + 6) % 100000)::INT / 100 - 300)::DECIMAL(18, 2) AS money,
       ((hash(i + 7) % 1000)::INT * 1e20)::DECIMAL(27, 1) AS wide,
       i % 3 = 0 AS flag,
       {'a': i % 4, 'b': CASE WHEN i % 3 > 0 THEN 'x' || i % 2 END} AS pair,
       range(i % 3) AS list
FROM range(120000) AS r(i)
"""

SMALL = """
SELECT i AS id,
       CASE WHEN i % 7 > 0 THEN (i % 9)::INT END AS few,
       i * 5 - 1200 AS dense,
       CASE WHEN i % 10 > 0 THEN (hash((i % 250)::UBIGINT) >> 1)::BIGINT END AS sparse,
       CASE WHEN i % 6 > 0 THEN 'kind ' || i % 8 END AS kind,
       'a rather long prefix ' || i * 3 AS text,
       CASE WHEN i % 4 > 0 THEN (i % 50)::DOUBLE / 8 END AS real,
       {'a': i % 6, 'b': 'x' || i % 2} AS pair
FROM range(400) AS r(i)
"""

AGGREGATES = (
    "count(*), count(real), sum(dense), sum(money), sum(wide), sum(real), round(avg(dense), 6), "
    "min(real), max(sparse), min(text), max(kind), max(wide), min(flag), "
    "count(*) FILTER (WHERE flag), max_by(text, id)"
)
KEYS = ["few", "dense", "sparse", "kind", "text", "real", "few, kind, flag", "dense, text", "pair"]
GROUPINGS = [f"SELECT {keys}, {AGGREGATES} FROM big GROUP BY {keys}" for keys in KEYS] + [
    f"SELECT {AGGREGATES} FROM big",
    f"SELECT {AGGREGATES} FROM big WHERE id % 2 = 3",
    "SELECT list, wide, count(*) FROM big GROUP BY list, wide",
    "SELECT id - id % 3, sum(dense) FROM big GROUP BY 1",
    # Equal keys lie together, so tables are emptied again and again.
    "SELECT id - id % 4, sum(id), max(id * 1e20), count(*) FROM range(600000) r(id) GROUP BY 1",
    # The keys outgrow the array after it has numbered many groups.
    "SELECT CASE WHEN id % 9000 > 0 THEN id % 30000 + (id > 70000)::INT * (id % 2) * 9999999 END,"
    " few, min(wide), count(*) FROM big GROUP BY 1, 2",
    "SELECT few, round(var_samp(real), 5), round(stddev_pop(real), 5), round(corr(real, id), 5),"
    " round(covar_samp(real, dense), 4), median(real) FROM big GROUP BY few",
    "SELECT kind, count(DISTINCT sparse) FROM big GROUP BY kind",
    "SELECT count(DISTINCT text), sum(money), min(text) FROM big",
    "SELECT few, count(DISTINCT dense), sum(DISTINCT dense), count(DISTINCT kind), count(*),"
    " count(DISTINCT real) FILTER (WHERE flag), max(text) FROM big GROUP BY few",
    "SELECT few, kind, grouping(few), count(*), sum(few), min(kind) FROM big"
    " GROUP BY ROLLUP (few, kind)",
    "SELECT few, flag, count(DISTINCT dense), sum(money) FROM big GROUP BY CUBE (few, flag)",
    "SELECT sum(100 / few) FILTER (WHERE few = 4) FROM big",
    "SELECT DISTINCT sparse, flag FROM big",
    "SELECT sparse FROM big INTERSECT SELECT sparse FROM small",
    "SELECT text FROM big EXCEPT SELECT text FROM small",
    "SELECT kind FROM big UNION SELECT kind FROM small",
]

CONDITIONS = [
    "a.dense = b.dense",
    "a.sparse = b.sparse",
    "a.text = b.text AND a.few = b.few",
    "a.dense = b.dense AND a.real < b.real",
    "a.id = b.id AND a.kind IS NOT DISTINCT FROM b.kind",
]
SELF_CONDITIONS = ["a.sparse = b.sparse AND a.id < b.id", "a.text = b.text", "a.id = b.id + 60000"]
PAIRINGS = [("big", "small", on) for on in CONDITIONS] + [("small", "big", CONDITIONS[1])]
PAIRINGS += [("big", "big", on) for on in SELF_CONDITIONS]
JOINS = [
    f"SELECT a.id, a.kind, b.id, b.text, b.pair FROM {left} a {kind} JOIN {right} b ON {on}"
    for left, right, on in PAIRINGS
    for kind in ("INNER", "FULL")
] + [
    f"SELECT id, text FROM {left} a WHERE {test} (SELECT 1 FROM {right} b WHERE {on})"
    for left, right, on in PAIRINGS[1::2] + [("small", "big", "a.few = b.few")]
    for test in ("EXISTS", "NOT EXISTS", "id % 2 = 0 OR EXISTS")
]
RANGES = [
    "a.dense BETWEEN b.dense AND b.dense + 3",
    "a.dense >= b.dense AND a.dense < b.dense + b.few AND a.id % 3 <> b.id % 3",
    "b.id BETWEEN a.id - 2 AND a.id + a.few",
    "a.text > b.text AND a.text <= b.text || '1'",
    "a.money * a.money < b.id AND a.real > b.real",
]
JOINS += [
    f"SELECT a.id, b.id FROM (SELECT * FROM big WHERE id < {rows}) a FULL JOIN small b ON {on}"
    for on in RANGES
    for rows in (300, 9000)
]
JOINS += [
    f"SELECT id FROM small b WHERE NOT EXISTS (SELECT 1 FROM big a WHERE {RANGES[2]} AND flag)",
    f"SELECT id, EXISTS (SELECT 1 FROM small b WHERE {RANGES[1]}) FROM big a",
    # A bound that only some rows can compute.
    "SELECT a.id, b.id FROM small a LEFT JOIN small b ON a.id < b.id AND 400 / b.id > a.id + 9",
    "SELECT a.id, b.id FROM big a FULL JOIN small b ON a.few = b.few AND a.dense = b.dense",
    "SELECT a.id, b.id FROM big a JOIN big b ON a.id - a.id % 2 = b.id AND a.flag = b.flag",
    "SELECT a.id, b.id FROM big a LEFT JOIN small b ON a.sparse = b.sparse",
    "SELECT a.id, b.id FROM big a RIGHT JOIN small b ON a.sparse = b.sparse",
    "SELECT a.id, b.id FROM small a LEFT JOIN small b ON a.real < b.real - 5",
    "SELECT a.id, b.id FROM small a FULL JOIN small b ON a.pair = b.pair AND a.id < b.id",
    "SELECT a.id, b.id FROM small a CROSS JOIN small b",
    "SELECT a.id, b.id FROM big a LEFT JOIN (SELECT * FROM small WHERE id % 2 = 3) b USING (dense)",
    "SELECT id, sparse IN (SELECT sparse FROM small), few IN (SELECT id + 3 FROM small) FROM big",
    "SELECT id FROM big WHERE sparse NOT IN (SELECT sparse FROM big WHERE flag AND sparse > 0)",
    "SELECT id FROM big WHERE few NOT IN (SELECT few FROM small)",
    "SELECT id, (SELECT b.text FROM small b WHERE b.dense = a.dense) FROM big a",
    # The last dimension is far smaller than it looks, so the probes change places.
    "SELECT a.id, a.pair, b.text, c.kind, d.real FROM big a, small b, small c, small d"
    " WHERE a.dense = b.dense AND b.id < 100 AND c.id = b.few AND a.id % 7 = d.few"
    " AND d.id % 200 + 1 NOT BETWEEN 3 AND 500 AND a.few IN (SELECT few FROM small WHERE id < 5)",
    "SELECT a.id, b.text, c.text FROM big a, small b, big c WHERE a.few = b.few AND b.id < 30"
    " AND a.sparse = c.sparse AND c.id % 1000 + 1 NOT BETWEEN 2 AND 1000",
    "SELECT b.kind, c.few, count(*) FROM big a, small b, small c, small d"
    " WHERE a.dense = b.dense AND b.id = c.id + 1 AND a.few = d.id AND c.real > 2 GROUP BY 1, 2",
]

FRAMES = [
    "ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING",
    "ORDER BY id ROWS BETWEEN 3 FOLLOWING AND UNBOUNDED FOLLOWING",
    "ORDER BY id DESC ROWS BETWEEN 5 PRECEDING AND 3 PRECEDING",
    "ORDER BY real NULLS FIRST",
    "ORDER BY real DESC NULLS LAST RANGE BETWEEN 4 PRECEDING AND 1 FOLLOWING",
    "",
]
WINDOWS = [
    "SELECT id, sum(money) OVER w, count(real) OVER w, min(text) OVER w, max(real) OVER w"
    f" FROM big WINDOW w AS (PARTITION BY dense {frame})"
    for frame in FRAMES
] + [
    "SELECT id, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w"
    " FROM big WINDOW w AS (PARTITION BY kind, few ORDER BY real DESC NULLS LAST, flag)",
    "SELECT id, row_number() OVER w, ntile(3) OVER w, lag(text) OVER w, lead(few, 2, dense) OVER w,"
    " first_value(kind) OVER w, last_value(list) OVER w, nth_value(real, 2) OVER w"
    " FROM big WINDOW w AS (PARTITION BY sparse ORDER BY id)",
    "SELECT id, sum(dense) OVER (ORDER BY text, id), median(real) OVER (PARTITION BY few) FROM"
    " (SELECT id, dense, text, real, few FROM big WHERE id < 20000) AS t",
]
# Under the memory limit, partitions this large are computed in chunks.
WINDOWS += [
    f"SELECT id, {calls} FROM big WINDOW w AS ({window})"
    for calls, window in [
        ("sum(money) OVER w, min(real) OVER w", "PARTITION BY flag"),
        (
            "sum(real) OVER w, dense_rank() OVER w, cume_dist() OVER w",
            "PARTITION BY flag ORDER BY dense",
        ),
        ("rank() OVER w, dense_rank() OVER w", "ORDER BY id % 20"),
        (
            "ntile(7) OVER w, lag(dense, 5000) OVER w, lead(id) OVER w",
            "PARTITION BY flag ORDER BY id",
        ),
        ("count(real) OVER w", f"PARTITION BY id < 70000 {FRAMES[1]}"),
        ("max(kind) OVER w, sum(dense) OVER w", FRAMES[0]),
        ("first_value(id) OVER w", "PARTITION BY greatest(id % 9, 2) ORDER BY id"),
    ]
]
WINDOWS += [
    f"SELECT id, r FROM (SELECT id, {rank}() OVER (PARTITION BY {keys} ORDER BY {order}) AS r"
    " FROM big) AS t WHERE r <= 3"
    for rank, keys, order in [
        ("row_number", "dense", "text DESC, id"),
        ("rank", "few", "real DESC NULLS FIRST"),
        ("dense_rank", "kind", "real NULLS LAST"),
        ("row_number", "id - id % 2", "id"),
    ]
]

PROJECTIONS = [
    "SELECT id, array_contains(list, id % 2), array_contains(list, 1) FROM big",
    "SELECT id, year(d), quarter(d), month(d), day(d), dayofyear(d), weekofyear(d) FROM"
    " (SELECT id, DATE '1999-12-01' + (id % 900 * IF(id > 90000, 50, 1))::INT AS d FROM big) t",
    "SELECT id, kind || '' || text || few::STRING, kind || '-', md5(kind || id::STRING) FROM big",
    "WITH s AS (SELECT dense, sum(money) AS total FROM big GROUP BY dense)"
    " SELECT dense, total FROM s WHERE total > (SELECT max(total) FROM s) - 3000",
]

LIMITS = [
    "SELECT id, real FROM big ORDER BY real DESC NULLS LAST, id LIMIT 20",
    "SELECT id, sparse FROM big ORDER BY sparse NULLS FIRST, id LIMIT 10 OFFSET 9225",
    "SELECT id, text FROM big WHERE flag LIMIT 30 OFFSET 5000",
    "SELECT id, pair FROM big LIMIT 70000 OFFSET 4097",
]

# Each way of running must give the same rows.
WAYS = {
    "default": ["--threads", 4],
    "plain": ["--threads", 1, "--no-prune", "all", "--disable-rule", "CostBasedJoinReorder"],
    "cramped": ["--threads", 2, "--memory-limit", "32MB"],
}


@pytest.fixture(scope="module")
def peer():
    return connect_duckdb(threads=1)


@pytest.fixture(scope="module")
def tables(peer, tmp_path_factory):
    paths = {name: tmp_path_factory.mktemp(name) / "t.parquet" for name in ("big", "small")}
    for name, select in (("big", BIG), ("small", SMALL)):
        peer.execute(f"CREATE TABLE {name} AS {select}")
        peer.execute(f"COPY {name} TO {sql_string(paths[name])} (ROW_GROUP_SIZE 10240)")
    return table_options(paths)


@pytest.mark.parametrize("sql", GROUPINGS + JOINS + WINDOWS + PROJECTIONS + LIMITS)
def test_rows_are_duckdbs(peer, tables, tmp_path, sql):
    peer.execute(f"CREATE OR REPLACE TABLE expected AS {sql}")
    names = ", ".join(f"c{i}" for i in range(len(peer.table("expected").columns)))
    for way, options in WAYS.items():
        out = tmp_path / f"{way}.parquet"
        layout = ["-o", out, "--compression", "none", "--row-group-rows", 8192]
        pqquery(*tables, *options, *layout, f"SELECT * FROM ({sql}) AS result({names})")
        got = f"FROM read_parquet({sql_string(out)})"
        assert (
            peer.sql(f"SELECT count(*) {got}").fetchone()
            == peer.table("expected").count("*").fetchone()
        ), way
        assert peer.sql(f"{got} EXCEPT ALL FROM expected LIMIT 3").fetchall() == [], way


ROWS = 600_000
SPILLING = [
    (
        "HashAggregate",
        f"SELECT count(*), sum(n)"
        f" FROM (SELECT concat('a long key ', id DIV 2), max(id) AS n"
        f" FROM range({ROWS}) GROUP BY 1)",
        [ROWS // 2, sum(range(1, ROWS, 2))],
    ),
    (
        "BroadcastHashJoin",
        f"SELECT count(*), count(a.id + b.id) FROM range({ROWS}) a"
        f" FULL JOIN range({ROWS}) b ON a.id * 3000 = b.id * 2000",
        [2 * ROWS - ROWS // 3, ROWS // 3],
    ),
    (
        "Window",
        f"SELECT count(*), sum(r)"
        f" FROM (SELECT rank() OVER (PARTITION BY id DIV 3 ORDER BY id) AS r FROM range({ROWS}))",
        [ROWS, 2 * ROWS],
    ),
    (
        "BroadcastHashJoin",
        f"SELECT count(*), count(b.k) FROM range({ROWS}) a"
        f" LEFT JOIN (SELECT id % 2 * id AS k FROM range({ROWS})) b ON a.id = b.k",
        [ROWS + ROWS // 2 - 1, ROWS],
    ),
    (
        "Window",
        "SELECT count(*), sum(n) FROM (SELECT count(*) OVER"
        f" (PARTITION BY id % 2 ORDER BY id DESC) AS n FROM range({ROWS}))",
        [ROWS, 2 * sum(range(ROWS // 2 + 1))],
    ),
]


@pytest.mark.parametrize(("operator", "sql", "expected"), SPILLING)
def test_operators_spill_past_the_memory_limit(tmp_path, operator, sql, expected):
    profile, spill = tmp_path / "run.json", tmp_path / "spill"
    spill.mkdir()
    limits = ["--threads", 2, "--memory-limit", "8MB", "--temp-dir", spill]
    assert pqquery(*limits, "--profile", profile, sql).csv()[1] == [str(n) for n in expected]
    operators = json.loads(profile.read_text())["operators"]
    assert any(op["name"] == operator and op["spilled_bytes"] for op in operators)
    assert not list(spill.iterdir())


MANY = 3_000_000


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "SELECT count(*), sum(a), sum(b) FROM (SELECT first(id) AS a, last(id) AS b"
            f" FROM range({MANY}) GROUP BY id % {MANY // 2} * 1000)",
            [MANY // 2, sum(range(MANY // 2)), sum(range(MANY // 2, MANY))],
        ),
        (
            f"SELECT count(*), count(a.id + b.id) FROM range({MANY}) a"
            f" FULL JOIN range({MANY}) b ON a.id * 3000 = b.id * 2000",
            [2 * MANY - MANY // 3, MANY // 3],
        ),
        (
            "SELECT count(*), sum(m), sum(n) FROM (SELECT int(2 * median(id)) AS m,"
            f" size(collect_list(id)) AS n FROM range({MANY}) GROUP BY id % 500)",
            [500, 500 * (MANY - 1), MANY],
        ),
        (
            "SELECT sum(m) FROM (SELECT int(2 * median(id)) AS m"
            f" FROM range({MANY}) GROUP BY id % 200)",
            [200 * (MANY - 1)],
        ),
        # An array for all keys in this range would take half of the memory.
        (
            "SELECT count(*), sum(n) FROM (SELECT count(*) AS n"
            f" FROM range({MANY}) GROUP BY id * 7919 % 1000000)",
            [1000000, MANY],
        ),
    ],
)
def test_partitions_larger_than_memory_are_split_again(sql, expected):
    rows = pqquery("--threads", 2, "--memory-limit", "8MB", sql).csv()
    assert rows[1] == [str(n) for n in expected]


# Rows 0 to 199,999 are built, and those divisible by 3 are matched.
OUTER = "range(200000) b FULL JOIN range(400000) p ON b.id = p.id * 3"


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_threads_share_the_unmatched_build_rows(threads, tmp_path):
    unmatched = [[str(n)] for n in range(200000) if n % 3]
    sql = f"SELECT b.id, p.id AS other FROM {OUTER}"
    pqquery("--threads", threads, sql, "-o", tmp_path / "t.parquet")
    assert (
        pqquery(f"SELECT id FROM '{tmp_path}/t.parquet' WHERE other IS NULL").csv()[1:] == unmatched
    )
    assert len(pqquery("--threads", threads, sql).csv()) == 1 + 400000 + len(unmatched)


def test_those_waiting_for_build_rows_stop_when_probing_fails():
    sql = f"SELECT sum(CASE WHEN p.id = 399999 THEN 1 DIV (p.id - 399999) END) FROM {OUTER}"
    pqquery.fails(BAD_DATA, "--threads", 8, sql, saying="zero")


@pytest.mark.parametrize("way", WAYS)
def test_order_sensitive_aggregates_keep_their_order_beside_distinct(way):
    sql = (
        "SELECT count(DISTINCT id % 100000) AS n, last(id) AS a,"
        " first(id) FILTER (WHERE id > 99998) AS b,"
        " collect_list(id) FILTER (WHERE id % 70000 = 0) AS c,"
        " string_agg(DISTINCT CAST(9 - id DIV 60000 AS STRING), '') AS d FROM range(250000)"
    )
    assert pqquery(*WAYS[way], "--format", "jsonl", sql).jsonl() == [
        {"n": 100000, "a": 249999, "b": 99999, "c": [0, 70000, 140000, 210000], "d": "56789"}
    ]


@pytest.mark.parametrize(
    ("hot", "join", "count"),
    [
        ("NULL", "a FULL JOIN b ON a.k = b.k", 2 * ROWS - ROWS // 6),
        ("0", "a WHERE EXISTS (SELECT 1 FROM b WHERE a.k = b.k)", ROWS // 2 + ROWS // 6),
        ("0", "a WHERE k NOT IN (SELECT k FROM b)", ROWS // 3),
        ("NULL", "a WHERE k NOT IN (SELECT k FROM b)", 0),
    ],
)
def test_a_key_that_is_hot_on_both_sides_spills(hot, join, count):
    a, b = (f"SELECT IF(id % 2 = 0, {hot}, id * {n}) AS k FROM range({ROWS})" for n in (1, 3))
    sql = f"WITH a AS ({a}), b AS ({b}) SELECT count(*) FROM {join}"
    assert pqquery("--threads", 2, "--memory-limit", "8MB", sql).csv()[1] == [str(count)]


# Each of the upper half of a's rows, but for the first two, follows two of b's.
PAIRS = 2 * (ROWS // 2 - 2) + 1


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        (
            "count(*), count(a.id), count(b.id) FROM a FULL JOIN b"
            " ON a.id > b.id AND a.id < b.id + 3",
            [PAIRS + ROWS // 2 + 1 + 2001, PAIRS + ROWS // 2 + 1, PAIRS + 2001],
        ),
        (
            "count(*) FROM a WHERE EXISTS"
            " (SELECT 1 FROM b WHERE a.k = b.k AND a.id < b.id + 9999999)",
            [ROWS],
        ),
    ],
)
def test_rows_that_cannot_be_split_are_joined_in_pieces(select, expected):
    a, b = (
        f"SELECT id, id % 1 AS k FROM range({ends})"
        for ends in (f"{ROWS}", f"{ROWS // 2}, {ROWS + 2000}")
    )
    sql = f"WITH a AS ({a}), b AS ({b}) SELECT {select}"
    rows = pqquery("--threads", 2, "--memory-limit", "8MB", sql).csv()
    assert rows[1] == [str(n) for n in expected]


def test_order_sensitive_aggregates_follow_the_input(tables):
    sql = (
        "SELECT first(id) AS a, last(id) AS b, collect_list(id) FILTER (WHERE id % 50000 = 0) AS c,"
        " string_agg(CAST(id AS STRING), '+') FILTER (WHERE id % 50000 = 1) AS d FROM big"
    )
    assert pqquery(*tables, "--threads", 4, "--format", "jsonl", sql).jsonl() == [
        {"a": 0, "b": 119999, "c": [0, 50000, 100000], "d": "1+50001+100001"}
    ]


@pytest.mark.parametrize("key", ["few", "text"])
@pytest.mark.parametrize("way", WAYS)
def test_each_group_sees_its_rows_in_order(peer, tables, key, way):
    sql = (
        f"SELECT string_agg(CAST(id AS STRING), ' ') AS s FROM big GROUP BY {key}"
        " HAVING first(id) = min(id) AND last(id) = max(id) ORDER BY min(id) LIMIT 50"
    )
    expected = peer.execute(sql.replace("' ')", "' ' ORDER BY id)")).fetchall()
    assert [
        (row["s"],) for row in pqquery(*tables, *WAYS[way], "--format", "jsonl", sql).jsonl()
    ] == expected


@pytest.mark.parametrize("key", ["id < 0", "id % 3 = 0"])
@pytest.mark.parametrize("memory", ["8MB", "1GB"])
def test_percentiles_of_groups_larger_than_memory(peer, key, memory):
    rows = (
        "(SELECT *, IF(id % 7 = 0, NULL, id * 7919 % 100003 / 8)::DOUBLE AS x"
        f" FROM (SELECT id, ({key})::INT AS k FROM range({ROWS + 1}) r(id)) AS t) AS t"
    )
    calls = (
        "median(x), {0}(x, 0.3) FILTER (WHERE id > 9), {1}(x, 0.9), median(nullif(x, x)), count(x)"
    )
    sql = f"SELECT {calls} FROM {rows}" + (" GROUP BY k ORDER BY k" if "%" in key else "")
    ours = sql.format("percentile", "percentile_approx")
    got = pqquery("--threads", 2, "--memory-limit", memory, "--format", "jsonl", ours).jsonl()
    expected = peer.execute(sql.format("quantile_cont", "quantile_disc")).fetchall()
    assert [tuple(row.values()) for row in got] == [
        pytest.approx(row, rel=1e-12) for row in expected
    ]


def test_windows_can_ignore_nulls(peer, tables):
    calls = ["lag(few, 2, -1{})", "lead(kind{})", "lag(real, -3{})", "nth_value(real, 2{})"]

    def select(inside, after):
        items = ", ".join(f"{call.format(inside)}{after} OVER w" for call in calls)
        window = "PARTITION BY id % 5 ORDER BY id DESC ROWS BETWEEN 2 PRECEDING AND CURRENT ROW"
        return f"SELECT {items} FROM small WINDOW w AS ({window}) ORDER BY id"

    rows = pqquery(*tables, "--format", "jsonl", select("", " IGNORE NULLS")).jsonl()
    expected = peer.execute(select(" IGNORE NULLS", "")).fetchall()
    assert [tuple(row.values()) for row in rows] == expected


@pytest.mark.parametrize("pattern", ["b*", "(é)|c", "^.|.$", "(?<=a)", "(?:a|b)*c"])
def test_regular_expressions_match_as_pythons_do(pattern):
    """The last text needs more stack than compiled patterns get."""
    texts = ["", "abbéc", "écab", "ab" * 20000 + "c"]
    values = ", ".join(f"('{text}')" for text in texts)
    sql = f"SELECT regexp_replace(s, '{pattern}', '<$0>') AS r FROM VALUES {values} AS t(s)"
    expected = [{"r": re.sub(pattern, r"<\g<0>>", text)} for text in texts]
    assert pqquery("--format", "jsonl", sql).jsonl() == expected


def test_a_scalar_subquery_may_not_give_two_rows(tables):
    sql = "SELECT (SELECT b.id FROM small b WHERE b.few = a.few) FROM big a"
    pqquery.fails(BAD_DATA, *tables, sql, saying="more than one row")

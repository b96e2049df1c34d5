"""What the expression rules make of a condition, and what of it reaches the scan."""

import re

import pytest

from support.tools import BAD_DATA, pqquery, query

COLUMNS = {
    "tiny": "CAST(id AS TINYINT)",
    "a": "CAST(nullif(id, 3) AS INT)",
    "b": "CAST(id % 2 AS INT)",
    "big": "id * 1000000000000000000",
    "m": "CAST(id / 4 AS DECIMAL(9,2))",
    "f": "CAST(id / 10 AS FLOAT)",
    "p": "nullif(id, 2) > 4",
    "s": "element_at(array('ab', 'abc', 'b'), id % 3 + 1)",
    "d": "DATE '2023-12-28' + CAST(id AS INT)",
    "ts": "timestamp_seconds(1709160000 + id * 30000)",
    "r": "named_struct('n', id)",
}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "t.parquet"
    items = ", ".join(f"{value} AS {name}" for name, value in COLUMNS.items())
    pqquery(f"SELECT id, {items} FROM range(10)", "-o", path)
    return path


def explain(table, sql):
    return re.sub(r"#\d+", "", pqquery("-t", f"t={table}", f"EXPLAIN {sql}").out)


def assert_rules_keep_rows(table, sql):
    assert query(sql, t=table) == query(sql, "--disable-rule", "all", t=table)


@pytest.mark.parametrize(
    ("written", "simplified"),
    [
        ("DATE '2024-01-31' - INTERVAL 30 DAYS", "2024-01-01"),
        ("a * 24 * 60", "(a * 1440)"),
        ("1 + (a + 2)", "(a + 3)"),
        ("a + 5 + -5", "((a + 5) + -5)"),
        ("a + NULL", "null"),
        ("coalesce(NULL, a, 1, b)", "coalesce(a, 1)"),
        ("a <=> NULL", "isnull(a)"),
        ("upper(s) IS NULL", "isnull(s)"),
        ("CASE WHEN 1 = 0 THEN a WHEN true THEN b ELSE 1 END", "b"),
        ("IF(p, a, a)", "a"),
        ("IF(p, true, false)", "(p <=> true)"),
        ("5 < a", "(a > 5)"),
        ("a = a", "(isnotnull(a) OR null)"),
        ("NOT NOT p", "p"),
        ("NOT (a < 1 AND NOT p)", "((a >= 1) OR p)"),
        ("p AND (p OR a > 1)", "p"),
        ("p OR NOT p", "(isnotnull(p) OR null)"),
        ("(p AND a = b) OR (a = b AND s = 'b')", "((a = b) AND (p OR (s = b)))"),
        ("a = 1 OR p OR a IN (2, 3)", "(a IN (1,2,3) OR p)"),
        ("a > 18 AND a < 10", "(isnull(a) AND null)"),
        ("a <= 5 OR a > 3", "(isnotnull(a) OR null)"),
        ("s LIKE '%b%'", "Contains(s, b)"),
        ("substr(s, 1, 2) = 'ab'", "StartsWith(s, ab)"),
        ("substr(s, 1, 3) = 'ab'", "(substring(s, 1, 3) = ab)"),
    ],
)
def test_expressions_are_simplified(table, written, simplified):
    sql = f"SELECT id, {written} AS x FROM t"
    assert f" {simplified} AS x" in explain(table, f"EXTENDED {sql}").split("Optimized")[1]
    assert_rules_keep_rows(table, sql)


@pytest.mark.parametrize(
    ("condition", "pushed"),
    [
        ("a > 1.5", "GreaterThanOrEqual(a,2)"),
        ("a < 4294967297", "IsNotNull(a)"),
        ("tiny IN (7, 8, 300)", "In(tiny, [7,8])"),
        ("m > 1.255", "GreaterThanOrEqual(m,1.26)"),
        ("CAST(m AS DECIMAL(9,1)) = 1.3", "GreaterThanOrEqual(m,1.25), LessThan(m,1.35)"),
        ("f > 1e-1", "GreaterThanOrEqual(f,0.1)"),
        (
            "big = 1e18",
            "GreaterThanOrEqual(big,999999999999999936), LessThan(big,1000000000000000065)",
        ),
        ("year(d) = 2024", "GreaterThanOrEqual(d,2024-01-01), LessThan(d,2025-01-01)"),
        ("d + INTERVAL 1 DAY > '2024-01-01'", "GreaterThanOrEqual(d,2024-01-01)"),
        ("d < TIMESTAMP '2024-01-01 12:00:00'", "LessThan(d,2024-01-02)"),
        ("date(ts) = '2024-02-29'", "(ts,2024-02-29 00:00:00), LessThan(ts,2024-03-01 00:00:00)"),
        ("date_trunc('month', ts) >= '2024-02-15'", "GreaterThanOrEqual(ts,2024-03-01 00:00:00)"),
        ("10 - 2 * id > 3", "LessThan(id,4)"),
        ("s LIKE 'ab%'", "StringStartsWith(s,ab)"),
        ("s LIKE 'a_c'", "StringStartsWith(s,a)"),
        ("s NOT LIKE 'ab%'", "Not(StringStartsWith(s,ab))"),
        ("a IS DISTINCT FROM 5", "Not(EqualNullSafe(a,5))"),
        ("(a > 5) IS NOT TRUE", "Or(IsNull(a),LessThanOrEqual(a,5))"),
        ("coalesce(a, 100) > 5", "Or(IsNull(a),GreaterThan(a,5))"),
        ("NOT p OR r.n = 9", "Or(EqualTo(p,false),EqualTo(r.n,9))"),
    ],
)
def test_conditions_reach_the_scan(table, condition, pushed):
    sql = f"SELECT id FROM t WHERE {condition}"
    assert pushed in explain(table, f"FORMATTED {sql}")
    assert_rules_keep_rows(table, sql)


@pytest.mark.parametrize(
    "condition",
    [
        "a > 18 AND a < 10",
        "a > 1 AND a < 2",
        "a = 1.5",
        "a IN (1, 2) AND a NOT IN (1, 2, 3)",
        "a IS NULL AND a > 1",
        "a NOT IN (1, NULL)",
        "s LIKE 'a%' AND s = 'b'",
        "year(d) = 2024 AND d < '2024-01-01'",
        "p AND NOT p",
        "a > NULL",
    ],
)
def test_a_contradiction_reads_nothing(table, condition):
    assert "EmptyRelation" in explain(table, f"SELECT id FROM t WHERE {condition}")


@pytest.mark.parametrize("condition", ["big * 2 = 0", "CAST(big AS INT) = 0"])
def test_skipping_hides_no_overflow(table, condition):
    pqquery.fails(
        BAD_DATA, "-t", f"t={table}", f"SELECT id FROM t WHERE {condition}", saying="overflows"
    )


def test_a_condition_that_is_not_pushed_says_why(table):
    plan = explain(table, "FORMATTED SELECT id FROM t WHERE upper(s) = 'B'")
    assert "the result of 'upper'" in plan

"""Runs the SQL files: see files.py."""

import re

import pytest

from sql.files import PLAIN, read_cases, run, write_tables
from support.tools import BAD_DATA, ROOT, USAGE, pqquery, pqwrite, table_options

PLANS_PAGE = ROOT / "docs/plans.md"


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return write_tables(tmp_path_factory.mktemp("tables"))


@pytest.mark.parametrize("case", read_cases("rows"), ids=str)
def test_rows(case, tables):
    case.check_rows(run(case.sql, tables))
    case.check_rows(run(case.sql, tables, *PLAIN))


@pytest.mark.parametrize("case", read_cases("errors"), ids=str)
def test_error(case, tables):
    code = BAD_DATA if "bad data" in case.marks else USAGE
    pqquery.fails(code, *table_options(tables), "--", case.sql, saying=case.expected)


@pytest.mark.parametrize("case", read_cases("plans"), ids=str)
def test_plan(case, tables):
    """The optimized plan, or the one that the marks name, without column ids."""
    text = pqquery(*table_options(tables), f"EXPLAIN EXTENDED\n{case.sql}").out
    title = f"== {case.marks.strip() or 'Optimized'} Logical Plan ==\n"
    plan = re.sub(r"#\d+", "", text.split(title)[1].split("\n\n")[0])
    assert plan.splitlines() == case.expected, f"{case.sql}\n{plan}"


def optimized_plan(sql, tables):
    """Without ids and aliases, and with each scan's filters in one order."""
    text = pqquery(*table_options(tables), f"EXPLAIN EXTENDED\n{sql}").out
    plan = text.split("== Optimized Logical Plan ==\n")[1].split("\n\n")[0]
    plan = re.sub(r"#\d+| AS \w+", "", plan)
    return re.sub(
        r"(?<=filters: \[).*(?=\])", lambda found: ", ".join(sorted(found[0].split(", "))), plan
    )


@pytest.mark.parametrize("case", read_cases("spellings"), ids=str)
def test_spellings_share_a_plan(case, tables):
    """Each line is the same query. What is expected are words of its plan."""
    first, *others = [line for line in case.sql.splitlines() if not line.startswith("--")]
    plan = optimized_plan(first, tables)
    assert [words for words in case.expected if words not in plan] == [], plan
    rows = sorted(map(str, run(first, tables)))
    for sql in others:
        assert optimized_plan(sql, tables) == plan, sql
        assert sorted(map(str, run(sql, tables, *PLAIN))) == rows, sql


def test_a_filter_guards_what_is_computed_from_shared_groups(tables):
    """One group's sum is 0."""
    sql = """WITH s AS (SELECT k, count(*) n, sum(v) total, 100 DIV sum(v) times FROM t GROUP BY k)
        SELECT k, times FROM s WHERE total > 0 AND k > 1 AND n <= (SELECT max(n) FROM s)"""
    assert sorted(run(sql, tables)) == [[2, 5], [3, 2]]


def test_each_rule_is_traced_unless_it_is_disabled(tables):
    def fired(sql, *options):
        result = pqquery(*table_options(tables), "--trace-rules", *options, "--", sql)
        return set(re.findall(r"=== Applying Rule (\w+)", result.err)), sorted(result.csv())

    untried = set(re.findall(r"^\| ([A-Z][a-z]+[A-Z]\w+) \|", PLANS_PAGE.read_text(), re.MULTILINE))
    queries = [case.sql for case in read_cases("plans")]
    queries += [line for case in read_cases("spellings") for line in case.sql.splitlines()]
    documented = set(untried)
    for sql in queries:
        rules, rows = fired(sql)
        assert rules <= documented
        for rule in rules & untried:
            fewer, same_rows = fired(sql, "--disable-rule", rule.lower())
            assert rule not in fewer and same_rows == rows, f"{rule}: {sql}"
        untried -= rules
    assert untried == set()
    pqquery.fails(USAGE, "--disable-rule", "TakeOrderd", "SELECT 1", saying="'TakeOrdered'?")


def test_a_map_is_read_down_to_the_leaves_in_use(tmp_path):
    path = tmp_path / "m.parquet"
    (tmp_path / "m.jsonl").write_text('{"m": {"k": {"a": 1, "b": 2}}}\n{"m": {}}\n')
    pqwrite(tmp_path / "m.jsonl", "-o", path, "--schema", "m MAP<STRING, STRUCT<a: INT, b: INT>>")
    for sql, rows in [
        ("SELECT m['k'].b, size(m) FROM t", [[2, 1], [None, 0]]),
        ("SELECT key, value.b FROM t LATERAL VIEW explode(m) e", [["k", 2]]),
    ]:
        assert run(sql, {"t": path}) == rows
        assert "m:map<string,struct<b:int>>" in pqquery("-t", f"t={path}", f"EXPLAIN {sql}").out


def test_a_view_of_a_path_and_its_columns(tables):
    view = f"CREATE TEMP VIEW v USING parquet OPTIONS (path '{tables['u']}')"
    for statement in ["DESCRIBE EXTENDED v", "SHOW COLUMNS IN v", "DESCRIBE QUERY SELECT * FROM v"]:
        assert [row[0] for row in run(f"{view}; {statement}", {})] == ["id", "k", "x", "s"]


@pytest.mark.parametrize(
    ("sql", "schema"),
    [
        (
            "SELECT s.deep.d, items[1].qty FROM n",
            "s:struct<deep:struct<d:int>>,items:array<struct<qty:int>>",
        ),
        ("SELECT r.c FROM (SELECT s.deep AS r FROM n LIMIT 2)", "s:struct<deep:struct<c:int>>"),
        ("SELECT s.b, s.deep FROM n", "s:struct<b:string,deep:struct<c:int,d:int>>"),
        ("SELECT s.b FROM (SELECT s FROM n UNION ALL SELECT s FROM n)", "s:struct<b:string>"),
        ("SELECT i.qty FROM (SELECT explode(items) AS i FROM n)", "items:array<struct<qty:int>>"),
        ("SELECT size(items) FROM n", "items:array<struct<name:string>>"),
    ],
)
def test_only_the_nested_leaves_in_use_are_read(sql, schema, tables):
    plan = pqquery(*table_options(tables), f"EXPLAIN FORMATTED {sql}").out
    assert f"ReadSchema: struct<{schema}>\n" in plan

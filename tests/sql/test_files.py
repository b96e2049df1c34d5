"""Runs the SQL files: see files.py."""

import re

import pytest

from sql.files import PLAIN, read_cases, run, write_tables
from support.tools import BAD_DATA, USAGE, pqquery, table_options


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


def test_a_rule_is_traced_unless_it_is_disabled(tables):
    command = [*table_options(tables), "--trace-rules", "SELECT id FROM t WHERE v > 2 * 25"]
    traced = pqquery(*command)
    assert "=== Applying Rule ConstantFolding ===" in traced.err
    assert "=== Applying Rule ColumnPruning ===" in traced.err
    fewer = pqquery("--disable-rule", "constantfolding,ColumnPruning", *command)
    assert set(re.findall(r"Rule (\w+)", fewer.err)) == {
        "InferFiltersFromConstraints",
        "PushDownPredicates",
        "PushFiltersIntoScan",
    }
    assert traced.csv() == fewer.csv() == [["id"], ["6"]]
    pqquery.fails(USAGE, "--disable-rule", "TakeOrderd", "SELECT 1", saying="'TakeOrdered'?")


@pytest.mark.parametrize(
    ("sql", "schema"),
    [
        (
            "SELECT s.deep.d, items[1].qty FROM n",
            "s:struct<deep:struct<d:int>>,items:array<struct<qty:int>>",
        ),
        ("SELECT r.c FROM (SELECT s.deep AS r FROM n LIMIT 2)", "s:struct<deep:struct<c:int>>"),
        ("SELECT s.b, s.deep FROM n", "s:struct<b:string,deep:struct<c:int,d:int>>"),
        ("SELECT size(items) FROM n", "items:array<struct<name:string>>"),
    ],
)
def test_only_the_nested_leaves_in_use_are_read(sql, schema, tables):
    plan = pqquery(*table_options(tables), f"EXPLAIN FORMATTED {sql}").out
    assert f"ReadSchema: struct<{schema}>\n" in plan

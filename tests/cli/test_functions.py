"""What each operator and function means. The cases are in functions.txt."""

import re
from pathlib import Path

import pytest

from support.tools import BAD_DATA, RESOURCE, ROOT, USAGE, pqquery, query

LINES = Path(__file__).with_name("functions.txt").read_text().splitlines()
CASES = dict(line.split(" => ") for line in LINES if line and not line.startswith("#"))
ERRORS = {"BAD_DATA": BAD_DATA, "USAGE": USAGE}


@pytest.mark.parametrize("options", [[], ["--disable-rule", "all"]])
def test_types_and_values(options):
    expressions = [expression for expression in CASES if CASES[expression] not in ERRORS]
    items = [f"typeof({e}) AS t{i}, CAST({e} AS STRING) AS v{i}" for i, e in enumerate(expressions)]
    [row] = query(f"SELECT {', '.join(items)} FROM range(1)", *options)

    def outcome(kind, text):
        return f"{kind} {'NULL' if text is None else repr(text) if kind == 'STRING' else text}"

    found = {e: outcome(row[f"t{i}"], row[f"v{i}"]) for i, e in enumerate(expressions)}
    assert {e: (found[e], CASES[e]) for e in found if found[e] != CASES[e]} == {}


def test_errors():
    for expression, outcome in CASES.items():
        if outcome in ERRORS:
            pqquery(f"SELECT {expression}", code=ERRORS[outcome])


@pytest.mark.parametrize(
    ("expression", "code", "saying"),
    [
        ("lenght('a')", USAGE, "did you mean 'length'"),
        ("substring('a')", USAGE, "takes 2 to 3 arguments, not 1"),
        ("year(id)", USAGE, "'year' cannot take (BIGINT)"),
        ("id + 9223372036854775806", BAD_DATA, "2 + 9223372036854775806 overflows BIGINT"),
        ("1 / id", BAD_DATA, "try_divide"),
        ("CAST(id * 100 AS TINYINT)", BAD_DATA, "200 overflows TINYINT"),
        ("repeat('ab', id * 4000000000000000000)", RESOURCE, "longer than"),
    ],
)
def test_errors_name_the_cause(expression, code, saying):
    pqquery.fails(code, f"SELECT {expression} FROM range(3)", saying=saying)


@pytest.mark.parametrize("options", [[], ["--disable-rule", "all"]])
def test_a_guard_keeps_rows_from_an_error(options):
    rows = query(
        """SELECT CASE WHEN id = 0 THEN -1 ELSE 6 div id END AS a,
                  id > 0 AND 6 div id = 3 AS b,
                  id = 0 OR 6 div id = 3 AS c,
                  coalesce(nullif(id, 3), 6 div id) AS d,
                  IF(id > 9, 1 div 0, 0) AS e
           FROM range(4)""",
        *options,
    )
    assert [list(row.values()) for row in rows] == [
        [-1, False, True, 0, 0],
        [6, False, False, 1, 0],
        [3, True, True, 2, 0],
        [2, False, False, 2, 0],
    ]


def test_lists_and_structs_are_chosen_row_by_row():
    choice = """CASE id WHEN 0 THEN array(named_struct('n', id))
                        WHEN 2 THEN array(named_struct('n', 7), NULL) END"""
    rows = query(f"SELECT {choice} AS x, try_element_at({choice}, -1).n AS n FROM range(3)")
    assert rows == [
        {"x": [{"n": 0}], "n": 0},
        {"x": None, "n": None},
        {"x": [{"n": 7}, None], "n": None},
    ]


def test_rand_is_drawn_once_a_row_and_now_once_a_query():
    [row] = query(
        """SELECT count(DISTINCT r) AS draws, min(r) >= 0 AND max(r) < 1 AS in_range,
                  count_if(r = r) AS same, count(DISTINCT t) AS times
           FROM (SELECT rand() AS r, now() AS t FROM range(10000))"""
    )
    assert row == {"draws": 10000, "in_range": True, "same": 10000, "times": 1}


def test_a_list_of_100000_values():
    values = ", ".join(str(3 * n) for n in range(100_000))
    sql = f"SELECT count(*) AS n FROM range(30000) WHERE id + 1 IN ({values})"
    assert pqquery("--format", "jsonl", stdin=sql).jsonl() == [{"n": 10000}]


def test_every_function_is_in_the_manual():
    manual = set(re.findall(r"\w+", (ROOT / "docs/functions.md").read_text().lower()))
    table = "".join(path.read_text() for path in (ROOT / "libpqfmt/src/plan/functions").glob("*.c"))
    names = " ".join(re.findall(r'^    [A-Z_]+\("([^"]+)"', table, re.MULTILINE)).lower()
    assert "substring" in names
    assert set(re.findall(r"\w+", names)) - manual == set()

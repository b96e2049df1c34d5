"""Large queries run, and those past a limit are refused."""

import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from sql.files import run
from support.caps import refuses
from support.tools import RESOURCE, pqquery


def rows_of(sql):
    return pqquery("--format", "csv", stdin=sql).csv()[1:]


def test_many_columns():
    inner = ", ".join(f"id + {i} AS c{i}" for i in range(10_000))
    outer = ", ".join(f"C{i}" for i in reversed(range(10_000)))
    rows = rows_of(f"SELECT {outer} FROM (SELECT {inner} FROM range(3)) WHERE c9 = 11")
    assert rows == [[str(2 + i) for i in reversed(range(10_000))]]


def test_long_in_list_crosses_a_join():
    items = ", ".join(str(3 * i) for i in range(100_000))
    sql = f"SELECT count(*) FROM range(30) a JOIN range(30) b USING (id) WHERE a.id IN ({items})"
    assert rows_of(sql) == [["10"]]


def test_long_chains():
    ors = " OR ".join(f"(id > {2 * i} AND id < {2 * i + 2})" for i in range(3000))
    assert rows_of(f"SELECT count(*) FROM range(100) WHERE {ors}") == [["50"]]
    unions = " UNION ALL ".join(f"SELECT {i} AS n" for i in range(3000))
    assert rows_of(f"SELECT count(*) FROM ({unions}) WHERE n % 3 = 0") == [["1000"]]


@pytest.mark.parametrize("options", [[], ["--disable-rule", "all"]])
def test_many_tables_between_commas(options):
    """Listed so that joining them in the order written would be a cross join of 15."""
    tables = ", ".join(f"range(100) t{i}" for i in [*range(0, 30, 2), *range(1, 30, 2)])
    chain = " AND ".join(f"t{i}.id = t{i + 1}.id" for i in range(29))
    assert run(f"SELECT count(*) FROM {tables} WHERE {chain} AND t7.id < 9", {}, *options) == [[9]]


def test_inlining_does_not_multiply_expressions():
    sql = "SELECT id AS n FROM range(3)"
    for _ in range(60):
        sql = f"SELECT n + n - n AS n FROM ({sql})"
    assert rows_of(f"SELECT n FROM ({sql}) WHERE n > 1") == [["2"]]


def chained_queries(count, definition):
    steps = ", ".join(f"q{i + 1} AS ({definition.format(f'q{i}')})" for i in range(count))
    return f"WITH q0 AS (SELECT id AS n FROM range(3)), {steps} SELECT * FROM q{count}"


def test_long_chain_of_steps():
    sql = chained_queries(400, "SELECT n + 1 AS n FROM {0} WHERE n > 0")
    assert run(sql, {}, "--memory-limit", "200MB") == [[401], [402]]


def test_rules_do_not_take_a_plan_past_the_limit():
    joins = " ".join(f"JOIN range(3) t{i} USING (id)" for i in range(600))
    assert rows_of(f"SELECT count(*) FROM range(3) {joins}") == [["3"]]


@pytest.mark.parametrize(
    ("sql", "saying"),
    [
        ("SELECT " + "(" * 100_000 + "1", "nests more than"),
        ("SELECT " + "1 + " * 100_000 + "1", "nests more than"),
        (chained_queries(3000, "SELECT * FROM {0}"), "nests more than"),
        (chained_queries(40, "SELECT * FROM {0} UNION ALL SELECT * FROM {0}"), "more than 50000"),
        (f"SELECT 1 FROM range(1) GROUP BY CUBE ({', '.join(['id'] * 13)})", "grouping sets"),
    ],
    ids=["parentheses", "sum", "with", "doubling", "cube"],
)
def test_limit(sql, saying):
    refuses(RESOURCE, pqquery, stdin=sql, saying=saying)


@pytest.mark.parametrize("pattern", ["xy+", "^é|y$", "(?<=x)y", "[^é]{2}", "é{1500}x", "z*"])
def test_a_long_text_is_searched_in_stretches(pattern):
    text = "".join("é" * (gap * gap) + "xy" for gap in range(1, 50))
    rows = rows_of(
        f"SELECT regexp_replace('{text}', '{pattern}', '-') = '{re.sub(pattern, '-', text)}' r"
    )
    assert rows == [["true"]]


def test_backtracking_keeps_to_the_memory_limit():
    sql = "SELECT regexp_extract(repeat('ab', 1000000 + id), '(a|b)*') FROM range(1)"
    pqquery.fails(RESOURCE, "--memory-limit", "64MB", sql, saying="in a regular expression")


@pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="needs /proc/PID/stat")
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT repeat('a', 2000000 + id) LIKE '%' || repeat('a_', 100000) || 'b%' FROM range(1)",
        "SELECT repeat('a', 21) || id RLIKE '^(a+)+$' FROM range(4096)",
        "SELECT repeat('a', 300000 + id) RLIKE '(?=.*[cd])a' FROM range(1)",
        "SELECT repeat('a', 100000 + id) RLIKE '(a|b)+[cd]' FROM range(1)",
    ],
)
def test_an_interrupt_stops_a_slow_pattern(sql):
    """Each would spend a minute or more on its one batch."""
    with subprocess.Popen(pqquery.command(sql)) as process:
        try:
            stat = Path(f"/proc/{process.pid}/stat")
            while process.poll() is None and int(stat.read_text().split()[13]) < 10:  # CPU ticks.
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            assert process.wait(10) == -signal.SIGINT
        finally:
            process.kill()

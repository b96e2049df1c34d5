"""Files that the four other writers make by default, through each tool and back to them."""

import json
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.peers import PEERS, read_with, write_with
from support.tools import pqinspect, pqquery, pqwrite, query

ROWS = 30_000
ENGINES = [*PEERS, pytest.param("spark", marks=pytest.mark.spark)]


@pytest.fixture(scope="module")
def table():
    rng = random.Random(2)
    draw = rng.randrange

    def column(arrow_type, value):
        return pa.array([value() if draw(10) else None for _ in range(ROWS)], arrow_type)

    def decimal(digits, scale):
        return column(
            pa.decimal128(digits, scale),
            lambda: Decimal(f"{draw(1 - 10**digits, 10**digits)}e-{scale}"),
        )

    return pa.table(
        {
            "id": range(ROWS),
            "flag": column(pa.bool_(), lambda: draw(3) == 0),
            "tiny": column(pa.int8(), lambda: draw(-128, 128)),
            "few": column(pa.int32(), lambda: draw(20) * 1000),
            "big": column(pa.int64(), lambda: draw(-(1 << 63), 1 << 63)),
            "single": column(pa.float32(), lambda: draw(-4000, 4000) / 8),
            "ratio": column(pa.float64(), lambda: rng.gauss(0, 1e6)),
            "city": column(pa.string(), lambda: rng.choice(["", "Kraków", "東京", 'a,"b"\n'])),
            # Long enough that a dictionary of them overflows and gives way to plain pages.
            "text": column(pa.string(), lambda: rng.randbytes(draw(60)).hex()),
            "day": column(pa.date32(), lambda: draw(-20_000, 40_000)),
            "moment": column(pa.timestamp("us"), lambda: draw(-(10**15), 3 * 10**15)),
            "cents": decimal(9, 2),
            "money": decimal(18, 4),
            "exact": decimal(38, 10),
            "nothing": pa.nulls(ROWS, pa.string()),
        }
    )


@pytest.fixture(scope="module", params=ENGINES)
def foreign(request, table, tmp_path_factory):
    path = tmp_path_factory.mktemp("foreign") / "table.parquet"
    if request.param != "spark":
        return write_with(request.param, table, path)
    source = write_with("pyarrow", table, path.with_name("source.parquet"))
    request.getfixturevalue("spark").read.parquet(str(source)).write.parquet(str(path))
    return path


def assert_equal(actual, table):
    assert actual.cast(table.schema).sort_by("id").equals(table)


def parse_jsonl(text, schema):
    """Reads printed rows back, without passing a decimal through a float."""
    rows = [json.loads(line, parse_float=str, parse_int=str) for line in text.splitlines()]
    columns = {name: pa.array([row[name] for row in rows]) for name in schema.names}
    return pa.table(columns)


def test_pqinspect_prints_every_value(foreign, table):
    printed = pqinspect("cat", foreign, "--format", "jsonl").out
    assert_equal(parse_jsonl(printed, table.schema), table)


def test_pqinspect_finds_no_fault(foreign):
    pqinspect("verify", foreign)


def test_pqwrite_keeps_every_value(foreign, table, tmp_path):
    pqwrite(foreign, "-o", tmp_path / "out.parquet", "--zorder", "few,day", "--bloom", "text")
    assert_equal(pq.read_table(tmp_path / "out.parquet"), table)


def test_pqquery_filters_and_groups(foreign, table, duck):
    sql = """SELECT city, count(*) AS n, count(text) AS texts, max(big) AS most, sum(tiny) AS total
        FROM t WHERE few IN (3000, 7000) AND day >= '2000-01-01' AND (cents > 0 OR flag)
        GROUP BY city ORDER BY city NULLS FIRST"""
    expected = duck.register("t", table).execute(sql).to_arrow_table().to_pylist()
    assert len(expected) == 5
    assert query(sql, t=foreign) == expected


@pytest.mark.parametrize("reader", ENGINES)
def test_they_read_our_query_results(reader, table, tmp_path, request):
    source, ours = write_with("pyarrow", table, tmp_path / "in.parquet"), tmp_path / "out.parquet"
    pqquery("-t", f"t={source}", "SELECT * FROM t", "-o", ours)
    if reader == "spark":
        assert_equal(request.getfixturevalue("spark").read.parquet(str(ours)).toArrow(), table)
    else:
        assert_equal(read_with(reader, ours), table)

"""Input just past each limit of docs/limits.md is refused.

The rest are in tests/unit/test_limits.c and tests/sql/test_sizes.py.
"""

import gzip
import struct

import pytest

from support.caps import all_refuse, capped, refuses
from support.footers import BINARY, I32, STRUCT, edit_footer
from support.tools import RESOURCE, USAGE, pqquery, pqwrite


def listed(template, count, between=", "):
    return between.join(template.format(i) for i in range(count))


@pytest.fixture
def small(tmp_path):
    path = tmp_path / "in.parquet"
    pqquery("SELECT 'a' AS v", "-o", path)
    return path


def test_footer(small):
    size = 2**30 + 1
    with small.open("r+b") as sparse:
        sparse.seek(4 + size)
        sparse.write(struct.pack("<I", size) + b"PAR1")
    all_refuse(RESOURCE, small, "past the limit of 1073741824")


def test_nesting_of_a_schema(small):
    def nest(footer):
        group = {3: [I32, 1], 4: [BINARY, b"v"], 5: [I32, 1]}  # Optional, with one child.
        assert footer[2][1][0] == STRUCT
        footer[2][1][1][1:1] = [group] * 201

    all_refuse(RESOURCE, edit_footer(small, small, nest), "limit of 200 levels")


def test_digits_of_a_decimal(small):
    def widen(footer):
        column = footer[2][1][1][1]
        del column[10]
        column.update({6: [I32, 5], 7: [I32, 0], 8: [I32, 1001]})  # DECIMAL(1001, 0)

    all_refuse(RESOURCE, edit_footer(small, small, widen), "limit of 1000")


TEXTS = {
    "deep.jsonl": ('{"v":' + "[" * 65 + "]" * 65 + "}", "more than 64 deep"),
    "deeper.jsonl": ('{"v":' + '{"v":[' * 100_000, "more than 64 deep"),
    "wide.csv": (f"{listed('c{}', 100_001, ',')}\n{listed('{}', 100_001, ',')}", "100000 columns"),
    "wide.jsonl": (listed('{{"c{}": 1}}', 100_001, "\n"), "100000 columns"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text(tmp_path, name):
    text, saying = TEXTS[name]
    (tmp_path / name).write_text(text)
    refuses(RESOURCE, pqwrite, name, "-o", "out.parquet", saying=saying, cwd=tmp_path)
    refuses(RESOURCE, pqquery, f"SELECT * FROM '{name}'", saying=saying, cwd=tmp_path)


@pytest.mark.unsanitized
@pytest.mark.parametrize("start", ['a,b\n1,2\n3,"', '{"a": 1}\n{"a": "'], ids=["csv", "json"])
def test_a_row_of_text(tmp_path, start):
    """Its quote stays open for 257 MiB, which are compressed to take no room."""
    mebibyte = gzip.compress(b"x" * 2**20)
    (tmp_path / "t.gz").write_bytes(gzip.compress(start.encode()) + 257 * mebibyte)
    refuses(RESOURCE, pqwrite, "t.gz", "-o", "o", saying="longer than 256 MiB", cwd=tmp_path)


def aliased(count, definition):
    items = ", ".join(f"{definition.format(f'a{i}')} AS a{i + 1}" for i in range(count))
    return f"SELECT id AS a0, {items} FROM range(1)"


QUERIES = {
    "type": ("SELECT CAST(NULL AS " + "ARRAY<" * 65 + "INT" + " >" * 65 + ")", "more than 64 deep"),
    "depth of an expression": (aliased(1001, "{0} + 1"), "nested more than 1000"),
    "terms": (aliased(22, "{0} + {0}"), "more than 4000000 terms"),
    "depth of a plan": (f"SELECT 1 FROM {listed('range(1) t{}', 1001)}", "more than 1000"),
    "their keys": (f"SELECT 1 FROM range(1) GROUP BY ROLLUP ({listed('id + {}', 64)})", "63 keys"),
    "string": (f"SELECT repeat('a', {2**30 + 1})", "longer than 1024 MiB"),
    "sequence": (f"SELECT sequence(1, {2**31})", "more than 2147483647 elements"),
}


@pytest.mark.parametrize("name", QUERIES)
def test_sql(name):
    sql, saying = QUERIES[name]
    refuses(RESOURCE, pqquery, stdin=sql, saying=saying)


@pytest.mark.parametrize(
    ("options", "code", "saying"),
    [
        (["--partition-by", "id"], RESOURCE, "--max-partitions"),
        (["--partition-by", "name"], RESOURCE, "256 bytes"),
        (["--bucket-by", "id:100001"], USAGE, "100000"),
        (["--zorder", listed("c{}", 9, ",")], USAGE, "8"),
    ],
    ids=["partitions", "directory name", "buckets", "curve keys"],
)
def test_layout(tmp_path, options, code, saying):
    sql = f"SELECT id, repeat('a', 251) AS name, {listed('id AS c{}', 9)} FROM range(10001)"
    refuses(code, pqquery, sql, "-o", tmp_path / "out", *options, saying=saying)
    assert list(tmp_path.iterdir()) == []


def test_partition_columns(small, tmp_path):
    folder = tmp_path / "t" / listed("k{}=1", 64, "/")
    (folder / "last=1").mkdir(parents=True)
    path = small.rename(folder / small.name)
    assert len(capped(pqquery, f"SELECT * FROM '{tmp_path}/t'").csv()[0]) == 65
    path.rename(folder / "last=1" / small.name)
    all_refuse(RESOURCE, tmp_path / "t", "over 64 partition columns")

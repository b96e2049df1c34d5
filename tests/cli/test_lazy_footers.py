"""Partitions that a query rules out are not opened, and that changes no answer."""

import json

import pytest

from support.tools import BAD_DATA, pqquery, pqwrite, query


@pytest.fixture
def lake(tmp_path):
    rows = "day,n\n" + "".join(f"{day},{day * 10 + n}\n" for day in range(9) for n in range(3))
    pqwrite("-", "-o", tmp_path / "lake", "--partition-by", "day", stdin=rows)
    return tmp_path / "lake"


def file_of(lake, day):
    (path,) = (lake / f"day={day}").glob("*.parquet")
    return path


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(n) AS s FROM t WHERE day = 4",
        "SELECT sum(n) AS s FROM t JOIN (SELECT id * 4 AS d FROM range(1, 2)) u ON day = d",
    ],
)
def test_other_partitions_are_never_opened(lake, tmp_path, sql):
    for day in (1, 2, 3, 5, 6, 7, 8):
        path = file_of(lake, day)
        path.write_bytes(bytes(path.stat().st_size))
    assert query(sql, "--profile", tmp_path / "p.json", t=lake) == [{"s": 123}]
    (scan,) = [
        s for s in json.loads((tmp_path / "p.json").read_text())["scans"] if s["table"] == "t"
    ]
    assert scan["files"] == {"total": 9, "read": 1}
    pqquery.fails(BAD_DATA, "-t", f"t={lake}", "SELECT count(*) FROM t", saying="not a Parquet")


def test_a_column_from_a_later_write_is_known_everywhere(lake):
    pqwrite("-", "-o", lake, "--append", "--partition-by", "day", stdin="day,n,note\n9,1,x\n")
    assert query("SELECT * FROM t WHERE day = 1 AND n = 10", t=lake) == [
        {"n": 10, "note": None, "day": 1}
    ]


def test_a_file_that_belies_its_name_is_refused(lake):
    pqwrite("-", "-o", file_of(lake, 5), "--overwrite", stdin="n,note\n1,x\n")
    pqquery.fails(BAD_DATA, "-t", f"t={lake}", "SELECT * FROM t", saying=["day=5", "another name"])

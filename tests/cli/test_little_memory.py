"""With little memory, a job spills in time and starts only the threads that it can afford."""

import resource

import pytest

from support.tools import is_sanitized, pqquery, query

ROWS, CAP = 4_000_000, 60 << 20


@pytest.mark.skipif(is_sanitized(), reason="a sanitizer reserves terabytes")
@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_the_default_limit_heeds_ulimit(kind):
    sql = f"SELECT count(*) FROM (SELECT DISTINCT id * 1000003, -id FROM range({ROWS}))"
    result = pqquery(sql, preexec_fn=lambda: resource.setrlimit(kind, (CAP, CAP)))
    assert result.out.split()[-1] == str(ROWS)


def test_long_rows_leave_room_for_fewer_threads(tmp_path):
    path, rows, length = tmp_path / "t.parquet", 40_000, 1000
    source = f"SELECT id, concat(id % 10, repeat('x', {length - 1})) AS s FROM range({rows})"
    pqquery(source, "-o", path, "--column-encoding", "s=plain", "--compression", "none")
    limits = ("--threads", 8, "--memory-limit", "10MB")
    assert query("SELECT sum(length(s)) AS n FROM t", *limits, t=path) == [{"n": rows * length}]

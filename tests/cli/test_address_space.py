"""Under `ulimit -v` or `-d`, the default memory limit is low enough that a job spills in time."""

import resource

import pytest

from support.tools import is_sanitized, pqquery

ROWS, CAP = 4_000_000, 60 << 20


@pytest.mark.skipif(is_sanitized(), reason="a sanitizer reserves terabytes")
@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_a_large_aggregate_spills(kind):
    sql = f"SELECT count(*) FROM (SELECT DISTINCT id * 1000003, -id FROM range({ROWS}))"
    result = pqquery(sql, preexec_fn=lambda: resource.setrlimit(kind, (CAP, CAP)))
    assert result.out.split()[-1] == str(ROWS)

"""A short run of the random queries; see random_sql/ for a long one."""

import pytest

from interop.random_sql.compare import Trial

QUERIES = 30


@pytest.mark.parametrize("seed", range(8))
def test_every_way_of_running_a_query_agrees_with_duckdb(seed, tmp_path):
    trial = Trial(seed, tmp_path)
    assert "\n\n".join(trial.faults(QUERIES)) == ""
    assert trial.tally["agreeing on some rows"] >= QUERIES // 4

"""Queries whose answer a wrong skip or rewrite would change: see testdata/cases."""

import json

import pytest

from sql.files import PLAIN, run, show
from support.tools import TESTDATA, pqwrite

FOLDER = TESTDATA / "cases"
CASES = [json.loads(line) for line in (FOLDER / "cases.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def rewrite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rewritten")

    def rewritten(path):
        copy = folder / f"{path.stem}.parquet"
        if not copy.exists():
            pqwrite(path, "-o", copy, "--row-group-rows", 6, "--page-rows", 2)
        return copy

    return rewritten


def in_any_order(rows):
    return sorted([show(value) for value in row] for row in rows)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, rewrite):
    tables = {name: FOLDER / path for name, path in case["tables"].items()}
    rewritten = {name: rewrite(path) for name, path in tables.items()}
    expected = in_any_order(case["rows"])
    assert in_any_order(run(case["sql"], tables)) == expected
    assert in_any_order(run(case["sql"], tables, *PLAIN)) == expected
    assert in_any_order(run(case["sql"], rewritten)) == expected

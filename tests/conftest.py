"""Fixtures for all tests of the tools. Running the tools is in support/tools.py."""

import os
from importlib.util import find_spec
from pathlib import Path

import pytest

from support import tools
from support.spark import start_spark

HAVE_PEERS = all(map(find_spec, ["duckdb", "polars", "pyarrow", "pyspark"]))
collect_ignore = [] if HAVE_PEERS else ["interop"]


def pytest_report_header():
    return [] if HAVE_PEERS else ["tests/interop is left out; `tools/setup peers` enables it"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    sanitized = tools.is_sanitized()
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker(pytest.mark.spark)
        if sanitized and item.get_closest_marker("unsanitized"):
            item.add_marker(pytest.mark.skip(reason="sanitizers change memory use"))


def peers():
    if not HAVE_PEERS:
        pytest.skip("needs `tools/setup peers`")
    from support import peers

    return peers


@pytest.fixture
def duck():
    """A DuckDB connection."""
    with peers().connect_duckdb() as connection:
        yield connection


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One Spark session for the whole run, on loopback only."""
    pytest.importorskip("pyspark", reason="needs `tools/setup peers`")
    session = start_spark(tmp_path_factory.mktemp("spark"))
    yield session
    session.stop()


@pytest.fixture(scope="session")
def parquet_testing():
    """The directory of Apache's test files."""
    if not os.environ.get("PARQUET_TEST_DATA"):
        pytest.skip("PARQUET_TEST_DATA is not set")
    return Path(os.environ["PARQUET_TEST_DATA"])

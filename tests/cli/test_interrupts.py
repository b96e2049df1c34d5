"""Ctrl-C ends a job that would otherwise run for hours, and leaves things as they were."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.tools import RESOURCE, pqquery, pqwrite

ROWS = "SELECT id, id * 7919 % 1000003 AS v, id % 5 AS k FROM range(1000000000000)"
JOBS = {
    "a file": [ROWS, "-o", "old.parquet"],
    "a sort": [ROWS, "-o", "old.parquet", "--sort", "v"],
    "partitions": [ROWS, "-o", "old", "--partition-by", "k"],
    "groups": [f"SELECT id, count(*) FROM ({ROWS}) GROUP BY id", "-o", "old.parquet"],
}
OPTIONS = ["--overwrite", "--memory-limit", "64MB", "--threads", 2, "--temp-dir", "."]


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pqwrite("-", "-o", "old.parquet", stdin="k,v\n1,2\n")
    pqwrite("old.parquet", "-o", "old", "--partition-by", "k")
    return contents()


def has_written(process):
    """To its output or to its temporary file."""
    counts = dict(map(str.split, Path(f"/proc/{process.pid}/io").read_text().splitlines()))
    return int(counts["wchar:"]) > 10_000


@pytest.mark.skipif(not os.path.exists("/proc/self/io"), reason="needs /proc/PID/io")
@pytest.mark.parametrize("job", JOBS)
def test_an_interrupt_cleans_up(old, job):
    with subprocess.Popen(pqquery.command(*JOBS[job], *OPTIONS)) as process:
        try:
            while process.poll() is None and not has_written(process):
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == -signal.SIGINT
        finally:
            process.kill()
    assert contents() == old


@pytest.mark.parametrize("job", JOBS)
def test_a_file_size_limit_cleans_up(old, job):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    pqquery.fails(RESOURCE, *JOBS[job], *OPTIONS, saying="File too large", preexec_fn=limit_files)
    assert contents() == old

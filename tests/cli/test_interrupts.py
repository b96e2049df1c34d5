"""Ctrl-C, a full disk or a file that shrinks ends a job, and leaves things as they were."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.tools import BAD_DATA, RESOURCE, pqquery, pqwrite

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


def test_a_full_disk_is_an_error(old):
    pqwrite.fails(RESOURCE, "old.parquet", "-o", "/dev/full", saying="No space left")


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_a_file_that_shrinks_is_an_error(tmp_path, name):
    """The query waits for its output to be read, and meanwhile the file is cut."""
    path, rows = tmp_path / name, "SELECT id * 7919 % 1000003 AS v FROM range(3000000)"
    path.write_bytes(pqquery(rows, *(["-o", "-"] if name == "t.parquet" else [])).raw)
    command = pqquery.command(f"SELECT v FROM '{path}'", "--threads", 1)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(1)
        os.truncate(path, 1000)
        message = process.communicate(timeout=120)[1]
    assert process.returncode in (BAD_DATA, RESOURCE) and name.encode() in message

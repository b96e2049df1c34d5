"""Nothing is lost: a dataset is the old one or the new one, whatever happens to the writer."""

import fnmatch
import os
import re
import resource
import shutil
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support.tools import (
    BAD_DATA,
    RESOURCE,
    SANITIZER_OPTIONS,
    UNSUPPORTED,
    USAGE,
    pqinspect,
    pqwrite,
)

OLD = "day,n\n1,10\n2,20\n3,30\n"
NEW = "day,n\n2,21\n4,41\n"
MODES = {
    "overwrite": ["new.csv", "-o", "lake/t", "--partition-by", "day", "--overwrite"],
    "append": ["new.csv", "-o", "lake/t", "--append"],
    "partitions": ["new.csv", "-o", "lake/t", "--overwrite-partitions"],
    "compact": ["lake/t", "--compact"],
    "in place": ["lake/t", "-o", "lake/t", "--bucket-by", "n:2", "--overwrite"],
    "index": ["lake/t", "-o", "lake/t", "--index-only", "--bloom", "n", "--overwrite"],
}
CHANGES = "/^(mkdir|rename|link|unlink|rmdir|fsync|writev|chmod)(at2?)?$"
needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")


def rows(path):
    """A dataset's (day, n) pairs."""
    return sorted((r["day"], r["n"]) for r in pqinspect("cat", path, "--format", "jsonl").jsonl())


def contents(root):
    """Every file's directory and bytes, hidden ones too. Not its name, which holds a time."""
    return sorted(
        (str(path.parent.relative_to(root)), path.read_bytes())
        for path in root.rglob("*")
        if path.is_file()
    )


@pytest.fixture
def tmp_path():
    """In memory where possible, since these tests flush thousands of times."""
    with TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as name:
        yield Path(name)


@pytest.fixture
def table(tmp_path, monkeypatch):
    """lake/t, with two files in day=1 and in day=2, and one in day=3."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new.csv").write_text(NEW)
    pqwrite("-", "-o", "lake/t", "--partition-by", "day", stdin=OLD)
    pqwrite("-", "-o", "lake/t", "--append", stdin="day,n\n1,11\n2,22\n")
    return tmp_path / "lake/t"


def traced(args, *options):
    command = ["strace", "-o", "trace", "-e", f"trace={CHANGES}", *options]
    env = {**os.environ, **SANITIZER_OPTIONS, "ASAN_OPTIONS": "exitcode=99:detect_leaks=0"}
    return subprocess.run(
        [*command, *pqwrite.command(*args, "--threads", 1)], capture_output=True, env=env
    )


def clear_up(table):
    """Even a run that is refused clears away a dead one's leftovers."""
    pqwrite("new.csv", "-o", table, "--partition-by", "day", code=USAGE)
    assert os.listdir(table.parent) == ["t"]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("overwrite", [(2, 21), (4, 41)]),
        ("append", [(1, 10), (1, 11), (2, 20), (2, 21), (2, 22), (3, 30), (4, 41)]),
        ("partitions", [(1, 10), (1, 11), (2, 21), (3, 30), (4, 41)]),
        ("compact", [(1, 10), (1, 11), (2, 20), (2, 22), (3, 30)]),
        ("in place", [(1, 10), (1, 11), (2, 20), (2, 22), (3, 30)]),
        ("index", [(1, 10), (1, 11), (2, 20), (2, 22), (3, 30)]),
    ],
)
def test_each_mode_leaves_the_right_rows(table, mode, expected):
    table.chmod(0o750)
    pqwrite(*MODES[mode])
    assert rows(table) == expected
    assert os.listdir(table.parent) == ["t"]
    assert table.stat().st_mode & 0o777 == 0o750


@needs_strace
@pytest.mark.parametrize(
    ("mode", "fault"),
    [(mode, "signal=KILL") for mode in ["overwrite", "append", "partitions", "compact"]]
    + [("partitions", "error=ENOSPC")],
)
def test_a_fault_at_any_step_leaves_the_old_dataset_or_the_new(table, tmp_path, mode, fault):
    saved = shutil.copytree(table, tmp_path / "saved")
    old = contents(table)
    assert traced(MODES[mode]).returncode == 0
    new = contents(table)
    calls = re.findall(r"^(\w+)\(.* = (-?)", (tmp_path / "trace").read_text(), re.MULTILINE)
    counts = Counter()
    outcomes = set()
    for call, failed in calls:
        counts[call] += 1
        if failed or (call in ("fsync", "writev") and fault == "signal=KILL"):
            continue  # A kill here leaves the same names as one at the next step.
        if contents(table) != old:
            shutil.rmtree(table)
            shutil.copytree(saved, table)
        injection = f"inject={call}:{fault}:when={counts[call]}"
        done = traced(MODES[mode], "-e", injection)
        found = contents(table)
        assert found in (old, new), injection
        if fault == "signal=KILL":
            assert done.returncode == -signal.SIGKILL, injection
        else:
            assert done.returncode in (0, RESOURCE), done.stderr
            told_written = done.returncode == 0 or b"was written" in done.stderr
            assert told_written == (found == new), (injection, done.stderr)
        outcomes.add(found == new)
        if os.listdir(table.parent) != ["t"]:
            clear_up(table)
            assert contents(table) == found
    assert outcomes == {False, True}


@needs_strace
def test_a_file_that_lands_in_the_old_directory_survives_a_crash(table, tmp_path):
    pqwrite(*MODES["append"])  # From here on, each append takes the same steps.
    assert traced(MODES["append"]).returncode == 0
    before_swap = (tmp_path / "trace").read_text().partition("RENAME_EXCHANGE")[0]
    directory = os.open(table / "day=3", os.O_RDONLY)
    # Killed at the first flush after the directories have changed places.
    kill = f"inject=fsync:signal=KILL:when={before_swap.count('fsync(') + 1}"
    assert traced(MODES["append"], "-e", kill).returncode == -signal.SIGKILL
    os.close(os.open("_late", os.O_CREAT, dir_fd=directory))
    os.close(directory)
    assert not (table / "day=3/_late").exists()
    clear_up(table)
    assert (table / "day=3/_late").exists()


@pytest.mark.parametrize("mode", MODES)
def test_a_full_disk_leaves_the_old_dataset(table, mode):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    old = contents(table.parent)
    pqwrite.fails(RESOURCE, *MODES[mode], saying="File too large", preexec_fn=limit_files)
    assert contents(table.parent) == old


@contextmanager
def writer_in_progress(*args):
    """A pqwrite of NEW that has begun to read, and that ends with the block."""
    with subprocess.Popen(pqwrite.command("-", "-q", *args), stdin=subprocess.PIPE) as writer:
        writer.stdin.write(NEW.encode() + b"\n" * (1 << 18))  # More than a pipe holds.
        writer.stdin.flush()
        yield
    assert writer.returncode == 0


@pytest.mark.parametrize("mode", ["overwrite", "append", "partitions"])
def test_a_file_added_meanwhile_is_kept(table, mode):
    with writer_in_progress(*MODES[mode][1:]):
        pqwrite("-", "-o", table / "day=2/theirs.parquet", stdin="n\n99\n")
    assert {(2, 99), (2, 21), (4, 41)} <= set(rows(table))


def test_a_file_added_after_the_input_was_listed_is_kept(table, tmp_path):
    old, pipe = rows(table), tmp_path / "more.parquet"
    more = pqwrite("-", "-o", "-", stdin="day,n\n5,50\n").raw
    os.mkfifo(pipe)
    command = pqwrite.command(table, pipe, "-o", table, "--overwrite", "--partition-by", "day")
    with subprocess.Popen(command) as writer, pipe.open("wb") as opened_after_listing:
        pqwrite("-", "-o", table / "day=2/theirs.parquet", stdin="n\n99\n")
        opened_after_listing.write(more)
    assert writer.returncode == 0
    assert rows(table) == sorted([*old, (2, 99), (5, 50)])


def test_a_second_writer_is_refused(table):
    with writer_in_progress("-o", table, "--append"):
        for args in [*MODES.values(), ["new.csv", "-o", table / "day=1", "--append"]]:
            pqwrite.fails(USAGE, *args, saying="another process is writing")


def test_an_existing_dataset_is_refused_without_a_mode(table):
    old = contents(table)
    pqwrite.fails(USAGE, "new.csv", "-o", table, "--partition-by", "day", saying="--append")
    pqwrite.fails(USAGE, "new.csv", "-o", table, saying="--overwrite")
    assert contents(table) == old


@pytest.mark.parametrize("stranger", ["notes.txt", "day=1/raw.csv", ".git/HEAD", "t2/a.parquet"])
def test_overwrite_refuses_a_directory_of_other_things(table, stranger):
    (table / stranger).parent.mkdir(exist_ok=True)
    (table / stranger).write_text("precious")
    old = contents(table)
    pqwrite.fails(USAGE, *MODES["overwrite"], saying=stranger.partition("/")[0])
    pqwrite(*MODES["partitions"])
    assert (table / stranger).read_text() == "precious"
    assert [entry for entry in old if entry[0] != "day=2"] == [
        entry for entry in contents(table) if entry[0] not in ("day=2", "day=4")
    ]


def test_overwrite_takes_other_writers_markers_and_spellings(table):
    (table / "_SUCCESS").touch()
    (table / "day=2").rename(table / "day=%302")
    (table / "day=%302/.part-00000.parquet.crc").touch()
    pqwrite(*MODES["partitions"])
    assert sorted(os.listdir(table)) == ["_SUCCESS", "day=1", "day=2", "day=3", "day=4"]
    pqwrite(*MODES["overwrite"])
    assert sorted(os.listdir(table)) == ["day=2", "day=4"]


def test_a_file_is_overwritten_by_a_directory_and_a_link_is_followed(table, tmp_path):
    pqwrite("new.csv", "-o", "one")
    pqwrite.fails(USAGE, "new.csv", "-o", "one", "--append", saying="is a file")
    pqwrite("one", "-o", "one", "--partition-by", "day", "--overwrite")
    (tmp_path / "link").symlink_to("one")
    pqwrite("new.csv", "-o", "link", "--append")
    assert (tmp_path / "link").is_symlink()
    assert rows(tmp_path / "one") == [(2, 21), (2, 21), (4, 41), (4, 41)]


def test_rows_that_do_not_fit_the_dataset_are_refused(table):
    old = contents(table)
    append = ["-", "-o", table, "--append"]
    pqwrite.fails(USAGE, *append, "--partition-by", "n", stdin=NEW, saying="partitioned by day")
    pqwrite.fails(USAGE, *append, stdin="a,n\n1,2\n", saying="day")
    pqwrite.fails(BAD_DATA, *append, stdin="day,n\n1,x\n", saying=["'n'", "STRING"])
    assert contents(table) == old


@pytest.mark.parametrize("mode", MODES)
def test_a_delta_table_is_left_alone(table, mode):
    (table / "_delta_log").mkdir()
    (table / "_delta_log/00000000000000000000.json").write_text("{}")
    pqwrite.fails(UNSUPPORTED, *MODES[mode], saying="Delta")


@pytest.mark.parametrize("log", ["_delta_log", "_spark_metadata"])
@pytest.mark.parametrize("command", [["lake", "--compact"], ["new.csv", "-o", "lake", "--append"]])
def test_a_table_with_a_log_is_left_alone_at_any_depth(table, command, log):
    (table / log).mkdir()
    old = contents(table)
    pqwrite.fails(UNSUPPORTED, *command, saying="lake/t")
    assert contents(table) == old


def test_a_folder_of_tables_is_not_taken_for_a_dataset(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    pqwrite("-", "-o", folder / "sales.parquet", stdin="id,day,n\n1,2,3\n")
    pqwrite("-", "-o", folder / "stores.parquet", stdin="id,name,city\n1,x,y\n")
    old = contents(folder)
    both = ["sales.parquet", "stores.parquet"]
    pqwrite.fails(USAGE, folder, "--compact", saying=both)
    pqwrite.fails(USAGE, "-", "-o", folder, "--overwrite", stdin=NEW, saying=both)
    assert contents(folder) == old
    pqwrite("-", "-o", folder / "stores.parquet", "--overwrite", stdin="day,n,new\n4,5,x\n")
    pqwrite(folder, "--compact")
    assert (rows(folder), len(contents(folder))) == ([(2, 3), (4, 5)], 1)


@pytest.mark.parametrize("compacted", ["", "day=1"])
def test_compaction_keeps_a_key_that_only_some_files_store(table, compacted):
    """Polars writes partition keys into its files."""
    pqwrite("-", "-o", table / "day=1/0.parquet", stdin="day,n\n1,12\n")
    old = rows(table)
    pqwrite(table / compacted, "--compact")
    assert (rows(table), len(os.listdir(table / "day=1"))) == (old, 1)


def test_appended_columns_are_checked_against_every_file(table):
    append = ["-", "-o", table, "--append"]
    pqwrite(*append, stdin="day,n,late\n9,1,5\n")
    pqwrite.fails(BAD_DATA, *append, stdin="day,n,late\n9,1,x\n", saying=["'late'", "BIGINT"])


def test_appended_text_takes_the_datasets_types(tmp_path):
    append = ["-", "-o", tmp_path / "t", "--append"]
    schema = "n INT, zip STRING, price DECIMAL(9,2), day DATE, tags ARRAY<INT>"
    pqwrite(*append, "--schema", schema, stdin="1,00123,1.50,2024-01-31,[1]\n")
    pqwrite(*append, stdin="n,zip,price,day,tags\n2,10115,0.1,,\n")
    pqwrite(*append, stdin='{"n": 3, "zip": 7, "price": 2, "day": null, "tags": []}')
    assert pqinspect("cat", tmp_path / "t", "--format", "csv").out.splitlines()[1:] == [
        "1,00123,1.50,2024-01-31,[1]",
        "2,10115,0.10,,",
        "3,7,2.00,,[]",
    ]
    pqwrite.fails(BAD_DATA, *append, stdin="n,price\n4,0.125\n", saying=["line 2", "0.125"])
    # Its zeros would be lost, though they come after the sample.
    pqwrite.fails(BAD_DATA, *append, stdin="n\n" + "1234567\n" * 150_000 + "007\n", saying="STRING")


def test_compaction_merges_small_files_once(table):
    (lone,) = (table / "day=3").glob("*.parquet")
    before = lone.stat()
    (table / "day=1/README").write_text("kept")
    pqwrite(*MODES["compact"])
    names = sorted(table.rglob("*"))
    assert [len(fnmatch.filter(os.listdir(d), "*.parquet")) for d in table.iterdir()] == [1, 1, 1]
    assert os.path.samestat(before, lone.stat())
    assert (table / "day=1/README").read_text() == "kept"
    assert "nothing to compact" in pqwrite(*MODES["compact"]).err
    assert sorted(table.rglob("*")) == names

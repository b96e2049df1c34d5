"""pqwrite's command line, and what it leaves on disk."""

import fcntl
import resource
import stat
import subprocess

import pytest

from support.tools import BAD_DATA, RESOURCE, USAGE, pqinspect, pqwrite

ROWS = 30000
TEXT = "id,kind,note\n" + "".join(f"{n},k{n % 3},note {n * 7919 % ROWS}\n" for n in range(ROWS))


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in.csv").write_text(TEXT)
    return tmp_path / "in.csv"


@pytest.fixture
def output(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out/t.parquet"


def test_rows_come_back(source, output):
    assert f"wrote {ROWS} rows" in pqwrite(source, "-o", output, "--verify").err
    assert pqinspect("cat", output).out == TEXT
    assert list(output.parent.iterdir()) == [output]


def test_bytes_depend_on_the_rows_alone(source, tmp_path):
    layout = ["--row-group-rows", 7000, "--page-rows", 999, "--bloom", "note"]
    expected = pqwrite(source, "-o", "-", "--threads", 1, *layout).raw
    for threads, cpu, rows in (8, "portable", 100), (3, "avx2", 5000), (2, "avx512", ROWS):
        other = tmp_path / f"{rows}.parquet"
        pqwrite(source, "-o", other, "--row-group-rows", rows, "--column-encoding=note=dictionary")
        again = pqwrite(other, "-o", "-", "--threads", threads, *layout, env={"PQFMT_CPU": cpu})
        assert again.raw == expected


def test_a_pipe_gets_one_file_when_types_change_late(output):
    text = "id\n" + "1234567\n" * 2_000_000 + "last\n"
    output.write_bytes(pqwrite("-", "-o", "-", stdin=text).raw)
    assert pqinspect("cat", output).out == text


def test_a_pipe_cannot_be_verified(source):
    assert pqwrite.fails(USAGE, source, "-o", "-", "--verify", saying="--verify").raw == b""


def test_an_existing_file_is_kept_unless_told(source, output):
    output.write_text("old")
    output.chmod(0o640)
    pqwrite.fails(USAGE, source, "-o", output, saying="--overwrite")
    assert output.read_text() == "old"
    link = output.with_name("link")
    link.symlink_to(output)
    pqwrite(source, "-o", link, "--overwrite")
    pqwrite(output, "-o", output, "--overwrite", "--compression", "gzip")
    assert link.is_symlink() and stat.S_IMODE(output.stat().st_mode) == 0o640
    assert pqinspect("cat", output).out == TEXT


def test_a_failed_write_leaves_the_old_file(source, output):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    output.write_text("old")
    command = source, "-o", output, "--overwrite"
    pqwrite.fails(RESOURCE, *command, saying=str(output), preexec_fn=limit_file_size)
    source.write_text(TEXT + "1,2,3,4\n")
    pqwrite.fails(BAD_DATA, *command, saying=str(ROWS + 2))
    assert output.read_text() == "old"
    assert list(output.parent.iterdir()) == [output]


def test_a_draft_bars_others_until_its_writer_dies(source, output):
    killed_at_flush = ["strace", "-o/dev/null", "-f", "-einject=fsync:signal=KILL"]
    subprocess.run(killed_at_flush + pqwrite.command(source, "-o", output), check=False)
    (draft,) = output.parent.iterdir()
    assert draft.name.startswith(".")
    with draft.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        pqwrite.fails(USAGE, source, "-o", output, saying="another process")
    pqwrite(source, "-o", output)
    assert list(output.parent.iterdir()) == [output]


def test_dry_run_writes_nothing(source, output):
    shown = pqwrite(source, "-o", output, "--dry-run", "--zorder", "id,note").out
    assert "kind" in shown and "STRING" in shown
    pqwrite.fails(USAGE, source, "--dry-run", "--sort", "idd", saying="did you mean 'id'")
    assert not list(output.parent.iterdir())


def test_bloom_notes(source, output):
    def notes(*options):
        return pqwrite(source, "-o", output, "--overwrite", *options).err

    assert "'kind' is written, but will not help" in notes("--bloom", "kind")
    assert "'id' misses fpp=0.05" in notes("--bloom", "id:ndv=100,fpp=0.05,note")
    assert "Bloom" not in notes("--bloom", "id:ndv=1000000000,note")
    assert output.stat().st_size < 500_000
    assert notes("--bloom", "kind", "-q") == ""


def test_names_may_be_quoted(output):
    text = '"a,b","c:""d"\n1,1\n1,2\n'
    pqwrite("-", "-o", output, "--sort", '`a,b`, "c:""d":DESC', stdin=text)
    assert pqinspect("cat", output).csv()[1:] == [["1", "2"], ["1", "1"]]


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        ("--bloom idd", "did you mean 'id'"),
        ("--bloom id:fpp=1", "between 0 and 1"),
        ("--bloom id:fpp=0.1x", "between 0 and 1"),
        ("--bloom id:size=4", "fpp=P and ndv=N"),
        ("--bloom id,", "lacks a column name"),
        ("--sort id:dsec", "did you mean 'desc'"),
        ("--zorder `id", "quote is not closed"),
        ("--compression zsdt", "did you mean 'zstd'"),
        ("--compression zstd:99", "takes a level from"),
        ("--compression snappy:1", "no levels"),
        ("--column-encoding note=delta_binary_packed", "'note' is stored as BYTE_ARRAY"),
        ("--bucket-by id", "id:16"),
        ("--row-group-rows 0", "--row-group-rows"),
        ("--overwrite --append", "only one of"),
        ("--index-only", "--bloom"),
        ("--index-only --bloom id --sort id", "--sort cannot apply"),
        ("--compact", "in place"),
    ],
)
def test_wrong_usage(source, output, options, saying):
    pqwrite.fails(USAGE, source, "-o", output, *options.split(), saying=saying)
    assert not list(output.parent.iterdir())


def test_filters_are_added_to_the_files_of_a_glob(source, tmp_path):
    table, copy = tmp_path / "table", tmp_path / "copy"
    pqwrite(source, "-o", table, "--partition-by", "kind")
    indexing = [table / "kind=k[01]/*", "--index-only", "--bloom", "note", "--overwrite"]
    pqwrite(*indexing, "-o", copy)
    assert sorted(path.name for path in copy.iterdir()) == ["kind=k0", "kind=k1"]
    assert pqinspect("verify", copy, "--format", "json").json()["bloom_filters"] == 2
    pqwrite.fails(USAGE, *indexing, "-o", table, saying="would drop the files")
    assert len(list(table.iterdir())) == 3

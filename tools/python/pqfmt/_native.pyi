"""The C API, from native/. A handle keeps the arguments that it was made from alive."""

from collections.abc import Callable
from typing import NewType, TypeAlias

Job = NewType("Job", object)
Strings = NewType("Strings", object)
Input = NewType("Input", object)
Session = NewType("Session", object)
Query = NewType("Query", object)
Layout = NewType("Layout", object)
Assembly = NewType("Assembly", object)
Ranges = NewType("Ranges", object)

Reader: TypeAlias = Callable[[list[tuple[int, memoryview]]], None]
Opener: TypeAlias = Callable[[str, int], Reader]
Write: TypeAlias = Callable[[bytes], object]
Written: TypeAlias = tuple[int, int, int, int]

version: str

def job(
    threads: int,
    memory_limit: int,
    temp_dir: bytes,
    stops_on_interrupt: bool,
    notes: list[bytes],
    /,
) -> Job: ...
def is_interrupted(job: Job, /) -> bool: ...
def strings(texts: tuple[bytes, ...], /) -> Strings: ...
def input(
    job: Job,
    paths: Strings | None,
    text: tuple[object, ...],
    opener: Opener = ...,
    size: int = ...,
    /,
) -> Input:
    """Local paths or, with an opener, one remote file."""

def manifest(
    job: Job,
    name: str,
    files: object,
    columns: object,
    stored_names: object,
    names_decide: bool,
    opener: Opener | None,
    /,
) -> Input:
    """The streams of pqfmt/manifest.h are given as Arrow stream capsules, or None."""

def session(job: Job, tables: tuple[tuple[str, object], ...], no_prune: str | None, /) -> Session:
    """Each table is an Input or an Arrow stream capsule."""

def prepare(session: Session, sql: str, /) -> Query: ...
def scan(session: Session, table: str, columns: Strings | None, where: str | None, /) -> Query: ...
def export(query: Query, string_views: bool, /) -> object: ...
def print(query: Query, format: int, write: Write, /) -> None: ...
def profile(query: Query, as_html: bool, /) -> bytes: ...
def explanation(query: Query, /) -> bytes | None: ...
def layout(job: Job, settings: list[tuple[str, str | None, bytes, int, float]], /) -> Layout: ...
def write(layout: Layout, data: object, path: bytes, /) -> Written:
    """`data` is an Input, a Query or an Arrow stream capsule."""

def assembly(
    layout: Layout, columns: object, path: bytes, /
) -> tuple[Assembly, bytes, list[str], list[int]]:
    """Also its directory, its partition keys and its key columns. See pqfmt/distribute.h."""

def commit(assembly: Assembly, pieces: Strings | None, count: int, /) -> None: ...
def ranges(layout: Layout, sample: object, count: int, /) -> Ranges: ...
def find_ranges(ranges: Ranges, rows: object, count: int, /) -> bytes:
    """A uint32 for each row."""

def list_files(input: Input, /) -> list[tuple[str, int, dict[str, str | None]]]:
    """Each file's path, size and partition."""

def inspect(
    job: Job,
    report: int,
    input: Input | None,
    paths: Strings | None,
    columns: Strings | None,
    values: Strings | None,
    row_group: int,
    sql: str | None,
    format: int,
    write: Write,
    /,
) -> int:
    """Returns the number of faults that verifying found."""

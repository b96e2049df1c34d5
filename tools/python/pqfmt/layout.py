"""The options that say how Parquet is laid out. docs/layout.md explains each."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict, cast

from pqfmt._job import Names, Size, byte_count, count, names
from pqfmt.errors import UsageError


class Bloom(NamedTuple):
    """A Bloom filter's false-positive rate, and the distinct values to size it for."""

    fpp: float = 0.01
    ndv: int | None = None


class FileLayout(TypedDict, total=False):
    """What holds within a file or a partition."""

    bloom: Names | Mapping[str, float | Bloom] | None
    sort: str | Sequence[str | tuple[str, str]] | None
    zorder: Names | None
    hilbert: Names | None
    compression: str | Mapping[str | None, str] | None
    encoding: Mapping[str, str] | None
    row_group_rows: int | None
    row_group_size: Size | None
    page_rows: int | None
    page_size: Size | None
    file_size: Size | None
    verify: bool


class Layout(FileLayout, total=False):
    partition_by: Names | None
    bucket_by: tuple[str, int] | None
    max_partitions: int | None


class Setting(NamedTuple):
    """One call of a pq_layout function: see native/write.c."""

    what: str
    column: str | None = None
    text: bytes = b""
    number: int = 0
    rate: float = 0


def blooms(layout: FileLayout) -> dict[str, Bloom]:
    given = layout.get("bloom")
    if not isinstance(given, Mapping):
        return dict.fromkeys(names(given), Bloom())
    return {name: it if isinstance(it, Bloom) else Bloom(it) for name, it in given.items()}


def sort_keys(layout: FileLayout) -> list[tuple[str, bool]]:
    """Each key's column, and whether it descends."""
    given: Any = layout.get("sort")
    keys = []
    for key in cast(list[Any], names(given)):
        if isinstance(key, str):
            column, _, direction = key.rpartition(":")
            key = (column, direction) if direction.lower() in ("asc", "desc") else (key, "asc")
        if key[1].lower() not in ("asc", "ascending", "desc", "descending"):
            raise UsageError(f"a sort key's direction must be 'asc' or 'desc', not {key[1]!r}")
        keys.append((key[0], key[1].lower().startswith("desc")))
    return keys


def check_options(options: Mapping[str, object], kind: type) -> None:
    for name in options.keys() - kind.__annotations__.keys():
        raise TypeError(f"{name!r} is not an option; they are {', '.join(kind.__annotations__)}")


def settings(layout: Layout) -> Iterator[Setting]:
    check_options(layout, Layout)
    for column, descending in sort_keys(layout):
        yield Setting("sort", column, number=descending)
    yield from (Setting("zorder", it) for it in names(layout.get("zorder")))
    yield from (Setting("hilbert", it) for it in names(layout.get("hilbert")))
    yield from (Setting("partition_by", it) for it in names(layout.get("partition_by")))
    for column, bloom in blooms(layout).items():
        if not 0 < bloom.fpp < 1:
            raise UsageError(f"the Bloom filter's fpp for {column} must lie between 0 and 1")
        yield Setting("bloom", column, number=count("ndv", bloom.ndv), rate=bloom.fpp)
    if buckets := layout.get("bucket_by"):
        yield Setting("bucket_by", buckets[0], number=count("bucket_by", buckets[1]))
    codecs = layout.get("compression") or {}
    for target, codec in {None: codecs}.items() if isinstance(codecs, str) else codecs.items():
        yield Setting("compression", target, os.fsencode(codec))
    for column, encoding in (layout.get("encoding") or {}).items():
        yield Setting("encoding", column, os.fsencode(encoding))
    for rows in "row_group_rows", "page_rows", "max_partitions":
        if layout.get(rows) is not None:
            yield Setting(rows, number=count(rows, layout[rows]))
    for size in "row_group_size", "page_size", "file_size":
        if layout.get(size) is not None:
            yield Setting(size, number=byte_count(size, layout[size]))
    yield Setting("verify", number=bool(layout.get("verify")))

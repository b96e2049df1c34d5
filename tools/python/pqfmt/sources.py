"""What can be read, and how the library gets at each."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from glob import escape, glob
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias
from urllib.parse import unquote

from pqfmt import _native
from pqfmt._job import Job, Names, PathLike, is_url, local_path, names, needing, strings
from pqfmt.errors import NotFoundError, UsageError

if TYPE_CHECKING:
    from pqfmt.lake.table import Snapshot


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


@dataclass(frozen=True, repr=False)  # A URL may hold credentials.
class Files:
    """Paths or a URL, with a pyarrow file system or the options of docs/text-input.md."""

    path: PathLike | Sequence[PathLike]
    _: KW_ONLY
    filesystem: Any = None
    format: str | None = None
    schema: str | None = None
    types: Mapping[str, str] | None = None
    delimiter: str | None = None
    decimal_mark: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    keep_empty_rows: bool = False
    nulls: Names | None = None
    date_format: str | None = None
    encoding: str | None = None
    rejects: PathLike | None = None

    @cached_property
    def paths(self) -> list[str]:
        given = [self.path] if isinstance(self.path, str | os.PathLike) else self.path
        if not given:
            raise UsageError("the list of paths is empty")
        return list(map(plain_path, given))

    @property
    def is_remote(self) -> bool:
        return self.filesystem is not None or any(map(is_url, self.paths))

    def text_options(self) -> tuple[object, ...]:
        return (
            self.format,
            self.schema,
            strings(f"{name}={type_}" for name, type_ in (self.types or {}).items()),
            self.delimiter,
            self.decimal_mark,
            -1 if self.header is None else self.header,
            -1 if self.skip_rows is None else self.skip_rows,
            self.keep_empty_rows,
            strings(None if self.nulls is None else names(self.nulls)),
            self.date_format,
            self.encoding,
            self.rejects and local_path("rejects", self.rejects),
        )

    def check(self) -> None:
        for path in self.paths:
            if path != "-" and escape(path) == path and not os.path.lexists(path):
                raise NotFoundError(f"{path}: no such file or directory")

    def open(self, job: Job) -> _native.Input:
        """Local ones. `resolve` makes something else of the rest."""
        self.check()
        return _native.input(job.handle, strings(self.paths), self.text_options())


# Any stands for deltalake's and pyiceberg's tables, which need not be installed.
Source: TypeAlias = PathLike | Sequence[PathLike] | Files | ArrowStream | Any


def plain_path(path: PathLike) -> str:
    """A file: URL, or a path from "~/", becomes the path that it stands for."""
    text = os.fspath(path)
    if text.startswith("~/"):
        return os.path.expanduser(text)
    scheme = re.match(r"file:(//)?(?=/(?!/))", text)  # Hadoop leaves the two slashes out.
    return unquote(text[scheme.end() :]) if scheme else text


def _is_instance(value: object, module: str, *classes: str) -> bool:
    """Without importing the module: whoever made the value has done so."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, c) for c in classes))


def _snapshot_of(source: Any) -> Snapshot | None:
    if _is_instance(source, "deltalake", "DeltaTable"):
        with needing("delta"):
            from pqfmt.lake.delta import DeltaSnapshot
        return DeltaSnapshot(source)
    if _is_instance(source, "pyiceberg.table", "Table", "DataScan"):
        with needing("iceberg"):
            from pqfmt.lake.iceberg import IcebergSnapshot
        return IcebergSnapshot(source)
    return None


def _find(files: Files) -> Any:
    """The files themselves, if they are plain and local. Only those need no other package."""
    path = files.paths[0] if len(files.paths) == 1 else ""
    if path.startswith("iceberg://"):
        with needing("iceberg"):
            from pqfmt.lake import iceberg
        return iceberg.load_from_catalog(path)
    if files.is_remote:
        with needing("stores"):
            from pqfmt.stores.listing import find
        return find(files)
    is_directory = os.path.isdir(path)
    if is_directory and os.path.isdir(f"{path}/_delta_log"):
        with needing("delta"):
            from pqfmt.lake import delta
        return delta.load(path)
    if (
        path.endswith(".metadata.json")
        or is_directory
        and glob(f"{escape(path)}/metadata/*.metadata.json")
    ):
        with needing("iceberg"):
            from pqfmt.lake import iceberg
        return iceberg.load(os.path.abspath(path))
    return files


def resolve(source: Any, filesystem: Any = None) -> Any:
    """An ArrowStream, or something that has `open(job)`, such as Files or a Snapshot."""
    paths = source if isinstance(source, list | tuple) else [source]
    if all(isinstance(it, str | os.PathLike) for it in paths):
        source = Files(source, filesystem=filesystem)
    if isinstance(source, Files):
        found = _find(source)
        return _snapshot_of(found) or found
    if snapshot := _snapshot_of(source):
        return snapshot
    if hasattr(source, "__arrow_c_stream__"):
        return source
    if _is_instance(source, "pqfmt.stores.manifest", "Manifest"):
        return source
    if _is_instance(source, "polars", "LazyFrame"):
        return source.collect_batches()
    if _is_instance(source, "pyarrow.dataset", "Dataset"):
        source = source.scanner()
    if _is_instance(source, "pyarrow.dataset", "Scanner"):
        return source.to_reader()
    raise TypeError(
        f"cannot read this {type(source).__name__}: give paths, a URL, a Delta or Iceberg table, "
        "or an object with __arrow_c_stream__"
    )


def open_source(job: Job, resolved: Any) -> object:
    """An input of the library, or an Arrow stream capsule."""
    if hasattr(resolved, "__arrow_c_stream__"):
        return resolved.__arrow_c_stream__()
    return resolved.open(job)

"""SQL and scans."""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO, Unpack

from pqfmt import _native
from pqfmt._job import Format, Job, Names, PathLike, Resources, Size, choice, names, strings
from pqfmt.errors import UsageError
from pqfmt.sources import Source, open_source, resolve


class Result:
    """A query's rows, as an Arrow stream: pass it to pyarrow, Polars, pandas or DuckDB.

    The query is planned already. It runs, anew, each time that its rows are read.
    """

    def __init__(self, job: Job, prepare: Callable[[], _native.Query], string_views: bool) -> None:
        self._job = job
        self._prepare = prepare
        self._string_views = string_views
        self._lock = threading.Lock()  # A session serves one thread at a time.
        self._query = prepare()
        self._has_run = False

    def _next_run(self) -> _native.Query:
        with self._lock:
            if self._has_run:
                self._query = self._prepare()
            self._has_run = True
            return self._query

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _native.export(self._next_run(), self._string_views)

    def print(self, format: Format = "table", file: BinaryIO | None = None) -> None:
        """Writes the rows as text, as pqquery does. The default file is standard output."""
        write = file.write if file else _print_bytes
        _native.print(self._next_run(), choice("format", format, Format), write)

    def profile(self) -> dict[str, Any]:
        """What the last run did, as pqquery's --profile gives it. Read the rows first."""
        return dict(json.loads(self._profile(as_html=False)))

    def profile_html(self) -> str:
        """The same as one self-contained page."""
        return self._profile(as_html=True)

    def _profile(self, as_html: bool) -> str:
        if not self._has_run:
            raise UsageError("a profile describes a run: read the result's rows first")
        return _native.profile(self._query, as_html).decode(errors="replace")


def _print_bytes(text: bytes) -> None:
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(text)
    else:
        sys.stdout.write(text.decode(errors="replace"))


def _session(
    job: Job, tables: Mapping[str, Source], filesystem: Any, no_prune: Names | None
) -> _native.Session:
    sources: dict[int, Any] = {}
    for source in tables.values():
        if id(source) not in sources:
            sources[id(source)] = resolve(source, filesystem)
        elif hasattr(sources[id(source)], "__arrow_c_stream__"):  # It may yield its rows only once.
            sources[id(source)] = read(sources[id(source)], **job.resources)
    opened = tuple((name, open_source(job, sources[id(it)])) for name, it in tables.items())
    return _native.session(job.handle, opened, ",".join(names(no_prune)) or None)


def query(
    sql: str,
    tables: Mapping[str, Source] | None = None,
    /,
    *,
    filesystem: Any = None,
    no_prune: Names | None = None,
    string_views: bool = False,
    threads: int | None = None,
    memory_limit: Size | None = None,
    temp_dir: PathLike | None = None,
    **named: Source,
) -> Result:
    """Plans one SQL statement over tables that are named by keyword, or in a mapping."""
    job = Job(threads, memory_limit, temp_dir)
    session = _session(job, {**(tables or {}), **named}, filesystem, no_prune)
    result = Result(job, lambda: _native.prepare(session, sql), string_views)
    job.warn()
    return result


def read(
    source: Source,
    columns: Names | None = None,
    where: str | None = None,
    *,
    filesystem: Any = None,
    no_prune: Names | None = None,
    string_views: bool = False,
    **resources: Unpack[Resources],
) -> Result:
    """The rows for which the SQL condition `where` holds. Column names are taken as they are."""
    if not isinstance(where, str | None):
        raise TypeError(f'`where` is an SQL condition, such as "id = 7", not {where!r}')
    job = Job(**resources)
    session = _session(job, {"t": source}, filesystem, no_prune)
    wanted = strings(None if columns is None else names(columns))
    result = Result(job, lambda: _native.scan(session, "t", wanted, where), string_views)
    job.warn()
    return result


def explain(
    sql: str, tables: Mapping[str, Source] | None = None, /, *, analyze: bool = False, **rest: Any
) -> str:
    """The plan, as EXPLAIN or EXPLAIN ANALYZE shows it. It takes the arguments of `query`."""
    return explanation(query(f"EXPLAIN {'ANALYZE ' * analyze}{sql}", tables, **rest)) or ""


def explanation(result: Result) -> str | None:
    """None unless the statement is an EXPLAIN."""
    text = _native.explanation(result._query)
    return None if text is None else text.decode(errors="replace")

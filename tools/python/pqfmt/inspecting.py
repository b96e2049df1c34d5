"""pqinspect's reports. docs/pqinspect.md describes each."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias, Unpack

from pqfmt import _native
from pqfmt._job import Format, Job, Names, Resources, choice, names, strings
from pqfmt.errors import UsageError
from pqfmt.sources import Files, Source, resolve

# As pq_inspect_report, and then as native/inspect.c goes on.
Report: TypeAlias = Literal[
    "summary", "meta", "schema", "columns", "stats", "pages", "footer", "bloom", "cat",
    "verify", "why", "advise",
]  # fmt: skip


def inspect(
    source: Source,
    report: Report = "summary",
    *,
    columns: Names | None = None,
    row_group: int | None = None,
    values: Iterable[object] | None = None,
    where: str | None = None,
    workload: str | None = None,
    format: Format | None = None,
    filesystem: Any = None,
    **resources: Unpack[Resources],
) -> Any:
    """A report as Python's lists and dicts or, given a `format`, as text.

    `values` are probed for by "bloom", `where` is the condition for "why", and `workload` is the
    SQL for "advise".
    """
    text = bytearray()
    write_report(
        Job(**resources),
        resolve(source, filesystem),
        report,
        format or "json",
        text.extend,
        columns=columns,
        row_group=row_group,
        values=values,
        where=where,
        workload=workload,
    )
    return text.decode(errors="replace") if format else json.loads(text)


def write_report(
    job: Job,
    source: Any,
    report: Report,
    format: Format,
    write: _native.Write,
    *,
    columns: Names | None,
    row_group: int | None,
    values: Iterable[object] | None,
    where: str | None,
    workload: str | None,
) -> int:
    """`source` is resolved already. Returns the number of faults that "verify" found."""
    if (where is not None) != (report == "why"):
        raise UsageError("the report 'why' needs a condition, `where`, and no other takes one")
    if workload is not None and report != "advise" or values and report != "bloom":
        raise UsageError("`workload` goes with the report 'advise', and `values` with 'bloom'")
    if row_group is not None and row_group < 0:
        raise UsageError("row groups are counted from 0")
    if hasattr(source, "__arrow_c_stream__"):
        raise UsageError("only Parquet files and tables can be inspected, not Arrow streams")
    if isinstance(source, Files):
        source.check()
    return _native.inspect(
        job.handle,
        choice("report", report, Report),
        None if isinstance(source, Files) else source.open(job),
        strings(source.paths if isinstance(source, Files) else [source.name]),
        strings(names(columns) or None),
        strings([str(it) for it in values or ()] or None),
        -1 if row_group is None else row_group,
        where or workload,
        choice("format", format, Format),
        write,
    )

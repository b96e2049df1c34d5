"""Writing a Parquet file or directory."""

import os
from typing import Any, Literal, NamedTuple, TypeAlias, Unpack

from pqfmt import _native
from pqfmt._job import Job, PathLike, Size, choice, is_url, needing
from pqfmt.layout import Layout, Setting, settings
from pqfmt.querying import Result
from pqfmt.sources import Files, Source, open_source, plain_path, resolve

Mode: TypeAlias = Literal["create", "overwrite", "append", "overwrite_partitions"]  # pq_write_mode
KEEP_BLOOMS, KEEP_ORDER = 1, 2


class Written(NamedTuple):
    rows: int
    row_groups: int
    files: int
    bytes: int


def write(
    data: Source,
    path: PathLike,
    *,
    mode: Mode = "create",
    filesystem: Any = None,
    threads: int | None = None,
    memory_limit: Size | None = None,
    temp_dir: PathLike | None = None,
    **layout: Unpack[Layout],
) -> Written:
    """Streams any source into a Parquet file or directory. `filesystem` is the output's."""
    if isinstance(data, Result) and (threads, memory_limit, temp_dir) == (None, None, None):
        job = data._job
    else:
        job = Job(threads, memory_limit, temp_dir)
    path = plain_path(path)
    choice("mode", mode, Mode)
    if filesystem is None and not is_url(path):
        written = write_local(job, resolve(data), path, layout, mode)
    else:
        with needing("stores"):
            from pqfmt.stores.upload import upload
        written = upload(job, resolve(data), path, filesystem, layout, mode)
    job.warn()
    return written


def write_local(job: Job, source: Any, path: str, layout: Layout, mode: Mode = "create") -> Written:
    """`source` is resolved already."""
    output = os.fsencode(path)
    wanted = [*settings(layout), Setting("mode", number=choice("mode", mode, Mode))]
    wanted.append(Setting("reserve", text=output))
    keep = KEEP_BLOOMS * (layout.get("bloom") is None) + KEEP_ORDER * (layout.get("sort") is None)
    wanted.append(Setting("keep", number=keep))
    if isinstance(source, Files):
        existing = filter(os.path.exists, source.paths)
        wanted += [Setting("inherit", text=os.fsencode(each)) for each in existing]
    native_layout = _native.layout(job.handle, list(wanted))
    try:
        is_ours = isinstance(source, Result) and source._job is job
        rows = source._next_run() if is_ours else open_source(job, source)
        return Written(*_native.write(native_layout, rows, output))
    finally:
        del native_layout  # It reserves the output, which a kept traceback must not prolong.

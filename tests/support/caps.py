"""Runs the tools under a cap on memory and CPU time, far above what they should take."""

import resource
from pathlib import Path
from typing import Any

from support.tools import Result, Tool, is_sanitized, pqinspect, pqquery, pqwrite


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    if not is_sanitized():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


def capped(tool: Tool, *args: object, **options: Any) -> Result:
    """Memory grows with the threads, so every machine uses two."""
    return tool("--threads", 2, *args, preexec_fn=cap, **options)


def refuses(code: int, tool: Tool, *args: object, saying: str, **options: Any) -> None:
    message = capped(tool, *args, code=code, **options).err
    assert saying in message and "memory" not in message, message


def all_refuse(code: int, path: Path, saying: str) -> None:
    """Of a table with a column v. A claim that was believed would run into the memory limit."""
    limit = ["--memory-limit", "64MB"]
    refuses(code, pqinspect, "cat", path, *limit, saying=saying)
    refuses(code, pqquery, f"SELECT count(DISTINCT v) FROM '{path}'", *limit, saying=saying)
    refuses(code, pqwrite, path, "-o", path.with_name("out.parquet"), *limit, saying=saying)

"""For the tests of the Python package."""

import subprocess
import sys
from typing import Any

import pyarrow as pa


def rows(data: Any, key: str = "id") -> list[dict[str, Any]]:
    """Any Arrow stream's rows, in the key's order."""
    return sorted(pa.table(data).to_pylist(), key=lambda row: row[key])


def files_read(result: Any, table: str = "t") -> int:
    """Runs the query, and gives the number of the table's files that it read from."""
    pa.table(result)
    (scan,) = (it for it in result.profile()["scans"] if it["table"] == table)
    return int(scan["files"]["read"])


def shell(*arguments: object, code: int = 0) -> str:
    """Runs `python -m pqfmt`, and gives its output or, after a failure, its message."""
    command = [sys.executable, "-m", "pqfmt", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == code, done.stderr
    return done.stdout if code < 2 else done.stderr

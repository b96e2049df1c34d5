"""What every call into the library needs: a context, and values in the library's terms."""

from __future__ import annotations

import os
import re
import signal
import tempfile
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TypeAlias, TypedDict, get_args

from pqfmt import _native
from pqfmt.errors import DataWarning, UnsupportedError, UsageError

PathLike: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str]
Size: TypeAlias = int | str
Format: TypeAlias = Literal["table", "csv", "json", "jsonl", "markdown"]  # As pq_print_format.


class Resources(TypedDict, total=False):
    threads: int | None
    memory_limit: Size | None
    temp_dir: PathLike | None


class Job:
    """A context of the library: its threads, its memory and the warnings that it gave."""

    def __init__(
        self,
        threads: int | None = None,
        memory_limit: Size | None = None,
        temp_dir: PathLike | None = None,
    ) -> None:
        self.resources = Resources(threads=threads, memory_limit=memory_limit, temp_dir=temp_dir)
        self._notes: list[bytes] = []
        stops_on_interrupt = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        self.handle = _native.job(
            count("threads", threads),
            byte_count("memory_limit", memory_limit),
            os.fsencode(local_path("temp_dir", temp_dir or "")),
            stops_on_interrupt,
            self._notes,
        )

    def scratch(self) -> tempfile.TemporaryDirectory[str]:
        """A directory beside the library's temporary files. Not /tmp, which is often memory."""
        parent = self.resources["temp_dir"] or os.environ.get("TMPDIR") or "/var/tmp"
        return tempfile.TemporaryDirectory(prefix="pqfmt-", dir=parent)

    def warn(self) -> None:
        while self._notes:
            warnings.warn(self._notes.pop(0).decode(errors="replace"), DataWarning, stacklevel=3)


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """For the imports that one of the package's extras makes possible."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UnsupportedError(
            f"this needs the package {error.name}, which the extra pqfmt[{extra}] installs"
        ) from None


def is_url(path: str) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", path) is not None


def local_path(option: str, path: PathLike) -> str:
    if is_url(text := os.fspath(path)):  # It is not repeated, as it may hold credentials.
        raise UsageError(f"{option} must be a local path, not a URL")
    return text


def count(option: str, value: int | None) -> int:
    """A positive number, or 0, which asks the library for its default."""
    if value is not None and not (hasattr(value, "__index__") and 0 < value < 2**63):
        raise UsageError(f"{option} must be a whole number above 0, not {value!r}")
    return int(value or 0)


def byte_count(option: str, size: Size | None) -> int:
    if not isinstance(size, str):
        return count(option, size)
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?", size.strip().lower())
    if not match:
        raise UsageError(f"{option} must be a size such as '128MB', not {size!r}")
    return count(option, int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")))


def names(given: Names | None) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else list(given)


def choice(option: str, value: str, choices: object) -> int:
    """The value's place in a Literal."""
    allowed = get_args(choices)
    if value not in allowed:
        raise UsageError(f"{option} must be one of {', '.join(allowed)}, not {value!r}")
    return allowed.index(value)


def strings(texts: Iterable[PathLike] | None) -> _native.Strings | None:
    return None if texts is None else _native.strings(tuple(map(os.fsencode, texts)))


def quoted(name: str) -> str:
    """The name as an SQL identifier."""
    return "`" + name.replace("`", "``") + "`"

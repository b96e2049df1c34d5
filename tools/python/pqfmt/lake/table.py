"""What `optimize` needs of a table format."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa

from pqfmt import _native
from pqfmt._job import Job
from pqfmt.lake.statistics import FileStatistics
from pqfmt.layout import FileLayout
from pqfmt.stores.manifest import Manifest

COMMIT_ATTEMPTS = 20


@dataclass(frozen=True)
class Partition:
    """Files that are rewritten together."""

    manifest: Manifest  # Its columns are those to store.
    directory: str  # For the new files.
    values: dict[str, pa.Scalar]  # What `where` sees.
    entries: list[Any]  # The format's own record of each file.


@dataclass(frozen=True)
class NewFile:
    name: str
    statistics: FileStatistics


Replacements = Sequence[tuple[Partition, list[NewFile]]]


class Snapshot(Protocol):
    """One version of a table."""

    name: str
    version: int | None

    def manifest(self) -> Manifest: ...

    def open(self, job: Job) -> _native.Input: ...

    def partitions(self) -> list[Partition]:
        """Refuses a table that cannot be rewritten rightly."""

    def wanted_layout(self) -> FileLayout:
        """What the table's properties ask for."""

    def commit(self, replacements: Replacements, layout: FileLayout) -> int:
        """Returns the new version. Only after a ConflictError is it certain that there is none."""

"""Parquet that is laid out to be skipped. See docs/python.md and docs/lake.md."""

from pqfmt._native import version as __version__
from pqfmt.errors import (
    ConflictError,
    DataError,
    DataWarning,
    Error,
    LimitError,
    MemoryLimitError,
    NotFoundError,
    StorageError,
    UnsupportedError,
    UsageError,
)
from pqfmt.layout import Bloom
from pqfmt.querying import Result, explain, query, read
from pqfmt.sources import Files
from pqfmt.writing import Written, write

__all__ = [
    "Bloom",
    "ConflictError",
    "DataError",
    "DataWarning",
    "Error",
    "Files",
    "LimitError",
    "MemoryLimitError",
    "NotFoundError",
    "Result",
    "StorageError",
    "UnsupportedError",
    "UsageError",
    "Written",
    "__version__",
    "explain",
    "query",
    "read",
    "write",
]

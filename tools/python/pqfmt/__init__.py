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
from pqfmt.inspecting import inspect
from pqfmt.layout import Bloom
from pqfmt.optimizing import Optimized, optimize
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
    "Optimized",
    "Result",
    "StorageError",
    "UnsupportedError",
    "UsageError",
    "Written",
    "__version__",
    "explain",
    "inspect",
    "optimize",
    "query",
    "read",
    "write",
]

"""The exceptions. Each also derives from the built-in one that means the same."""


class Error(Exception):
    """The base of pqfmt's exceptions."""

    exit_code = 4


class UsageError(Error, ValueError):
    """A wrong argument, name or query, or an output that exists."""

    exit_code = 2


class DataError(Error, ValueError):
    """Damaged input, a failed cast or an overflow."""

    exit_code = 3


class StorageError(Error, OSError):
    """A file system or an object store failed."""


class NotFoundError(StorageError, FileNotFoundError):
    """A file, an object or a table does not exist."""


class MemoryLimitError(Error, MemoryError):
    """Memory, or the memory limit, ran out."""


class LimitError(Error):
    """Input is past a stated limit of size or nesting."""


class UnsupportedError(Error, NotImplementedError):
    """Valid input uses a feature that the message names."""

    exit_code = 5


class ConflictError(Error):
    """Another writer changed the rows that were being rewritten. Nothing was committed."""


class DataWarning(UserWarning):
    """Something a person should know, such as that a Bloom filter misses its rate."""


def from_status(status: int, message: bytes) -> BaseException:
    """The exception for a pq_status."""
    kinds = UsageError, DataError, StorageError, MemoryLimitError, LimitError, UnsupportedError
    return (*kinds, KeyboardInterrupt)[status - 1](message.decode(errors="replace"))

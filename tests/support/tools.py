"""Finding and running the built tools."""

import csv
import io
import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TESTDATA = ROOT / "testdata"
BUILD = Path(os.environ.get("PQFMT_BUILD", ROOT / "build")).resolve()
PEERS_PREFIX = Path(os.environ.get("PQFMT_PEERS", ROOT / "build-peers"))

# The tools' exit codes.
OK, FAULT_FOUND, USAGE, BAD_DATA, RESOURCE, UNSUPPORTED = range(6)

# A sanitizer's default exit code is 1, which a tool may return on purpose.
SANITIZER_OPTIONS = {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}


def is_sanitized() -> bool:
    return "PQFMT_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()


@dataclass(frozen=True)
class Result:
    """What a run printed."""

    raw: bytes
    err: str

    @property
    def out(self) -> str:
        return self.raw.decode()

    def json(self) -> Any:
        return json.loads(self.raw)

    def jsonl(self) -> list[Any]:
        return [json.loads(line) for line in self.raw.splitlines()]

    def csv(self) -> list[list[str]]:
        """The header, then the rows."""
        return list(csv.reader(io.StringIO(self.out, newline="")))


@dataclass(frozen=True)
class Tool:
    name: str

    @property
    def path(self) -> Path:
        return BUILD / "bin" / self.name

    def command(self, *args: object) -> list[str]:
        return [str(self.path), *map(str, args)]

    def __call__(
        self,
        *args: object,
        code: int = OK,
        stdin: str | bytes = b"",
        env: dict[str, str] | None = None,
        **options: Any,
    ) -> Result:
        """Runs the tool and asserts its exit code. `options` go to subprocess.run."""
        command = self.command(*args)
        done = subprocess.run(
            command,
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            env={**os.environ, **SANITIZER_OPTIONS, **(env or {})},
            capture_output=True,
            timeout=120,
            **options,
        )
        err = done.stderr.decode(errors="replace")
        assert done.returncode == code, (
            f"exit {done.returncode}, not {code}: {shlex.join(command)[:2000]}\n{err}"
        )
        return Result(done.stdout, err)

    def fails(self, code: int, *args: object, saying: str | list[str], **options: Any) -> Result:
        """Asserts the exit code, and that standard error holds each text in `saying`."""
        result = self(*args, code=code, **options)
        for words in [saying] if isinstance(saying, str) else saying:
            assert words in result.err, f"{words!r} is not in {result.err!r}"
        return result


pqwrite, pqinspect, pqquery = Tool("pqwrite"), Tool("pqinspect"), Tool("pqquery")


def table_options(tables: dict[str, Any]) -> list[str]:
    return [word for name, path in tables.items() for word in ("-t", f"{name}={path}")]


def query(sql: str, *args: object, **tables: Path) -> list[dict[str, Any]]:
    """A query's rows, as in query("SELECT * FROM t", "--threads", 1, t=path)."""
    return pqquery("--format", "jsonl", *table_options(tables), *args, sql).jsonl()

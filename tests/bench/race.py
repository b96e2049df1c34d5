"""What a case is made of, and how it is measured."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from bench import THREADS
from bench.data import Data, remove
from support.tools import BUILD, Tool, pqquery

# In a virtual machine, the first two runs that need much memory also pay the host for it.
LEAST_RUNS = 4
MOST_RUNS = 15
# A peer whose first run is this many times slower than the fastest is not run again.
OUT_OF_THE_RACE = 2.5


@dataclass(frozen=True)
class Command:
    """One of our tools, as a whole process."""

    tool: Tool
    args: list[object]
    stdout: Path | None = None  # Where it prints, if that is the job.

    @cached_property
    def argv(self) -> list[str]:
        return self.tool.command("-q", "--threads", THREADS, *self.args)

    def plus(self, *options: object) -> "Command":
        return replace(self, args=[*options, *self.args], stdout=None)

    def __call__(self) -> None:
        with open(self.stdout or os.devnull, "wb") as printed:
            subprocess.run(self.argv, stdout=printed, check=True)

    def answer(self) -> bytes:
        return self.tool(*self.argv[1:]).raw


@dataclass
class Race:
    ours: Callable[[], Any]
    # For each peer, the ways in which it can do the job. Its fastest counts.
    peers: dict[str, list[Callable[[], Any]]]
    # Raises AssertionError unless a contender's result, or the output that it wrote, is right.
    check: Callable[[Any], None]
    # What the contenders write, if they do.
    output: Path | None = None
    # The job as one statement, to measure DuckDB's memory by.
    duckdb_sql: str | None = None
    # The seconds that the codec alone needs for the pages that must be read.
    floor: Callable[[], float] | None = None
    # Makes the output that the contenders start from, if they work in place.
    prepare: Callable[[], object] | None = None


@dataclass(frozen=True)
class Group:
    name: str
    title: str
    goal: float | None
    cases: dict[str, Callable[[Data], Race]]


@dataclass
class Figures:
    """One contender's results in one case."""

    seconds: float = math.inf
    bytes_written: int | None = None
    bytes_read: int | None = None
    bytes_total: int | None = None
    memory: int | None = None
    floor: float | None = None


@dataclass
class Outcome:
    ours: Figures | None = None
    peers: dict[str, Figures] = field(default_factory=dict)

    @property
    def ratio(self) -> float | None:
        if not (self.ours and self.peers):
            return None
        return min(peer.seconds for peer in self.peers.values()) / self.ours.seconds


def stored_peers(data: Data, group: Group, case: str) -> Path:
    """Where the peers' last figures for a case are kept."""
    return data.folder / "peers" / f"{group.name} {case}.json"


def last_peers(data: Data, group: Group, case: str) -> dict[str, Figures]:
    stored = stored_peers(data, group, case)
    figures = json.loads(stored.read_text()) if stored.exists() else {}
    return {peer: Figures(**fields) for peer, fields in figures.items()}


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def peak_private_memory(argv: list[str]) -> int:
    """The kernel keeps no peak that leaves out shared libraries and files, so this samples."""
    peak = 0
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as process:
        status = Path(f"/proc/{process.pid}/status")
        while process.poll() is None:
            if kilobytes := status.read_text().partition("RssAnon:")[2]:
                peak = max(peak, int(kilobytes.split()[0]) * 1024)
            time.sleep(0.0002)
    assert process.returncode == 0, argv
    return peak


@cache
def python_memory(sql: str) -> int:
    script = f"""import duckdb, pyarrow, sys, time
connection = duckdb.connect(config={{'threads': {THREADS}, 'autoinstall_known_extensions': False}})
result = connection.execute(sys.argv[1]).to_arrow_table()
time.sleep(0.01)"""
    return peak_private_memory([sys.executable, "-c", script, sql])


def snappy_floor(path: Path, columns: list[str]) -> float:
    """The Snappy library's seconds for the columns, if the threads shared them evenly."""
    program = BUILD / "tests/bench/snappy_floor"
    return float(subprocess.check_output([str(program), str(path), *columns])) / THREADS


def scans_of(command: Command) -> list[dict[str, Any]]:
    with tempfile.NamedTemporaryFile(suffix=".json") as profile:
        command.plus("--profile", profile.name)()
        return list(json.loads(Path(profile.name).read_text())["scans"])


def bytes_scanned(command: Command) -> tuple[int, int]:
    """The bytes that a query reads, and the size of its tables."""
    scans = [scan["bytes"] for scan in scans_of(command)]
    return sum(scan["read"] for scan in scans), sum(scan["total"] for scan in scans)


@dataclass(frozen=True)
class Judge:
    """Measures the contenders of one race."""

    race: Race
    budget: float  # Runs are repeated until they have taken this many seconds.
    quick: bool  # Times only.

    def clear(self) -> None:
        if self.race.output:
            remove(self.race.output)

    def reset(self) -> None:
        self.clear()
        if self.race.prepare:
            self.race.prepare()

    def time_once(self, run: Callable[[], Any]) -> tuple[float, Any]:
        self.reset()
        start = time.perf_counter()
        result = run()
        return time.perf_counter() - start, result

    def time(self, run: Callable[[], Any], to_beat: float = math.inf) -> Figures:
        first, result = self.time_once(
            run.answer if isinstance(run, Command) and not run.stdout else run
        )
        if not self.quick:
            self.race.check(result)
        del result
        times = [first]
        if first < OUT_OF_THE_RACE * to_beat or first < self.budget:
            while len(times) < LEAST_RUNS or (len(times) < MOST_RUNS and sum(times) < self.budget):
                times.append(self.time_once(run)[0])
        figures = Figures(min(times), size_of(self.race.output) if self.race.output else None)
        self.clear()
        return figures

    def peers(self) -> dict[str, Figures]:
        best: dict[str, Figures] = {}
        for peer, ways in self.race.peers.items():
            for run in ways:
                to_beat = min((other.seconds for other in best.values()), default=math.inf)
                try:
                    figures = self.time(run, to_beat)
                except AssertionError as error:
                    raise AssertionError(f"{peer}: {error}") from error
                best[peer] = min(figures, best.get(peer, figures), key=lambda f: f.seconds)
        if self.race.duckdb_sql and not self.quick:
            rise = python_memory(self.race.duckdb_sql) - python_memory("SELECT 1")
            best["DuckDB"].memory = max(rise, 0)
            self.clear()
        return best

    def ours(self) -> Figures:
        run = self.race.ours
        figures = self.time(run)
        if self.quick:
            return figures
        if isinstance(run, Command):
            self.reset()
            # One run of a millisecond can end between two samples.
            runs = MOST_RUNS if figures.seconds < 0.01 and not self.race.output else 1
            figures.memory = max(peak_private_memory(run.argv) for _ in range(runs))
            self.clear()
            if run.tool is pqquery and not run.stdout:
                figures.bytes_read, figures.bytes_total = bytes_scanned(run)
        if self.race.floor:
            figures.floor = self.race.floor()
        return figures

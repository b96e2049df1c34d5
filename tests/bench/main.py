"""The benchmark's command line."""

import argparse
import json
import os
import shlex
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from bench import package, report, scaling, skipping, spark
from bench.arrow import ARROW_GROUP, FOOTER_GROUP
from bench.chores import CHORES_GROUP
from bench.data import Data, remove
from bench.queries import GENERAL_GROUP, LAYOUT_GROUP, LOOKUP_GROUP, STAR_GROUP
from bench.race import Command, Group, Judge, Outcome, last_peers, stored_peers
from bench.shapes import SHAPES_GROUP
from bench.ssb import SSB_GROUP
from bench.tpch import TPCH_GROUP
from bench.unusual import UNUSUAL_GROUP
from bench.writing import DEFAULTS_GROUP, WRITE_GROUP
from support.tools import ROOT

GROUPS = [
    STAR_GROUP,
    LAYOUT_GROUP,
    LOOKUP_GROUP,
    SSB_GROUP,
    GENERAL_GROUP,
    TPCH_GROUP,
    SHAPES_GROUP,
    WRITE_GROUP,
    DEFAULTS_GROUP,
    ARROW_GROUP,
    FOOTER_GROUP,
    CHORES_GROUP,
    UNUSUAL_GROUP,
]
STUDIES = {
    "skipping": skipping.mechanisms,
    "runtime": skipping.runtime_filters,
    "lake": skipping.large_lookup,
    "threads": scaling.threads,
    "cpu": scaling.instruction_sets,
    "growth": scaling.growth,
}
USUAL = [group.name for group in GROUPS] + list(STUDIES)
# These take minutes more, so they run only when they are named.
SLOW_STUDIES = {"spark": spark.writers, "python": package.overhead, "optimize": package.optimize}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/bench/run", description="Races pqfmt against DuckDB, Polars and pyarrow."
    )
    option = parser.add_argument
    names = f"default: {' '.join(USUAL)}; also: {' '.join(SLOW_STUDIES)}"
    option("groups", nargs="*", metavar="GROUP", help=names)
    option("-k", "--case", default="", help="only the cases with this in their name")
    option("--scale", type=float, default=1, help="rows of the large tables, as a share of all")
    folder = os.environ.get("PQFMT_BENCH_DATA", ROOT / "build-bench")
    option("--data", type=Path, default=folder, help="where data is kept (default: %(default)s)")
    option("--budget", type=float, default=0.4, help="seconds of repeated runs for a contender")
    option(
        "--only",
        choices=["us", "peers"],
        help="'us' compares with the peers' last times, and keeps the files that pqwrite made",
    )
    option("--quick", action="store_true", help="times only: no checks, bytes or memory")
    option("--commands", action="store_true", help="print our command lines instead, for perf")
    option("--docs", action="store_true", help="rewrite the figures in docs/benchmarks.md")
    args = parser.parse_args()
    if unknown := set(args.groups) - {*USUAL, *SLOW_STUDIES}:
        parser.error(f"no such group: {', '.join(unknown)}")
    if args.docs and (args.case or args.only or args.quick or args.commands):
        parser.error("--docs needs whole groups, raced in full")
    args.groups = args.groups or USUAL
    return args


def race_case(args: argparse.Namespace, data: Data, group: Group, name: str) -> Outcome:
    judge = Judge(group.cases[name](data), args.budget, args.quick)
    outcome = Outcome()
    if args.only != "peers":
        outcome.ours = judge.ours()
    if args.only != "us":
        outcome.peers = judge.peers()
        stored = stored_peers(data, group, name)
        stored.parent.mkdir(exist_ok=True)
        stored.write_text(json.dumps({peer: asdict(f) for peer, f in outcome.peers.items()}))
    else:
        outcome.peers = last_peers(data, group, name)
    return outcome


def chosen_cases(args: argparse.Namespace) -> list[tuple[Group, list[str]]]:
    groups = (group for group in GROUPS if group.name in args.groups)
    cases = ((g, [name for name in g.cases if args.case.lower() in name.lower()]) for g in groups)
    return [(group, names) for group, names in cases if names]


def print_commands(args: argparse.Namespace, data: Data) -> None:
    for group, names in chosen_cases(args):
        for name in names:
            if isinstance(command := group.cases[name](data).ours, Command):
                print(f"# {group.name}: {name}\n{shlex.join(command.argv)}")


def run(args: argparse.Namespace, data: Data) -> bool:
    """Whether every contender finished every case with the right answer."""
    results: report.Results = []
    sections, passed = {}, True
    for group, names in chosen_cases(args):
        outcomes = {}
        for name in names:
            try:
                outcomes[name] = race_case(args, data, group, name)
            except (AssertionError, subprocess.CalledProcessError) as error:
                print(f"FAILED {group.name}: {name}: {error}", file=sys.stderr)
                passed = False
        results.append((group, outcomes))
        sections[group.name] = report.group_table(outcomes)
        print(f"{group.title}\n\n{sections[group.name]}\n", flush=True)
    for name, study in (STUDIES | SLOW_STUDIES).items():
        if name in args.groups and not args.case and args.only != "peers":
            sections[name] = study(data, args.budget)
            print(f"{sections[name]}\n", flush=True)
    print(report.summary(results))
    if args.docs and passed:
        if set(args.groups) >= set(USUAL):
            parts = [report.summary(results), report.CHART_LINK, report.machine(args.scale)]
            sections["summary"] = "\n\n".join(parts)
            (ROOT / "docs/benchmarks.svg").write_text(report.chart(results))
        report.rewrite(ROOT / "docs/benchmarks.md", sections)
    return passed


def main() -> int:
    args = parse_arguments()
    keep_ours = args.only is not None or args.commands
    data = Data(args.data.resolve(), args.scale, keep_ours)
    if args.commands:
        print_commands(args, data)
        return 0
    try:
        return 0 if run(args, data) else 1
    finally:
        remove(data.output)

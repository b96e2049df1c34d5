"""python -m pqfmt query|inspect|optimize: the tools, for URLs and for Delta and Iceberg tables."""

import argparse
import json
import re
import signal
import sys
import warnings
from pathlib import Path
from typing import Any, NoReturn, get_args

import pqfmt
from pqfmt._job import Format, Job, local_path
from pqfmt.inspecting import Report, write_report
from pqfmt.layout import Bloom
from pqfmt.querying import explanation
from pqfmt.sources import resolve

SOURCE_HELP = "a path, a URL, a table's directory, or iceberg://CATALOG/NAMESPACE.TABLE"
FAULT_FOUND, INTERRUPTED = 1, 130
EXAMPLES = """examples:
  python -m pqfmt query -t sales=s3://lake/sales 'SELECT count(*) FROM sales'
  python -m pqfmt inspect stats s3://lake/events.parquet -c user_id
  python -m pqfmt optimize warehouse/sales --zorder store_id,product_id --bloom user_id"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(re.sub(r"://[^\s']+", "://...", message))  # A URL may hold credentials.


def file(text: str) -> Path:
    return Path(local_path("the file", text))


def columns(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def blooms(text: str) -> list[tuple[str, Bloom]]:
    """As for pqwrite, "a:fpp=0.1,ndv=5,b" names two columns."""
    found: list[tuple[str, dict[str, Any]]] = []
    for word in columns(text.replace(":", ",")):
        name, _, value = word.partition("=")
        if value and found:
            found[-1][1][name] = float(value) if name == "fpp" else int(value)
        else:
            found.append((word, {}))
    return [(column, Bloom(**settings)) for column, settings in found]


def table(text: str) -> tuple[str, str]:
    name, _, source = text.partition("=")
    if not source or "/" in name:
        raise argparse.ArgumentTypeError("a table is given as NAME=SOURCE")
    return name, source


def add_layout_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("layout")
    for name, purpose in [
        ("--zorder", "cluster the rows, for filters on any of the columns"),
        ("--hilbert", "the same along a Hilbert curve"),
        ("--sort", "sort the rows; COL:desc descends"),
    ]:
        group.add_argument(name, type=columns, action="extend", metavar="COLS", help=purpose)
    group.add_argument("--bloom", type=blooms, action="extend", metavar="COL[:fpp=P,ndv=N]")
    group.add_argument("--compression", metavar="CODEC[:LEVEL]")
    group.add_argument("--row-group-rows", type=int, metavar="N")
    group.add_argument("--file-size", metavar="SIZE")


def layout_of(given: argparse.Namespace) -> dict[str, Any]:
    options = "zorder", "hilbert", "sort", "compression", "row_group_rows", "file_size"
    layout = {name: getattr(given, name) for name in options if getattr(given, name) is not None}
    if given.bloom:  # A plain list leaves room for a table's own settings.
        is_plain = all(bloom == Bloom() for _, bloom in given.bloom)
        layout["bloom"] = (list if is_plain else dict)(dict(given.bloom))
    return layout


def make_parser() -> argparse.ArgumentParser:
    parser = Parser(
        "python -m pqfmt",
        description="Query, inspect and optimize Parquet, Delta and Iceberg, here or in a store.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"pqfmt {pqfmt.__version__}")
    shared = Parser(add_help=False)
    shared.add_argument("--threads", type=int, metavar="N")
    shared.add_argument("--memory-limit", metavar="SIZE")
    shared.add_argument("--temp-dir", metavar="DIR")
    shared.add_argument("--format", choices=get_args(Format))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    query = commands.add_parser("query", parents=[shared], help="run one SQL statement")
    query.set_defaults(run=run_query)
    query.add_argument("sql")
    query.add_argument(
        "-t", "--table", type=table, action="append", metavar="NAME=SOURCE", help=SOURCE_HELP
    )
    query.add_argument("-o", "--output", metavar="PATH", help="write Parquet to a path or a URL")
    query.add_argument("--overwrite", action="store_true", help="replace an output that exists")
    query.add_argument("--partition-by", type=columns, action="extend", metavar="COLS")
    query.add_argument(
        "--profile", type=file, metavar="FILE", help="save a profile: HTML if .html, else JSON"
    )
    query.add_argument("--no-prune", metavar="WAYS", help="as for pqquery")
    add_layout_options(query)

    inspect = commands.add_parser("inspect", parents=[shared], help="show a report of pqinspect")
    inspect.set_defaults(run=run_inspect)
    inspect.add_argument("report", nargs="?", default="summary", choices=get_args(Report))
    inspect.add_argument("source", help=SOURCE_HELP)
    inspect.add_argument("-c", "--column", action="append", metavar="COL")
    inspect.add_argument("-r", "--row-group", type=int, metavar="N")
    inspect.add_argument("--value", action="append", help="for bloom: a value to probe for")
    inspect.add_argument("--where", metavar="EXPR", help="for why: an SQL condition")
    inspect.add_argument("--workload", type=file, metavar="FILE.sql", help="for advise")

    optimize = commands.add_parser("optimize", parents=[shared], help="rewrite a table's files")
    optimize.set_defaults(run=run_optimize)
    optimize.add_argument("source", help=SOURCE_HELP)
    optimize.add_argument("--where", metavar="EXPR", help="a condition on partition fields")
    add_layout_options(optimize)
    return parser


def resources_of(given: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(given, name) for name in ("threads", "memory_limit", "temp_dir")}


def run_query(given: argparse.Namespace) -> int:
    layout, tables = layout_of(given), dict(given.table or ())
    if not given.output and (layout or given.partition_by or given.overwrite):
        raise pqfmt.UsageError("layout options need an output: -o PATH")
    if len(tables) < len(given.table or ()):
        raise pqfmt.UsageError("two tables have the same name")
    result = pqfmt.query(given.sql, tables, no_prune=given.no_prune, **resources_of(given))
    if given.output:
        mode: Any = "overwrite" if given.overwrite else "create"
        pqfmt.write(result, given.output, mode=mode, partition_by=given.partition_by, **layout)
    elif plan := explanation(result):
        print(plan.rstrip("\n"))
    else:
        result.print(given.format or ("table" if sys.stdout.isatty() else "csv"))
    if given.profile:
        is_page = given.profile.suffix == ".html"
        profile = result.profile_html() if is_page else json.dumps(result.profile(), indent=2)
        given.profile.write_text(profile, encoding="utf-8")
    return 0


def run_inspect(given: argparse.Namespace) -> int:
    faults = write_report(
        Job(**resources_of(given)),
        resolve(given.source),
        given.report,
        given.format or "table",
        sys.stdout.buffer.write,
        columns=given.column,
        row_group=given.row_group,
        values=given.value,
        where=given.where,
        workload=given.workload and given.workload.read_text(encoding="utf-8-sig"),
    )
    return FAULT_FOUND if faults else 0


def run_optimize(given: argparse.Namespace) -> int:
    done = pqfmt.optimize(
        given.source, where=given.where, **resources_of(given), **layout_of(given)
    )
    if given.format in ("json", "jsonl"):
        print(json.dumps(done._asdict()))
    elif done.partitions:
        print(
            f"version {done.version}: {done.files_removed} files ({done.bytes_removed:,} bytes) "
            f"became {done.files_added} ({done.bytes_added:,} bytes), with {done.rows:,} rows"
        )
    else:
        print("there is nothing to optimize")
    return 0


def main() -> int:
    given = make_parser().parse_args()
    warnings.formatwarning = lambda message, *_, **__: f"pqfmt: {message}\n"
    try:
        return int(given.run(given))
    except (pqfmt.Error, OSError) as error:
        if "Broken pipe" in str(error):  # As after `| head`. End as the C tools do.
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            signal.raise_signal(signal.SIGPIPE)
        print(f"pqfmt: {error}", file=sys.stderr)
        return getattr(error, "exit_code", pqfmt.StorageError.exit_code)
    except KeyboardInterrupt:
        return INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())

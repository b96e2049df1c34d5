"""Figures as Markdown and as a chart."""

import datetime
import os
import platform
import re
from html import escape
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

from bench.race import Figures, Group, Outcome
from support.tools import pqquery

PEERS = ["DuckDB", "Polars", "pyarrow"]
CHART_LINK = "![Each group's ratio](benchmarks.svg)"
Results = list[tuple[Group, dict[str, Outcome]]]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def size(count: int | None) -> str:
    if count is None:
        return ""
    for unit, name in (1e9, "GB"), (1e6, "MB"), (1e3, "kB"):
        if count >= unit * 0.9995:
            return f"{count / unit:.3g} {name}"
    return f"{count} B"


def times(ratio: float | None) -> str:
    return f"{ratio:.2f}x" if ratio else ""


def markdown_table(header: list[str], rows: list[list[str]]) -> str:
    """Leaves out columns that are empty."""
    columns = [c for c in zip(header, *rows, strict=True) if any(c[1:])]
    lines = list(zip(*([c[0], "---", *c[1:]] for c in columns), strict=True))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def cells(outcome: Outcome) -> dict[str, str]:
    ours, peers = outcome.ours, outcome.peers
    row = {"pqfmt": duration(ours.seconds) if ours else ""}
    row |= {name: duration(peers[name].seconds) if name in peers else "" for name in PEERS}
    ours = ours or Figures()
    read = f"{size(ours.bytes_read)} of {size(ours.bytes_total)}" if ours.bytes_total else ""
    row |= {"Ratio": times(outcome.ratio), "Snappy alone": duration(ours.floor), "Read": read}
    row["Memory"] = size(ours.memory)
    row["DuckDB's memory"] = size(peers.get("DuckDB", Figures()).memory)
    row["Output"] = size(ours.bytes_written)
    return row | {f"{n}: output": size(peers.get(n, Figures()).bytes_written) for n in PEERS}


def group_table(outcomes: dict[str, Outcome]) -> str:
    rows = [[name, *cells(outcome).values()] for name, outcome in outcomes.items()]
    return markdown_table(["Case", *cells(Outcome())], rows)


def ratios(results: Results) -> list[tuple[Group, list[float]]]:
    found = ((g, [o.ratio for o in outcomes.values() if o.ratio]) for g, outcomes in results)
    return [(group, values) for group, values in found if values]


def summary(results: Results) -> str:
    rows = []
    for group, values in ratios(results):
        mean = geometric_mean(values)
        goal = f"{group.goal}x, {'met' if mean >= group.goal else 'missed'}" if group.goal else ""
        rows.append([group.title, times(mean), times(min(values)), times(max(values)), goal])
    return markdown_table(["Group", "Ratio", "Worst case", "Best case", "Goal"], rows)


def machine(scale: float) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peers = ", ".join(f"{name} {version(name.lower())}" for name in PEERS)
    return (
        f"Measured on {datetime.date.today()} at scale {scale:g}, on {os.cpu_count()} cores of "
        f"{model[1] if model else platform.machine()}, with {pqquery('--version').out.strip()}, "
        f"{peers}."
    )


def chart(results: Results) -> str:
    """A bar for each group's ratio, with a line where the fastest peer stands."""
    means = [(group.title, geometric_mean(values)) for group, values in ratios(results)]
    left, step, unit = 290, 26, 380 / max([1, *(mean for _, mean in means)])
    bottom = step * len(means) + 10
    shapes = [f'<rect width="740" height="{bottom + step}" fill="white"/>']
    for row, (title, mean) in enumerate(means):
        y = 10 + row * step
        shapes += [
            f'<text x="{left - 8}" y="{y + 14}" text-anchor="end">{escape(title)}</text>',
            f'<rect x="{left}" y="{y}" width="{mean * unit:.0f}" height="18" fill="#3b78b5"/>',
            f'<text x="{left + max(mean, 1) * unit + 6:.0f}" y="{y + 14}">{mean:.1f}x</text>',
        ]
    peer = f"{left + unit:.0f}"
    shapes += [
        f'<path d="M{peer} 4V{bottom}" stroke="black" stroke-dasharray="3"/>',
        f'<text x="{peer}" y="{bottom + 16}" text-anchor="middle">the fastest peer</text>',
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{bottom + step}" '
        'font-family="sans-serif" font-size="13">\n' + "\n".join(shapes) + "\n</svg>\n"
    )


def rewrite(page: Path, sections: dict[str, str]) -> None:
    """Replaces what stands between `<!-- name -->` and `<!-- end -->`."""
    text = page.read_text()
    for name, content in sections.items():
        before, mark, rest = text.partition(f"<!-- {name} -->\n")
        assert mark, f"{page} has no place for {name}"
        text = f"{before}{mark}{content}\n{rest[rest.index('<!-- end -->') :]}"
    page.write_text(text)

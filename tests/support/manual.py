"""Runs the examples of the README and docs/. A fenced block's language says how:

    sh         Bash, which stops at the first failure
    console    the same after "$ ", with any exit code; the other lines are its output
    sql        pqquery, with each sample as a table
    c          saved under the name in its first comment; a program is compiled and run
    python     after the page's earlier blocks, with their variables
    text       is not run. Straight after an example, it is part of that example's output.

In output, "…" stands for anything. A page's examples share a directory, which starts with the files
of samples.py.
"""

import os
import re
import shutil
import subprocess
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from support.tools import BUILD, ROOT, pqquery, table_options

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)

# These blocks build, test or measure a checkout. The scripts in .ci run all but the benchmark.
IN_A_CHECKOUT = re.compile(r"(tools/|tests/|\.ci/|cmake |pip )")


@dataclass(frozen=True)
class Example:
    place: str
    language: str
    code: str
    output: str

    @property
    def needs_package(self) -> bool:
        return self.language == "python" or "python -m pqfmt" in self.code


def examples_of(page: Path) -> list[Example]:
    text, examples = page.read_text(), []
    for block in BLOCK.finditer(text):
        language, code, output = block.groups("")
        line = text.count("\n", 0, block.start()) + 1
        if language == "console":
            command, output = code.removeprefix("$ ").split("\n", 1)
            code = f"{command} 2>&1 || true"
        if language != "text" and not IN_A_CHECKOUT.match(code):
            examples.append(Example(f"{page.name}:{line}", language, code, output))
    return examples


def without_trailing_spaces(text: str) -> str:
    return re.sub(r" +$", "", text, flags=re.MULTILINE)


@dataclass
class Reader:
    """Follows one page in `folder`."""

    folder: Path
    variables: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, Path] = field(default_factory=dict)

    def copy_samples(self, samples: Path, examples: list[Example]) -> None:
        """Leaves out those that the page writes before it reads them."""
        code = "".join(example.code for example in examples)
        for sample in samples.iterdir():
            name = rf"(?<![\w/]){re.escape(sample.name)}(?![\w.])"
            mention = re.search(rf'(-o |write\(\w+, ")?{name}', code)
            if not (mention and mention[1]):
                copy = shutil.copytree if sample.is_dir() else shutil.copy
                copy(sample, self.folder / sample.name)
        self.tables = {path.stem: path for path in samples.glob("*.parquet")}

    def check(self, example: Example) -> None:
        run = getattr(self, f"run_{example.language}", None)
        assert run, f"{example.place}: the block needs one of the languages of {__name__}"
        try:
            output = without_trailing_spaces(run(example.code))
        except Exception as error:
            error.add_note(f"in the example at {example.place}")
            raise
        pattern = ".*?".join(map(re.escape, example.output.split("…")))
        assert re.search(pattern, output, re.DOTALL), f"{example.place} prints:\n{output}"

    def run_sh(self, code: str, folder: Path | None = None) -> str:
        return subprocess.check_output(
            ["bash", "-euo", "pipefail", "-c", code],
            cwd=folder or self.folder,
            env=os.environ | {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            text=True,
            timeout=120,
        )

    run_console = run_sh

    def run_sql(self, code: str) -> str:
        return pqquery(*table_options(self.tables), stdin=code, cwd=self.folder).out

    def run_c(self, code: str) -> str:
        name, folder = code.split()[1], self.folder / "c"
        folder.mkdir(exist_ok=True)
        (folder / name).write_text(code)
        if name.endswith(".h"):
            return ""
        flags = "-std=c11 -Wall -Wextra -Wpedantic -Werror $(pkg-config --cflags --libs pqfmt)"
        return self.run_sh(f"cc {name} {flags} && ./a.out", folder)

    def run_python(self, code: str) -> str:
        printed = self.folder / "printed"
        with printed.open("w") as file, redirect_stdout(file), chdir(self.folder):
            exec(code, self.variables)
        return printed.read_text()

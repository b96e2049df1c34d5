"""The examples in docs/c-api.md compile, run and print what the page says."""

import os
import re
import subprocess

import pytest

from support.tools import BUILD, ROOT

EXAMPLE = re.compile(r"```c\n(/\* (\S+) \*/\n.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


@pytest.mark.unsanitized
def test_examples(tmp_path):
    guide = (ROOT / "docs/c-api.md").read_text()
    examples = EXAMPLE.findall(guide)
    assert len(examples) == guide.count("```c\n") > 1
    library = BUILD / "libpqfmt"
    compiler = [os.environ.get("CC", "cc"), "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    flags = [f"-I{ROOT}/libpqfmt/include", f"-L{library}", f"-Wl,-rpath,{library}", "-lpqfmt"]
    for source, name, printed in examples:
        (tmp_path / name).write_text(source)
        if name.endswith(".c"):
            subprocess.run([*compiler, name, "-o", "example", *flags], cwd=tmp_path, check=True)
            assert subprocess.check_output(["./example"], cwd=tmp_path, text=True) == printed

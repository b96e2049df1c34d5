"""The demo, the README's commands on the demo's files, and the manual's links."""

import os
import re
import subprocess

import pytest

from support.tools import BUILD, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def shell(*command, cwd):
    env = {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}", "PQFMT_BUILD": str(BUILD)}
    env = os.environ | env | {"PQFMT_DEMO_ROWS": "300000"}
    return subprocess.check_output(command, cwd=cwd, env=env, text=True, timeout=120)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder, shell(ROOT / "tools/demo", "--no-build", folder, cwd=folder)


def test_the_demo_shows_that_the_layout_saves_reads(demo):
    read = dict(re.findall(r"^(\w+)\.parquet +\d+ +(\d+) ", demo[1], re.MULTILINE))
    assert 0 < int(read["fact"]) < int(read["sales"]) / 3


def test_the_readme_commands_run(demo):
    blocks = re.findall(r"^```sh\n(pq.*?)^```", PAGES[0].read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    for block in blocks:
        assert shell("bash", "-euo", "pipefail", "-c", block, cwd=demo[0])


def test_links_lead_to_files():
    broken = []
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        targets = re.findall(r"\]\(([^):#]+)[#)]", prose)
        broken += [(page.name, link) for link in targets if not (page.parent / link).exists()]
    assert broken == []

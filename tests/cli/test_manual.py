"""The demo, and the manual's links and examples. Those in Python are left to tests/python."""

import re
import subprocess

import pytest

from support.manual import BLOCK, PAGES, Reader, examples_of
from support.samples import make_samples, run_demo
from support.tools import BUILD

EXAMPLES = {page.name: [it for it in examples_of(page) if not it.needs_package] for page in PAGES}


def test_the_demo_shows_that_the_layout_saves_reads(tmp_path):
    read = dict(re.findall(r"^(\w+)\.parquet +\d+ +(\d+) ", run_demo(tmp_path), re.MULTILINE))
    assert 0 < int(read["fact"]) < int(read["sales"]) / 3


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return make_samples(tmp_path_factory.mktemp("samples"))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """The directory of an installed libpqfmt."""
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True)
    return next(prefix.rglob("libpqfmt.so")).parent


@pytest.mark.unsanitized
@pytest.mark.parametrize("page", [page for page in EXAMPLES if EXAMPLES[page]])
def test_examples(page, samples, library, tmp_path, monkeypatch):
    monkeypatch.setenv("PKG_CONFIG_PATH", str(library / "pkgconfig"))
    monkeypatch.setenv("LD_RUN_PATH", str(library))
    reader = Reader(tmp_path)
    reader.copy_samples(samples, EXAMPLES[page])
    for example in EXAMPLES[page]:
        reader.check(example)


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def test_no_example_hides_in_an_indented_block():
    assert [page.name for page in PAGES if re.search(r"\n\n    |```", prose_of(page))] == []


def test_links_lead_to_files():
    broken = []
    for page in PAGES:
        targets = re.findall(r"\]\(([^):#]+)[#)]", re.sub(r"`[^`\n]*`", "", prose_of(page)))
        broken += [(page.name, link) for link in targets if not (page.parent / link).exists()]
    assert broken == []

"""The manual's examples that need the package. S3 is the tests' own server, on loopback."""

import os
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pqfmt
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import s3
from support.manual import PAGES, Reader, examples_of
from support.samples import make_samples

EXAMPLES = {page.name: [it for it in examples_of(page) if it.needs_package] for page in PAGES}

# pyiceberg does not resolve beside deltalake, so an example runs in the environment that suits it.
HAS_ICEBERG = find_spec("pyiceberg") is not None
EXAMPLES = {
    page: [it for it in examples if ("pyiceberg" in it.code) == HAS_ICEBERG]
    for page, examples in EXAMPLES.items()
}


@pytest.fixture(scope="module")
def samples(tmp_path_factory, s3_server):
    """Adds tables to the files, and fills the bucket "lake"."""
    folder = make_samples(tmp_path_factory.mktemp("samples"))
    if HAS_ICEBERG:
        return folder
    from deltalake import write_deltalake

    store = s3.connect(s3_server)
    write_deltalake(folder / "warehouse/sales", pq.read_table(folder / "fact_sales.parquet"))
    pa.fs.copy_files(str(folder / "warehouse"), "lake", destination_filesystem=store)
    pqfmt.write(folder / "events", "lake/events", partition_by=["event_date"], filesystem=store)
    return folder


@pytest.fixture
def store(s3_server, monkeypatch):
    """Where every client finds S3 unless it is told."""
    address = f"{s3.HOST}:{s3_server}"
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "ENDPOINT_URL": f"http://{address}",
        "ACCESS_KEY_ID": s3.ACCESS_KEY,
        "SECRET_ACCESS_KEY": s3.SECRET_KEY,
        "REGION": "us-east-1",
        "ALLOW_HTTP": "true",
        "EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    return address


@pytest.fixture
def catalog(samples, tmp_path, monkeypatch):
    """Makes the catalog "prod", for pyiceberg to find by name."""
    from pyiceberg import catalog

    settings = {"uri": f"sqlite:///{tmp_path}/catalog.db", "warehouse": f"file://{tmp_path}"}
    made = catalog.load_catalog("prod", type="sql", **settings)
    made.create_namespace("retail")
    sales = pq.read_table(samples / "fact_sales.parquet")
    made.create_table("retail.sales", sales.schema).append(sales)
    monkeypatch.setattr(catalog, "load_catalog", {"prod": made}.get)
    yield made
    made.close()


@pytest.mark.parametrize("page", [page for page in EXAMPLES if EXAMPLES[page]])
def test_examples(page, samples, store, tmp_path, monkeypatch, request):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    reader = Reader(tmp_path, {"pqfmt": pqfmt})
    reader.copy_samples(samples, EXAMPLES[page])
    for example in EXAMPLES[page]:
        if "spark" in example.code:
            reader.variables["spark"] = request.getfixturevalue("spark")
        if HAS_ICEBERG:
            request.getfixturevalue("catalog")
        code = example.code.replace("localhost:9000", store).replace("/mnt/lake", str(tmp_path))
        reader.check(replace(example, code=code))

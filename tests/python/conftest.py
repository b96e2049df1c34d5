"""The tests of the Python package use the one in the build directory."""

import os
import sys
from importlib.util import find_spec

import pytest

from support import tools

PACKAGE = tools.BUILD / "python"
# A sanitized module cannot be loaded into an ordinary interpreter.
IS_USABLE = any(PACKAGE.glob("pqfmt/_native*")) and (
    not tools.is_sanitized() or "asan" in os.environ.get("LD_PRELOAD", "")
)
collect_ignore_glob = [] if IS_USABLE and find_spec("pyarrow") else ["test_*.py"]

sys.path.insert(0, str(PACKAGE))
os.environ["PYTHONPATH"] = os.pathsep.join([str(PACKAGE), *filter(None, [os.getenv("PYTHONPATH")])])
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["RUST_BACKTRACE"] = "0"  # Each of deltalake's would take seconds.


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    from support import s3

    if not s3.WEED:
        pytest.skip("needs SeaweedFS, from `tools/setup peers`")
    with s3.serve(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def s3(s3_server):
    """A new directory in a bucket, behind a proxy that watches the requests."""
    from support import s3

    with s3.Proxy(s3_server) as proxy:
        yield proxy

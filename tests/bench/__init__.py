"""The benchmark. docs/benchmarks.md has its method and figures."""

import os

THREADS = int(os.environ.get("PQFMT_BENCH_THREADS", 2))

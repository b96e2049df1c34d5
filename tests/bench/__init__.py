"""The benchmark. docs/benchmarks.md has its method and figures."""

THREADS = 2

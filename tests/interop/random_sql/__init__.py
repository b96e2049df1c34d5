"""Random tables, layouts and queries, answered by pqquery in several ways and by DuckDB.

    cd tests && python -m interop.random_sql FIRST_SEED SEEDS [--large]

runs it for longer than CI does, and prints each disagreement with a command that repeats it.
"""

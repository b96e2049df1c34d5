import pyarrow as pa
import pytest

from support.peers import PEERS, read_with, write_with

TABLE = pa.table({"id": [1, None], "name": ["a", "b"]})


@pytest.mark.parametrize("peer", PEERS)
def test_helpers_round_trip(peer, tmp_path):
    path = write_with(peer, TABLE, tmp_path / "t.parquet")
    assert read_with(peer, path).to_pylist() == TABLE.to_pylist()


def test_spark_reads(spark, tmp_path):
    path = write_with("pyarrow", TABLE, tmp_path / "t.parquet")
    assert spark.read.parquet(str(path)).toArrow().to_pylist() == TABLE.to_pylist()

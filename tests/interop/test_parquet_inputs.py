"""Parquet columns that GeoMesa reads as null, or without their scale."""
import json
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq


def test_int96_times_and_decimals_are_decoded(geoingest, tmp_path):
    table = pa.table({
        "seen": pa.array([datetime(2024, 1, 2, 3, 4, 5, 678_000)], pa.timestamp("ns")),
        "depth": pa.array([Decimal("-12.50")], pa.decimal128(9, 2)),
    })
    pq.write_table(table, tmp_path / "old.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert pq.read_metadata(tmp_path / "old.parquet").schema.column(0).physical_type == "INT96"
    (tmp_path / "old.conf").write_text("""type = parquet, fields = [
        { name = seen, transform = "avroPath($0, '/seen')" }
        { name = depth, transform = "avroPath($0, '/depth')" }]""")
    feature = json.loads(geoingest("convert -C old.conf -s seen:Date,depth:Double old.parquet -F geojsonl"))
    assert feature["properties"] == {"seen": "2024-01-02T03:04:05.678Z", "depth": -12.5}


def test_a_decimal_that_a_double_would_round_is_inferred_as_text(geoingest, tmp_path):
    wide, narrow = (pa.array([Decimal(text)], pa.decimal128(30, 3)) for text in ("12345678901234567890.123", "1.500"))
    pq.write_table(pa.table({"wide": wide, "narrow": narrow}), tmp_path / "sums.parquet")
    feature = json.loads(geoingest("convert sums.parquet -F geojsonl"))
    assert feature["properties"] == {"wide": "12345678901234567890.123", "narrow": 1.5}

"""fastavro and Apache's `avro` read the plain Avro that geoingest writes, and it reads theirs.

Apache's package has no xz codec and no JSON encoding, so only fastavro is asked for those.
"""
import csv
import datetime as dt
import io
import json
import struct
import uuid
from decimal import Decimal

import avro.datafile
import avro.io
import avro.schema
import fastavro
import pytest
import shapely

CODECS = {"none": "null", "deflate": "deflate", "snappy": "snappy", "zstd": "zstandard", "bzip2": "bzip2", "xz": "xz"}
APACHE_CODECS = [codec for codec in CODECS if codec != "xz"]
MOMENT = dt.datetime(2024, 2, 29, 8, 30, 15, 250000, dt.UTC)
KEY = "6ba7b810-9dad-11d1-80b4-00c04fd430c8"


def logical(stored, name, **more):
    return {"type": stored, "logicalType": name, **more}


def fixed(name, size, **more):
    return {"type": "fixed", "name": name, "size": size, **more}


# Each field's type, its cell, what Python makes of it, and what a feature read from it holds.
FIELDS = {
    "flag": ("boolean", "true", True, True),
    "small": ("int", "-2147483648", -(2**31), -(2**31)),
    "large": ("long", "9007199254740993", 2**53 + 1, 2**53 + 1),
    "single": ("float", "1.5", 1.5, 1.5),
    "real": ("double", "-0.1", -0.1, -0.1),
    "text": ("string", 'Ås "ø"', 'Ås "ø"', 'Ås "ø"'),
    "raw": ("bytes", "AP8i", b'\0\xff"', "AP8i"),
    "code": (fixed("Code", 3), "OSL", b"OSL", "T1NM"),
    "sky": ({"type": "enum", "name": "Sky", "symbols": ["clear", "rain"]}, "rain", "rain", "rain"),
    "gap": (["null", "long"], "", None, None),
    "either": (["int", "string"], "x", "x", "x"),
    "items": ({"type": "array", "items": "int"}, "[1,2]", [1, 2], [1, 2]),
    "entries": ({"type": "map", "values": "double"}, '{"a":0.5}', {"a": 0.5}, {"a": 0.5}),
    "price": (logical("bytes", "decimal", precision=25, scale=3), "-1234567890123456789012.345",
              Decimal("-1234567890123456789012.345"), "-1234567890123456789012.345"),
    "cents": (fixed("Cents", 8, logicalType="decimal", precision=9, scale=2), "-1.275", Decimal("-1.28"), -1.28),
    "day": (logical("int", "date"), "2024-02-29", MOMENT.date(), "2024-02-29T00:00:00.000Z"),
    "clock": (logical("int", "time-millis"), "08:30:15.25", MOMENT.time(), "08:30:15.250"),
    "fine_clock": (logical("long", "time-micros"), "08:30:15.000007", dt.time(8, 30, 15, 7), "08:30:15.000007"),
    "at": (logical("long", "timestamp-millis"), "2024-02-29T09:30:15.25+01:00", MOMENT, "2024-02-29T08:30:15.250Z"),
    "fine_at": (logical("long", "timestamp-micros"), "2024-02-29T08:30:15.250007Z",
                MOMENT.replace(microsecond=250007), "2024-02-29T08:30:15.250Z"),
    "local": (logical("long", "local-timestamp-millis"), "2024-02-29 08:30:15.25",
              MOMENT.replace(tzinfo=None), "2024-02-29T08:30:15.250Z"),
    "fine_local": (logical("long", "local-timestamp-micros"), "2024-02-29 08:30:15.25",
                   MOMENT.replace(tzinfo=None), "2024-02-29T08:30:15.250Z"),
    "nanos": (logical("long", "timestamp-nanos"), "1970-01-01T00:00:01.000000007Z", 10**9 + 7,
              "1970-01-01T00:00:01.000Z"),
    "key": (logical("string", "uuid"), KEY, uuid.UUID(KEY), KEY),
    "packed_key": (fixed("Key", 16, logicalType="uuid"), KEY, uuid.UUID(KEY), KEY),
    "span": (fixed("Span", 12, logicalType="duration"), "P2DT3.5S", dt.timedelta(2, 3.5), "P0M2DT3.500S"),
}
SCHEMA = {"type": "record", "name": "All", "namespace": "demo",
          "fields": [{"name": name, "type": kind} for name, (kind, *_) in FIELDS.items()]}
RECORD = {name: value for name, (_, _, value, _) in FIELDS.items()}
# Apache's package leaves these as they are stored.
MILLIS = int(MOMENT.timestamp() * 1000)
APACHE_RECORD = {**RECORD, "local": MILLIS, "fine_local": MILLIS * 1000, "key": KEY,
                 "packed_key": uuid.UUID(KEY).bytes, "span": struct.pack("<III", 0, 2, 3500)}
PROPERTIES = {name: value for name, (*_, value) in FIELDS.items()}

pytestmark = pytest.mark.filterwarnings("ignore::avro.errors.IgnoredLogicalType")


@pytest.fixture(autouse=True)
def inputs(tmp_path):
    (tmp_path / "all.avsc").write_text(json.dumps(SCHEMA))
    with open(tmp_path / "all.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([FIELDS, *[[cell for _, cell, _, _ in FIELDS.values()]] * 3])


def read_by_fastavro(path):
    with open(path, "rb") as file:
        return list(fastavro.reader(file))


def read_by_apache(path):
    with avro.datafile.DataFileReader(open(path, "rb"), avro.io.DatumReader()) as reader:
        return list(reader)


def properties(geoingest, arguments):
    return [json.loads(line)["properties"] for line in geoingest(f"convert {arguments} -F geojsonl").splitlines()]


@pytest.mark.parametrize("codec", CODECS)
def test_they_read_every_type_in_every_codec(geoingest, tmp_path, codec):
    geoingest(f"convert all.csv --schema all.avsc --codec {codec} -o all.avro")
    assert fastavro.reader(io.BytesIO((tmp_path / "all.avro").read_bytes())).codec == CODECS[codec]
    assert read_by_fastavro(tmp_path / "all.avro") == [RECORD] * 3
    if codec in APACHE_CODECS:
        assert read_by_apache(tmp_path / "all.avro") == [APACHE_RECORD] * 3


@pytest.mark.parametrize("codec", CODECS)
def test_we_read_fastavros_containers(geoingest, tmp_path, codec):
    with open(tmp_path / "theirs.avro", "wb") as file:
        fastavro.writer(file, SCHEMA, [RECORD] * 3, codec=CODECS[codec], sync_interval=1)
    assert properties(geoingest, "theirs.avro") == [PROPERTIES] * 3


@pytest.mark.parametrize("codec", APACHE_CODECS)
def test_we_read_apaches_containers(geoingest, tmp_path, codec):
    schema = avro.schema.parse(json.dumps(SCHEMA))
    with open(tmp_path / "theirs.avro", "wb") as file:
        writer = avro.datafile.DataFileWriter(file, avro.io.DatumWriter(), schema, CODECS[codec])
        writer.append(APACHE_RECORD)
        writer.flush()
    assert properties(geoingest, "theirs.avro") == [PROPERTIES]


def test_the_json_encoding_goes_both_ways(geoingest, tmp_path):
    ours = geoingest("convert all.csv --schema all.avsc -F avro-json")
    assert list(fastavro.json_reader(io.StringIO(ours), SCHEMA)) == [RECORD] * 3
    with open(tmp_path / "theirs.json", "w", encoding="utf-8") as file:
        fastavro.json_writer(file, SCHEMA, [RECORD] * 2)
    assert properties(geoingest, "theirs.json --avro-schema all.avsc --avro-framing json") == [PROPERTIES] * 2


def test_we_read_their_bare_and_framed_records(geoingest, tmp_path):
    # Apache's package does not reduce a logical type to its bare name, as the canonical form must.
    fingerprint = fastavro.schema.fingerprint(fastavro.schema.to_parsing_canonical_form(SCHEMA), "CRC-64-AVRO")
    datum = io.BytesIO()
    fastavro.schemaless_writer(datum, SCHEMA, RECORD)
    (tmp_path / "9.avsc").write_text(json.dumps(SCHEMA))
    for prefix, options in [
        (b"", "--avro-schema all.avsc"),
        (b"\xc3\x01" + bytes.fromhex(fingerprint), "--schemas ."),
        (b"\0" + struct.pack(">I", 9), "--schemas . --avro-framing confluent"),
    ]:
        (tmp_path / "theirs.bin").write_bytes((prefix + datum.getvalue()) * 2)
        assert properties(geoingest, f"theirs.bin {options}") == [PROPERTIES] * 2


@pytest.mark.parametrize("read", [read_by_fastavro, read_by_apache])
def test_they_read_inferred_schemas(geoingest, tmp_path, read):
    geoingest("convert examples/weather.csv -F avro-plain -o weather.avro")
    second = read(tmp_path / "weather.avro")[1]
    assert (second["name"], second["pressure"]) == ("Ridge Field, North", None)
    assert second["observed"] == dt.datetime(2024, 1, 15, 6, tzinfo=dt.UTC)
    assert shapely.from_wkb(second["geom"]) == shapely.Point(9.5302, 46.8523)

    nested = [{"string": {"a b": 1, "string": {"legs": [{"km": 1.5}, None, 7]}}, "grid": [[1], []]},
              {"string": {"a b": None, "string": {"legs": []}}, "grid": [[2**40]]}]
    (tmp_path / "nested.json").write_text(json.dumps(nested))
    geoingest("convert nested.json -F avro-plain -o nested.avro")
    assert read(tmp_path / "nested.avro") == json.loads(json.dumps(nested).replace("a b", "a_b"))

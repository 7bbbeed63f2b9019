"""GDAL reads back each format that it knows, with the right count, values and CRS."""
import json
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
import shapely

FILES = ["x.arrow", "x.arrows", "x.fgb", "x.geojson", "x.geojsonl", "x.gml", "x.gml2", "x.gpkg", "x.parquet", "x.shp"]
TEXT = "<b>Zürich & \"東京\"</b> ]]> '"
VALUES = {"text": TEXT, "code": "007", "count": -7, "big": 2**53 + 1, "mean": 1 / 7, "tiny": 1.5e-300, "ok": True}
ROWS = """\
id,text:String,code:String,count:Integer,big:Long,mean:Double,tiny:Double,ok:Boolean,dtg:Date,*geom:Point:srid=4326
a,"{}",007,-7,9007199254740993,0.14285714285714285,1.5E-300,true,2024-01-02T03:04:05.678Z,POINT (120.25 48.5)
b,,,,,,,,,
""".format(TEXT.replace('"', '""'))
RINGS = "(0 0, 9 0, 9 8, 0 0), (4 1, 6 1, 6 3, 4 1)"
SHAPES = [
    "POINT Z (1 2 3)",
    "LINESTRING (0 0, 100 1, 3 2)",
    "LINESTRING Z (0 0 5, 100 1 6)",
    f"POLYGON ({RINGS})",
    "MULTIPOINT ((1 2), (3 4))",
    "MULTILINESTRING ((0 0, 1 2), (2 3, 3 5, 4 4))",
    f"MULTIPOLYGON (({RINGS}), ((20 20, 20 21, 21 21, 20 20)))",
    "MULTIPOLYGON Z (((0 0 1, 1 0 2, 1 1 3, 0 0 1)), ((5 5 1, 6 5 2, 6 6 3, 5 5 1)))",
    f"GEOMETRYCOLLECTION (POINT (1 2), MULTIPOINT ((1 2), (3 4)), POLYGON ({RINGS}))",
]


def layer(gdal, file):
    return json.loads(gdal(f"ogrinfo -json -features {file}"))["layers"][0]


@pytest.mark.parametrize("file", FILES)
def test_count_values_and_crs(geoingest, gdal, tmp_path, file):
    (tmp_path / "in.csv").write_text(ROWS)
    geoingest(f"convert in.csv -o {file}")
    found = layer(gdal, file)
    assert found["featureCount"] == 2
    crs = found["geometryFields"][0]["coordinateSystem"]["projjson"]["id"]
    assert (crs["authority"], crs["code"]) in [("EPSG", 4326), ("OGC", "CRS84")]

    full, empty = found["features"]
    assert full["geometry"]["coordinates"] == [120.25, 48.5]
    assert {name: full["properties"][name] for name in VALUES} == VALUES
    assert full["properties"]["dtg"].replace("/", "-").replace(" ", "T").startswith("2024-01-02T03:04:05.678")
    assert "a" in full["properties"].values()
    assert empty["geometry"] is None
    assert [empty["properties"].get(name) for name in [*VALUES, "dtg"]] == [None] * (len(VALUES) + 1)


@pytest.mark.parametrize("file", FILES)
def test_geometries(geoingest, gdal, tmp_path, file):
    for wkt in SHAPES[:-1] if file == "x.shp" else SHAPES:
        shape = shapely.from_wkt(wkt)
        (tmp_path / "in.csv").write_text(f'id,n:Integer,*geom:{shape.geom_type}\na,1,"{wkt}"\n')
        geoingest(f"convert in.csv -o {file} --overwrite")
        found = shapely.geometry.shape(layer(gdal, file)["features"][0]["geometry"])
        assert shapely.normalize(found).wkt == shapely.normalize(shape).wkt


@pytest.mark.parametrize("file", ["x.arrow", "x.fgb", "x.gpkg", "x.shp"])
@pytest.mark.parametrize("wkt", ["POINT M (1 2 4)", "POINT ZM (1 2 3 4)", "LINESTRING ZM (0 0 1 2,1 1 3 4)"])
def test_measures(geoingest, gdal, tmp_path, file, wkt):
    (tmp_path / "in.csv").write_text(f'id,n:Integer,*geom:Geometry\na,1,"{wkt}"\n')
    geoingest(f"convert in.csv -o {file}")
    assert wkt in gdal(f"ogrinfo -al {file}")


@pytest.mark.parametrize("file", FILES)
def test_every_attribute_type_is_readable(geoingest, gdal, tmp_path, file):
    shutil.copy(Path(__file__).parents[1] / "data/every-type.csv", tmp_path / "in.csv")
    # A shapefile refuses the two rows that hold NaN.
    geoingest(f"convert in.csv -o {file} --max-rejects 2")
    assert gdal(f"ogrinfo -al {file}").count("OGRFeature(") == (6 if file == "x.shp" else 8)


def test_csv_and_gzip(geoingest, gdal, tmp_path):
    (tmp_path / "in.csv").write_text(ROWS)
    geoingest("convert in.csv -o x.csv.gz")
    found = layer(gdal, "/vsigzip/x.csv.gz -oo GEOM_POSSIBLE_NAMES=*srid=4326")
    assert found["featureCount"] == 2
    assert found["features"][0]["properties"]["text:String"] == TEXT
    assert found["features"][0]["geometry"]["coordinates"] == [120.25, 48.5]


def test_arrow_has_geoarrow_metadata(geoingest, tmp_path):
    (tmp_path / "in.csv").write_text(ROWS)
    geoingest("convert in.csv -o x.arrow")
    table = pa.ipc.open_file(tmp_path / "x.arrow").read_all()
    table.validate(full=True)
    assert table.schema.field("geom").metadata[b"ARROW:extension:name"] == b"geoarrow.wkb"
    assert table["__fid__"].to_pylist() == ["a", "b"]

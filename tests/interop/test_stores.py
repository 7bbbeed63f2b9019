"""Other programs read what we store."""
import json
import random
import sqlite3

import deltalake
import fastavro
import shapely

HEADER = "station,name,observed,lat,lon,elevation,temp,dewpoint,wind,pressure,humidity,sky\n"


def stations(path, first, count):
    """Writes observations at random places, and returns each station's place."""
    rng = random.Random(first)
    places = {f"S{n}": (round(rng.uniform(-180, 180), 4), round(rng.uniform(-90, 90), 4))
              for n in range(first, first + count)}
    rows = (f"{name},Zürich,2024-01-{n % 3 + 1:02}T06:00:00Z,{lat},{lon},1,2.5,1.5,3,,80,fog\n"
            for n, (name, (lon, lat)) in enumerate(places.items()))
    path.write_text(HEADER + "".join(rows), encoding="utf-8")
    return places


def test_gdal_validates_a_geopackage_and_its_box_queries_are_right(geoingest, gdal, tmp_path):
    places = {}
    # A packed index, an append of a few rows, and a large append.
    for count in (20_000, 10, 15_000):
        places |= stations(tmp_path / f"{count}.csv", len(places), count)
        geoingest(f"put -C weather {count}.csv")
        gdal("python -m osgeo_utils.samples.validate_gpkg --extra --warning-as-error geoingest.gpkg")
        found = gdal("ogr2ogr -f GeoJSONSeq /vsistdout/ geoingest.gpkg -spat -20 10 35.5 60")
        names = [json.loads(line)["properties"]["station"] for line in found.splitlines()]
        inside = [name for name, (lon, lat) in places.items() if -20 <= lon <= 35.5 and 10 <= lat <= 60]
        assert inside and sorted(names) == sorted(inside)
    database = sqlite3.connect(tmp_path / "geoingest.gpkg")
    assert database.execute("SELECT rtreecheck('rtree_weather_geom')").fetchall() == [("ok",)]
    assert [layer["name"] for layer in json.loads(gdal("ogrinfo -json geoingest.gpkg"))["layers"]] == ["weather"]


def test_a_type_can_be_added_to_a_geopackage_that_gdal_made(geoingest, gdal):
    geoingest("convert -C vessels examples/vessels.ndjson -o ships.geojson")
    gdal("ogr2ogr theirs.gpkg ships.geojson -nln ships -unsetFid")
    geoingest("put -C weather examples/weather.csv -c theirs.gpkg")
    gdal("python -m osgeo_utils.samples.validate_gpkg theirs.gpkg")
    layers = json.loads(gdal("ogrinfo -json theirs.gpkg"))["layers"]
    assert {layer["name"]: layer["featureCount"] for layer in layers} == {"ships": 5, "weather": 10}
    assert len(geoingest("export -c theirs.gpkg -f ships -F geojsonl").splitlines()) == 5


def test_deltalake_reads_a_table_after_checkpoints_and_compaction(geoingest, gdal, tmp_path):
    def stored():
        table = deltalake.DeltaTable(tmp_path / "lake/weather").to_pyarrow_table().to_pylist()
        return sorted((row["station"], shapely.from_wkb(row["geom"]).coords[0]) for row in table)

    places = {}
    for load in range(35):
        places |= stations(tmp_path / f"{load}.csv", len(places), 20)
        geoingest(f"put -C weather {load}.csv -c lake/ --partition-scheme daily")
    assert list((tmp_path / "lake/weather/_delta_log").glob("*.checkpoint.parquet"))
    assert stored() == sorted(places.items())

    geoingest("compact -c lake/ --partition-scheme none --safe-age 0s")
    assert stored() == sorted(places.items())
    (data_file,) = deltalake.DeltaTable(tmp_path / "lake/weather").file_uris()
    (layer,) = json.loads(gdal(f"ogrinfo -json {data_file}"))["layers"]
    assert (layer["featureCount"], layer["geometryFields"][0]["type"]) == (len(places), "Point")


def test_fastavro_reads_a_geoavro_export(geoingest, tmp_path):
    geoingest("put -C weather examples/weather.csv")
    geoingest("export -o weather.avro")
    with open(tmp_path / "weather.avro", "rb") as file:
        records = list(fastavro.reader(file))
    assert len(records) == 10
    assert (records[2]["__fid__"], records[2]["name"]) == ("WX003-20240115T060000", "São Vento")
    assert records[2]["observed"].isoformat() == "2024-01-15T06:00:00+00:00"
    assert shapely.from_wkb(records[2]["geom"]).wkt == "POINT (-46.6333 -23.5505)"

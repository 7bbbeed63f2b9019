"""Other programs agree with us after we change a store, and we with GDAL after it changes one."""
import json
import os
import random
import subprocess

import pytest
from deltalake import DeltaTable

PUT = "put -f boats --id-column boat"
BOXES = [(-180, -90, 180, 90), (-20, -20, 20, 20), (10, 0, 170, 80), (-170, -80, -30, 10)]


def write_boats(path, numbers, seed, speed="{}"):
    """Returns each boat's position."""
    rng = random.Random(seed)
    places = {f"b{n}": (round(rng.uniform(-170, 170), 4), round(rng.uniform(-80, 80), 4)) for n in numbers}
    rows = (f"{boat},{speed.format(boat[1:])},POINT ({x} {y})\n" for boat, (x, y) in places.items())
    path.write_text("boat,speed,geom\n" + "".join(rows))
    return places


@pytest.fixture
def places(geoingest, tmp_path):
    loaded = write_boats(tmp_path / "first.csv", range(2000), 0)
    geoingest(f"{PUT} first.csv")
    return loaded


@pytest.fixture
def check(geoingest, gdal):
    """Both programs find just these features, in the whole layer and in each box."""

    def run(places, column="geom"):
        gdal("python -m osgeo_utils.samples.validate_gpkg --extra geoingest.gpkg")
        [layer] = json.loads(gdal("ogrinfo -json geoingest.gpkg"))["layers"]
        assert layer["featureCount"] == len(places)
        for west, south, east, north in BOXES:
            expected = {boat: [x, y] for boat, (x, y) in places.items() if west <= x <= east and south <= y <= north}
            ours = geoingest(f"export -F geojson -q 'BBOX({column}, {west}, {south}, {east}, {north})'")
            assert {own["id"]: own["geometry"]["coordinates"] for own in json.loads(ours)["features"]} == expected
            theirs = gdal(f"ogr2ogr -f GeoJSON /vsistdout/ geoingest.gpkg -spat {west} {south} {east} {north}")
            found = [own["geometry"]["coordinates"] for own in json.loads(theirs)["features"]]
            assert sorted(found) == sorted(expected.values())
        return layer

    return run


def test_gdal_agrees_after_each_kind_of_change(geoingest, tmp_path, places, check):
    def check_with_extent(column="geom"):
        layer, (xs, ys) = check(places, column), zip(*places.values(), strict=True)
        assert layer["geometryFields"][0]["extent"] == pytest.approx([min(xs), min(ys), max(xs), max(ys)], abs=1e-9)
        return layer

    for seed, (mode, numbers) in enumerate([("modify", range(1995, 2005)), ("patch", range(0, 2000, 2))], 1):
        places.update(write_boats(tmp_path / "next.csv", numbers, seed))
        geoingest(f"{PUT} next.csv --mode {mode}")
        check_with_extent()

    places = {boat: place for boat, place in places.items() if int(boat[1:]) < 1900}
    places.update(write_boats(tmp_path / "next.csv", range(1900, 1910), 3))
    geoingest(f"{PUT} next.csv --replace-where 'speed >= 1900'")
    geoingest("delete-features -q 'BBOX(geom, 100, -90, 180, 90)' --force")
    places = {boat: place for boat, place in places.items() if place[0] < 100}
    geoingest("update-features -q 'speed < 9' --set 'geom=POINT (1 85)' --force")
    places.update({boat: (1, 85) for boat in places if int(boat[1:]) < 9})
    check_with_extent()

    places.update(write_boats(tmp_path / "wider.csv", [5000], 4, "0.5"))
    geoingest(f"{PUT} wider.csv --schema-compatibility update --column-type geom=Geometry")
    geoingest("update-schema --rename fleet --rename-attribute geom place --add-attribute 'crew:List[String]'")
    layer = check_with_extent("place")
    assert (layer["name"], layer["geometryFields"][0]["type"]) == ("fleet", "Geometry")
    assert {field["name"]: field["type"] for field in layer["fields"]}["speed"] == "Real"


EDIT_AND_HOLD = """
import sys
from osgeo import ogr
ogr.UseExceptions()
store = ogr.Open("geoingest.gpkg", 1)
layer = store.GetLayer(0)
layer.CreateField(ogr.FieldDefn("note", ogr.OFTString))
added, moved = ogr.Feature(layer.GetLayerDefn()), layer.GetFeature(1)
for feature, write, wkt in [(added, layer.CreateFeature, "POINT (1 2)"), (moved, layer.SetFeature, "POINT (3 4)")]:
    feature.SetGeometry(ogr.CreateGeometryFromWkt(wkt))
    feature["note"] = "by hand"
    write(feature)
layer.DeleteFeature(2)
store.FlushCache()
print(flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_we_follow_gdals_edits_while_it_holds_the_file(geoingest, tmp_path, places, check, journal):
    geoingest("update-schema --rename-attribute speed knots")
    geoingest("update-schema --rename-attribute knots speed")
    home = os.environ["GDAL_HOME"]
    env = {**os.environ, "PROJ_DATA": f"{home}/share/proj", "OGR_SQLITE_JOURNAL": journal}
    command = [f"{home}/bin/python", "-c", EDIT_AND_HOLD]
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as editor:
        assert editor.stdout.readline()
        del places["b1"]
        places.update({"b0": (3, 4), "2001": (1, 2)})
        check(places)

        (tmp_path / "patch.csv").write_text("boat,geom\n2001,POINT (5 6)\n")
        geoingest(f"{PUT} patch.csv --mode patch")
        places.update({"2001": (5, 6)} | write_boats(tmp_path / "next.csv", [1, 2, 3000], 1))
        geoingest(f"{PUT} next.csv --mode modify --schema-compatibility existing")
        check(places)
    assert editor.returncode == 0
    check(places)
    noted = json.loads(geoingest("export -F geojson -q \"note = 'by hand'\""))["features"]
    assert [feature["id"] for feature in noted] == ["b0", "2001"]


def test_a_delta_reader_follows_changes_of_features_and_type(geoingest, tmp_path):
    def stored(column):
        table = DeltaTable(tmp_path / "lake/boats").to_pyarrow_table()
        return sorted(zip(table["__fid__"].to_pylist(), table[column].to_pylist(), strict=True))

    write_boats(tmp_path / "first.csv", range(3), 0)
    geoingest(f"{PUT} -c lake/ first.csv")
    geoingest("update-schema -c lake/ --add-attribute flag:String")
    assert stored("flag") == [("b0", None), ("b1", None), ("b2", None)]
    write_boats(tmp_path / "next.csv", [2, 3], 1, "{}.5")
    geoingest(f"{PUT} -c lake/ next.csv --mode modify --schema-compatibility update")
    geoingest("delete-features -c lake/ -q 'speed = 0' --force")
    geoingest("update-schema -c lake/ --rename-attribute speed knots")
    assert stored("knots") == [("b1", 1.0), ("b2", 2.5), ("b3", 3.5)]

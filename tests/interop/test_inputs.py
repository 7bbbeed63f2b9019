"""Files that GDAL writes are read as GDAL reads them, and a .prj puts features where PROJ does."""
import csv
import json
import math
import os
import subprocess

import pytest
import shapely

SHELL, HOLE = "(0 0, 0 8, 9 8, 9 0, 0 0)", "(4 1, 6 1, 6 3, 4 1)"
SHAPES = [
    "POINT (1 2)",
    "POINT Z (1 2 3)",
    "POINT M (1 2 4)",
    "MULTIPOINT ZM ((1 2 3 4), (5 6 7 8))",
    "MULTILINESTRING M ((0 0 1, 1 1 2), (2 2 3, 3 3 4))",
    "MULTIPOLYGON Z (((0 0 1, 0 8 2, 9 8 3, 0 0 1)))",
    f"MULTIPOLYGON (({SHELL}, {HOLE}), ((20 0, 20 8, 29 8, 20 0)))",
]
TARGETS = ["x.shp -lco ENCODING=UTF-8", "x.shp.zip", "x.gpkg"]
TARGETS += ["x.parquet -lco COMPRESSION=BROTLI -lco POLYGON_ORIENTATION=UNMODIFIED"]
# GeoParquet has no M.
CASES = [(shape, target) for shape in SHAPES for target in TARGETS if "M (" not in shape or "parquet" not in target]


@pytest.mark.parametrize(("shape", "target"), CASES)
def test_shapes_and_values(tmp_path, geoingest, gdal, shape, target):
    (tmp_path / "in.csv").write_text(f'WKT,name,count,big,mean,ok\n"{shape}",Zürich,-7,9007199254740993,0.25,true\n')
    gdal(f"ogr2ogr {target} in.csv -oo AUTODETECT_TYPE=YES -oo KEEP_GEOM_COLUMNS=NO -a_srs EPSG:4326")
    geoingest(f"put {target.split()[0]} -f t")
    [row] = csv.DictReader(geoingest("export -F csv").splitlines())
    values = {name.lstrip("*").split(":")[0]: value for name, value in row.items()}
    assert [values[name] for name in ("name", "count", "big", "mean")] == ["Zürich", "-7", "9007199254740993", "0.25"]
    assert shapely.from_wkt(values.get("geom") or values.get("geometry") or values["WKT"]).wkt == shape


# For one EPSG code in every CRS_STEP, its definition as a .prj and the middle of its area, by PROJ.
PLACES = """
import json, os, sqlite3
from osgeo import gdal, osr
osr.UseExceptions()
gdal.PushErrorHandler('CPLQuietErrorHandler')
codes = sqlite3.connect(os.environ['PROJ_DATA'] + '/proj.db').execute(
    "select code from crs_view where auth_name = 'EPSG' and type in ('projected', 'geographic 2D') and not deprecated")
wgs84 = osr.SpatialReference()
wgs84.SetFromUserInput('OGC:CRS84')
for code, in codes.fetchall()[::int(os.environ.get('CRS_STEP', 40))]:
    try:
        crs = osr.SpatialReference(epsg=int(code))
        area, prj = crs.GetAreaOfUse(), crs.ExportToWkt(['FORMAT=WKT1_ESRI'])
        crs.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
        lon = (area.west_lon_degree + area.east_lon_degree) / 2
        lat = (area.south_lat_degree + area.north_lat_degree) / 2
        if area.west_lon_degree < area.east_lon_degree:
            x, y, _ = osr.CoordinateTransformation(wgs84, crs).TransformPoint(lon, lat)
            print(json.dumps(dict(code=code, prj=prj, x=x, y=y, lon=lon, lat=lat), allow_nan=False))
    except (RuntimeError, ValueError):
        pass
"""


def test_a_prj_is_refused_or_within_ten_metres(tmp_path, geoingest):
    home = os.environ["GDAL_HOME"]
    env = {**os.environ, "PROJ_DATA": f"{home}/share/proj"}
    lines = subprocess.check_output([f"{home}/bin/python", "-c", PLACES], env=env, text=True).splitlines()
    places = {str(place["code"]): place for place in map(json.loads, lines)}
    with open(tmp_path / "in.csv", "w", newline="") as out:
        csv.writer(out).writerows([code, place["prj"], place["x"], place["y"]] for code, place in places.items())
    (tmp_path / "p.conf").write_text("""converter { type = delimited-text, format = CSV, id-field = "$1", fields = [
        { name = geom, transform = "projectFrom($2, point($3::double, $4::double))" }] }""")
    features = geoingest("convert -C p.conf -s *geom:Point -f p in.csv -F geojsonl", code=3).splitlines()
    strays = {}
    for feature in map(json.loads, features):
        place, (lon, lat) = places[feature["id"]], feature["geometry"]["coordinates"]
        metres = 111_000 * math.hypot((lon - place["lon"]) * math.cos(math.radians(lat)), lat - place["lat"])
        if metres > 10:
            strays[feature["id"]] = round(metres)
    assert strays == {}
    assert len(features) > len(places) / 2

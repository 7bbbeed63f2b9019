"""The PostGIS store, beside GDAL and psql. `.ci/with-postgis` starts the server."""
import json
import os
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

HEADER = "boat,seen,lon,lat,speed\n"


@pytest.fixture
def sql(monkeypatch):
    """sql("SELECT 1") gives the rows. The test has a schema of its own, which is also its store."""
    def run(statement):
        words = ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", os.environ["GEOINGEST_TEST_POSTGIS"], "-c", statement]
        return subprocess.check_output(words, text=True).splitlines()

    schema = f"s{uuid.uuid4().hex}"
    run(f"CREATE SCHEMA {schema}")
    monkeypatch.setenv("PGOPTIONS", f"-c search_path={schema},public")
    monkeypatch.setenv("GEOINGEST_STORE", "postgresql://")
    return run


def boats(path, names, speed, day=15):
    rows = (f"{name},2024-01-{day}T06:00:00Z,{n % 170}.5,{n % 80}.25,{speed}\n" for n, name in enumerate(names))
    path.parent.mkdir(exist_ok=True)
    path.write_text(HEADER + "".join(rows))


def failure(arguments, folder):
    done = subprocess.run([os.environ["GEOINGEST"], *arguments.split()], cwd=folder, capture_output=True, text=True,
                          stdin=subprocess.DEVNULL, check=False)
    assert done.returncode == 1, done.stderr
    return done.stdout + done.stderr


def test_gdal_and_sql_read_our_table(sql, geoingest, gdal):
    geoingest("put -C weather examples/weather.csv")
    (layer,) = json.loads(gdal("ogrinfo -json PG: weather"))["layers"]
    (geometry,) = layer["geometryFields"]
    assert (layer["featureCount"], layer["fidColumnName"], geometry["type"]) == (10, "fid", "Point")
    assert geometry["coordinateSystem"]["projjson"]["id"]["code"] == 4326
    types = {field["name"]: field["type"] for field in layer["fields"]}
    assert [types[name] for name in ("name", "observed", "wind", "temp")] == ["String", "DateTime", "Integer", "Real"]
    found = gdal("ogr2ogr -f GeoJSONSeq /vsistdout/ PG: weather -spat -47 -24 -46 -23").splitlines()
    assert [json.loads(line)["properties"]["name"] for line in found] == ["São Vento"] * 2
    assert sql("SELECT feature_id, observed = '2024-01-15 06:00Z', ST_AsText(geom) FROM weather WHERE fid = 3") == [
        "WX003-20240115T060000|t|POINT(-46.6333 -23.5505)"
    ]


def test_a_table_that_gdal_made_is_read_appended_to_and_modified(sql, geoingest, gdal, tmp_path):
    boats(tmp_path / "old.csv", ["Tern", "Skua"], 1)
    boats(tmp_path / "new.csv", ["Auk"], 2)
    boats(tmp_path / "changed.csv", ["Skua"], 3)
    geoingest("convert old.csv -o old.gpkg")
    gdal("ogr2ogr PG: old.gpkg -nln boats -select boat,seen,lon,lat,speed")
    geoingest("put -f boats new.csv")
    geoingest("put -f boats changed.csv --mode modify --key boat")
    assert sql("SELECT boat, speed, ST_X(geom) FROM boats ORDER BY fid") == ["Tern|1|0.5", "Skua|3|0.5", "Auk|2|0.5"]
    assert geoingest("export -a boat -q 'speed < 3'").split()[1:] == ["Tern", "Auk"]


def test_every_command_agrees_with_a_geopackage(sql, geoingest, tmp_path):
    boats(tmp_path / "monday.csv", ["Tern", "Puffin", "Auk"], 1)
    boats(tmp_path / "tuesday.csv", ["Skua", "Tern"], 2, day=16)
    (tmp_path / "speeds.csv").write_text("boat,speed\nPuffin,4\n")
    (tmp_path / "wider.csv").write_text(f"{HEADER.strip()},flag\nGull,2024-01-17T06:00:00Z,2.1,53,0.5,NL\n")
    put = "put -f boats --id-column boat"
    for command in [
        f"{put} monday.csv --dry-run", f"{put} monday.csv", f"{put} monday.csv",
        f"{put} tuesday.csv --mode modify --newer-only", f"{put} speeds.csv --mode patch",
        f"{put} tuesday.csv --replace-where 'seen >= 2024-01-16T00:00:00Z'",
        f"{put} wider.csv --schema-compatibility update", "update-features -q 'speed = 2' --set flag=NO --force",
        "delete-features -q \"IN ('Auk')\" --force", "export -o all.avro --overwrite", "replay all.avro --force",
        "update-schema --rename-attribute flag nation --add-attribute depth:Double --rename ships",
        "export --sort-by speed,id -F geojson", "export -q \"IN ('Gull')\" -m 1",
        "stats-count -q 'BBOX(geom,1,1,3,60)'",
        "stats-bounds", "describe-schema", "get-sft-config --format spec", "create-schema -f buoys -s '*geom:Point'",
        "get-type-names", "remove-schema -f buoys --force", "get-type-names",
    ]:
        assert geoingest(command) == geoingest(f"{command} -c twin.gpkg"), command
    assert sql("SELECT feature_id, speed, nation FROM ships GROUP BY 1, 2, 3 HAVING count(*) = 2 ORDER BY 1") == [
        "Gull|0.5|NL", "Puffin|4|", "Skua|2|NO", "Tern|2|NO"
    ]
    assert geoingest("history").count("tuesday.csv") == 2


def test_eight_processes_lose_and_double_nothing(sql, geoingest, tmp_path):
    boats(tmp_path / "shared.csv", [f"shared{n}" for n in range(20_000)], 0)

    def work(writer):
        geoingest("put -f boats --id-column boat shared.csv")
        for turn in range(3):
            boats(tmp_path / f"{writer}/{turn}.csv", [f"own{writer}-{turn}-{n}" for n in range(500)], 0)
            geoingest(f"put -f boats --id-column boat {writer}/{turn}.csv")
            names = [f"{kind}{n}" for n in range(200) for kind in ("shared", "contested", f"own{writer}-{turn}-")]
            boats(tmp_path / f"{writer}/changes.csv", names, writer + 1)
            geoingest(f"put -f boats --id-column boat {writer}/changes.csv --mode modify")

    with ThreadPoolExecutor(8) as writers:
        list(writers.map(work, range(8)))
    total = 20_000 + 8 * 3 * 500 + 200
    counts = "SELECT count(*), count(DISTINCT feature_id), count(*) FILTER (WHERE speed > 0) FROM boats"
    assert sql(counts) == [f"{total}|{total}|{200 * (2 + 8 * 3)}"]
    assert sql("SELECT count(DISTINCT speed) FROM boats WHERE speed > 0 AND feature_id NOT LIKE 'own%'") == ["1"]


def test_the_service_posts_and_pages_across_lost_connections(sql, serve):
    address = serve().rstrip("/")

    def post(number):
        body = json.dumps({"n": number, "lon": 5.5, "lat": 60.5}).encode()
        headers = {"Content-Type": "application/json", "Idempotency-Key": str(number)}
        with urlopen(Request(f"{address}/ingest/buoys", body, headers)) as reply:
            assert json.load(reply)["written"] == 1
        with urlopen(f"{address}/collections/buoys/items?limit=1") as reply:
            return json.load(reply)["numberMatched"]

    with ThreadPoolExecutor(16) as clients:
        assert max(clients.map(post, range(100))) == 100
        sql("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = 'geoingest'")
        assert max(clients.map(post, range(50, 150))) == 150
    assert sql("SELECT count(*), count(DISTINCT n) FROM buoys") == ["150|150"]


def test_certificates_made_as_the_manual_of_postgresql_makes_them(sql, geoingest, tmp_path):
    def serve_with(name):
        for setting, suffix in (("ssl_cert_file", "crt"), ("ssl_key_file", "key")):
            shutil.chown(folder / f"{name}.{suffix}", folder.stat().st_uid)
            sql(f"ALTER SYSTEM SET {setting} = '{folder}/{name}.{suffix}'")
        sql("SELECT pg_reload_conf(), pg_sleep(1)")

    folder = Path(os.environ["GEOINGEST_TEST_POSTGIS_CERTIFICATES"])
    request = "openssl req -new -nodes -subj /CN=localhost"
    script = f"""{request} -x509 -out own.crt -keyout own.key
                 {request} -keyout old.key | openssl x509 -req -CA root.crt -CAkey root.key -out old.crt"""
    subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True, check=True)
    checked = f"get-type-names -c postgresql://?hostaddr=127.0.0.1&sslrootcert={folder}/own.crt"
    try:
        serve_with("own")
        geoingest(f"{checked}&sslmode=verify-full&host=localhost")
        geoingest(f"{checked}&sslmode=verify-ca")
        assert "not valid for name" in failure(f"{checked}&sslmode=verify-full", tmp_path)
        assert "certificate" in failure(f"{checked}&sslmode=verify-ca&sslrootcert={folder}/root.crt", tmp_path)
        serve_with("old")
        geoingest("get-type-names -c postgresql://?sslmode=require")
    finally:
        serve_with("server")


def test_a_dump_keeps_types_and_receipts(sql, geoingest):
    geoingest("put -C weather examples/weather.csv")
    before, (schema,) = geoingest("export -F geojsonl"), sql("SELECT current_schema()")
    dump = subprocess.check_output(["pg_dump", "--clean", "--schema", schema])
    subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1"], input=dump, stdout=subprocess.DEVNULL, check=True)
    geoingest("put -C weather examples/weather.csv")
    assert geoingest("export -F geojsonl") == before


def test_a_killed_load_and_a_dry_run_leave_nothing(sql, geoingest, tmp_path):
    header, row = (tmp_path / "examples/weather.csv").read_bytes().splitlines(keepends=True)[:2]
    words = [os.environ["GEOINGEST"], "put", "-C", "weather"]
    with subprocess.Popen(words, cwd=tmp_path, stdin=subprocess.PIPE) as load:
        load.stdin.write(header + row * 200_000)
        load.stdin.flush()
        assert sql("SELECT count(*) FROM pg_stat_progress_copy WHERE command = 'COPY FROM'") == ["1"]
        load.kill()
    geoingest("put -C weather examples/weather.csv --dry-run")
    assert sql("SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()") == ["0"]


def test_the_password_comes_from_a_file_and_is_never_shown(sql, geoingest, tmp_path, monkeypatch):
    password, url = os.environ["PGPASSWORD"], os.environ["GEOINGEST_TEST_POSTGIS"]
    header, *rows = (tmp_path / "examples/weather.csv").read_text().splitlines(keepends=True)
    (tmp_path / "bad.csv").write_text(header + rows[0] + "no,row\n")
    assert password not in geoingest(f"put -C weather bad.csv -c {url} --report -", code=3)
    assert not [path for path in tmp_path.rglob("*") if password in str(path)]
    monkeypatch.setenv("GEOINGEST_STORE", url.replace(password, "secret"))
    error = failure("put -C weather examples/weather.csv", tmp_path)
    assert "password authentication failed" in error and "secret" not in error + geoingest("put --help")

    monkeypatch.setenv("GEOINGEST_STORE", "postgresql://")
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "passwords"))
    monkeypatch.delenv("PGPASSWORD")
    assert "PGPASSWORD" in failure("stats-count", tmp_path)
    (tmp_path / "passwords").write_text(f"127.0.0.1:*:*:geoingest:{password}\n")
    (tmp_path / "passwords").chmod(0o600)
    assert geoingest("stats-count").split() == ["1"]


@pytest.mark.parametrize("store", ["PG:password=secret", "password=secret", "postgresql:/ada:secret@db"])
def test_another_way_to_name_a_database_is_not_taken_for_a_file(geoingest, tmp_path, store):
    error = failure(f"put -C weather examples/weather.csv -c {store}", tmp_path)
    assert "postgresql://user@" in error and "secret" not in error
    assert not list(tmp_path.glob("*secret*"))

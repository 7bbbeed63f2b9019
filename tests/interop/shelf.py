"""A store of points, each with a number, as other programs see it."""
import os
import sqlite3
import subprocess
import urllib.request
import uuid
from contextlib import closing, contextmanager

import deltalake

CONVERTER = """
geomesa.sfts.points.attributes = [
  { name = name, type = String }, { name = n, type = Integer }, { name = geom, type = Point }
]
geomesa.converters.points {
  type = delimited-text, format = CSV, id-field = "$1"
  fields = [
    { name = name, transform = "$1" }
    { name = n, transform = "$2::int" }
    { name = geom, transform = "point($3::double, $4::double)" }
  ]
}
"""
KINDS = ["geopackage", "files", "postgis"]


def csv(rows):
    return "".join(f"{name},{n},{at % 170}.5,{at % 80}.25\n" for at, (name, n) in enumerate(rows))


class Shelf:
    def __init__(self, kind, folder):
        self.kind, self.folder, self.env = kind, folder, dict(os.environ)
        self.env["GEOINGEST_STORE"] = {"geopackage": "s.gpkg", "files": "lake/", "postgis": "postgresql://"}[kind]
        (folder / "points.conf").write_text(CONVERTER)
        if kind == "postgis":
            schema = f"s{uuid.uuid4().hex}"
            self.sql(f"CREATE SCHEMA {schema}")
            self.env["PGOPTIONS"] = f"-c search_path={schema},public"

    def sql(self, statement):
        words = ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", os.environ["GEOINGEST_TEST_POSTGIS"], "-c", statement]
        return subprocess.check_output(words, text=True, env=self.env).splitlines()

    def start(self, arguments, under=(), **options):
        return subprocess.Popen([*under, os.environ["GEOINGEST"], *arguments.split()], cwd=self.folder, env=self.env,
                                stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)

    def run(self, arguments, under=()):
        child = self.start(arguments, under)
        message = child.communicate()[1]
        assert child.returncode == 0, message

    def write(self, name, rows):
        (self.folder / name).write_text(csv(rows))
        return f"put -C points.conf {name}"

    @contextmanager
    def serving(self, under=()):
        """Gives the process, and a function that posts rows with a key."""
        child = self.start("serve --listen 127.0.0.1:0 --definitions points.conf", under, start_new_session=True)
        try:
            port = next(line for line in child.stderr if "http://127.0.0.1:" in line).split("127.0.0.1:")[1]
            url = f"http://127.0.0.1:{int(port.split()[0].strip('/,'))}/ingest/points?converter=points"

            def post(rows, key):
                headers = {"Content-Type": "text/csv", "Idempotency-Key": key}
                opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                opener.open(urllib.request.Request(url, csv(rows).encode(), headers), timeout=120).close()

            yield child, post
        finally:
            if child.poll() is None:
                os.killpg(child.pid, 15)
            child.communicate()

    def rows(self):
        """Sorted, once the store has passed its integrity check."""
        return sorted(getattr(self, f"_{self.kind}")())

    def _geopackage(self):
        with closing(sqlite3.connect(self.folder / "s.gpkg")) as database:
            checks = "SELECT *, rtreecheck('rtree_points_geom') FROM pragma_integrity_check"
            assert database.execute(checks).fetchall() == [("ok", "ok")]
            rows = database.execute("SELECT name, n FROM points").fetchall()
            assert database.execute("SELECT count(*) FROM rtree_points_geom").fetchone() == (len(rows),)
            return rows

    def _files(self):
        table = deltalake.DeltaTable(self.folder / "lake/points").to_pyarrow_table()
        return zip(table["name"].to_pylist(), table["n"].to_pylist(), strict=True)

    def _postgis(self):
        indexed = "SELECT count(*) FROM points WHERE geom && ST_MakeEnvelope(-180, -90, 180, 90, 4326)"
        *rows, count = self.sql("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT name, n FROM points; "
                                f"SET enable_seqscan = off; {indexed}")
        assert int(count) == len(rows)
        return [(name, int(n)) for name, n in (row.split("|") for row in rows)]

"""The file store, inputs and outputs in S3, and what happens when it fails. `.ci/with-s3` gives the server."""
import base64
import http.client
import os
import random
import re
import shlex
import shutil
import socket
import ssl
import subprocess
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from urllib.parse import quote

import deltalake
import pytest
import shapely
from conftest import ROOT
from s3_proxy import Proxy, Request, send
from test_stores import stations

TOKEN = "a-session-token"


class Site:
    """A folder of the test's own, and a prefix in the bucket. `@` in a command stands for the prefix's URL."""

    def __init__(self, folder):
        self.folder, self.prefix = folder, uuid.uuid4().hex
        self.bucket = os.environ["GEOINGEST_TEST_S3"].removeprefix("s3://")
        self.url = f"s3://{self.bucket}/{self.prefix}"
        (folder / "tmp").mkdir()
        shutil.copytree(ROOT / "examples", folder / "examples")

    def run(self, arguments, code=0, stdin="", **settings):
        """Gives both output streams, having checked that they hold no secret."""
        settings = {**os.environ, "TMPDIR": str(self.folder / "tmp"), **settings}
        words = [os.environ["GEOINGEST"], *shlex.split(arguments.replace("@/", self.url + "/"))]
        done = subprocess.run(words, cwd=self.folder, env=settings, input=stdin, capture_output=True, text=True,
                              check=False)
        said = done.stdout + done.stderr
        assert done.returncode == code, said
        for secret in (settings["AWS_ACCESS_KEY_ID"], settings["AWS_SECRET_ACCESS_KEY"], TOKEN, "Signature="):
            assert secret not in said
        return said

    def count(self):
        return int(self.run("stats-count -c @/lake"))

    def put(self, key, content):
        assert send("PUT", quote(f"/{self.bucket}/{self.prefix}/{key}"), content)[0] == 200

    def get(self, key):
        status, _, body = send("GET", quote(f"/{self.bucket}/{self.prefix}/{key}"))
        return body if status == 200 else None

    def keys(self):
        listing = send("GET", f"/{self.bucket}?list-type=2&prefix={self.prefix}%2F")[2].decode()
        return re.findall(f"<Key>{self.prefix}/([^<]*[^/])</Key>", listing)

    def table(self, name):
        return deltalake.DeltaTable(f"{self.url}/lake/{name}").to_pyarrow_table().to_pylist()

    def large_file(self):
        """About 18 MB that do not compress, which is three parts."""
        rng = random.Random(1)
        rows = (f"{n},{base64.b32encode(rng.randbytes(28_000)).decode()}\n" for n in range(400))
        (self.folder / "large.csv").write_text("n,text\n" + "".join(rows))


@pytest.fixture
def s3(tmp_path):
    yield Site(tmp_path)
    assert not list((tmp_path / "tmp").iterdir())


@pytest.fixture
def proxy():
    with Proxy() as server:
        yield server
        server.shutdown()


PUT = "put -C weather examples/weather.csv -c @/lake"
PIPE = "put -C weather -c @/lake"
WEATHER = (ROOT / "examples/weather.csv").read_text(encoding="utf-8")


def error(status, code, request):
    """As AWS does, it repeats what the request held."""
    return status, {}, f"<Error><Code>{code}</Code><Request>{request.fields}</Request></Error>".encode()


def once(is_meant, fault):
    """A rule that misbehaves for the first request that is meant."""
    chances = iter([True])
    return lambda request: fault(request) if is_meant(request) and next(chances, False) else request.forward()


def lose_reply(request):
    request.forward()


def outage_from(is_meant, last_act):
    """A rule that hangs up on every request from the first that is meant."""
    is_down = threading.Event()

    def rule(request):
        if not is_down.is_set() and is_meant(request):
            is_down.set()
            last_act(request)
        return None if is_down.is_set() else request.forward()

    return rule


def test_deltalake_reads_a_table_through_every_command(s3):
    def stored(name="weather"):
        return {row["station"]: shapely.from_wkb(row["geom"]).coords[0] for row in s3.table(name)}

    places = {}
    for load in range(3):
        places |= stations(s3.folder / f"{load}.csv", len(places), 20)
        s3.run(f"put -C weather {load}.csv -c @/lake --partition-scheme daily")
    assert "already loaded" in s3.run("put -C weather 0.csv -c @/lake/")
    assert stored() == places

    places |= stations(s3.folder / "moved.csv", 50, 20)
    s3.run("put -C weather moved.csv -c @/lake --mode modify --key station")
    (s3.folder / "patch.csv").write_text("station,sky\nS1,clear\n")
    s3.run("put patch.csv -f weather -c @/lake --mode patch --key station")
    s3.run("delete-features --force -c @/lake -q \"station = 'S2'\"")
    del places["S2"]
    places |= stations(s3.folder / "one.csv", 3, 1)
    s3.run("put -C weather one.csv -c @/lake --replace-where \"station = 'S3'\"")
    s3.run("update-schema -c @/lake --add-attribute note:String")
    assert stored() == places
    assert [row["station"] for row in s3.table("weather") if row["sky"] == "clear"] == ["S1"]

    s3.run("compact -c @/lake --partition-scheme none --safe-age 0s")
    assert len([key for key in s3.keys() if "_delta_log" not in key]) == 1
    s3.run("update-schema -c @/lake --rename climate")
    assert (s3.run("get-type-names -c @/lake"), stored("climate"), stored()) == ("climate\n", places, {})
    assert s3.run("history -c @/lake").count(".csv") == 6

    s3.run("remove-schema -c @/lake -f climate --force")
    assert all("_delta_log" in key for key in s3.keys())
    s3.run("put -C vessels examples/vessels.ndjson -c @/lake -f weather")
    assert len(s3.table("weather")) == s3.count() == 5


def test_eight_writers_lose_and_double_nothing(s3):
    def write(writer):
        for turn in range(3):
            name = f"{writer}-{turn}.csv"
            (s3.folder / name).write_text(f"key,writer\n{name},{writer}\n")
            s3.run(f"put {name} -f t -c @/lake")
            (s3.folder / f"m{name}").write_text(f"key,writer\nshared-{turn},{writer}\n{name},{writer + 100}\n")
            s3.run(f"put m{name} -f t -c @/lake --mode modify --key key")
        s3.run("put same.csv -f t -c @/lake")

    (s3.folder / "same.csv").write_text("key,writer\nsame,100\n")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    rows = s3.table("t")
    own = {(f"{writer}-{turn}.csv", writer + 100) for writer in range(8) for turn in range(3)}
    assert sorted((row["key"], row["writer"]) for row in rows if row["key"].endswith(".csv")) == sorted(own)
    others = sorted(row["key"] for row in rows if not row["key"].endswith(".csv"))
    assert others == ["same", "shared-0", "shared-1", "shared-2"]


def test_large_files_go_up_in_parts_and_only_the_wanted_columns_come_down(s3, proxy):
    s3.large_file()
    s3.run("put large.csv -c @/lake", **proxy.settings)
    assert sum("partNumber" in request.path for request in proxy.seen) >= 2
    proxy.seen.clear()
    assert "\n399\n" in s3.run("export -c @/lake -a n", **proxy.settings)
    reads = [request for request in proxy.seen if request.command == "GET" and request.path.endswith(".parquet")]
    spans = [request.fields["range"].removeprefix("bytes=").split("-") for request in reads]
    assert 0 < sum(int(last) - int(first) for first, last in spans) < 1_000_000
    s3.run("export -c @/lake -a n,text -o back.csv --no-header")
    assert (s3.folder / "back.csv").read_text() == (s3.folder / "large.csv").read_text().removeprefix("n,text\n")


def test_inputs_are_keys_folders_and_patterns_with_receipts(s3):
    for n, key in enumerate(["in/a é+.csv", "in/b.csv", "in/deep/c.csv", "in/d.txt", "in/.hidden.csv", "inn/e.csv"]):
        s3.put(key, f"n\n{n}\n".encode())
    s3.put("in/empty/", b"")

    def numbers(url):
        s3.run(f"convert '{url}' -f t -a n --no-header -o n.csv --overwrite")
        return [int(line) for line in (s3.folder / "n.csv").read_text().split()]

    assert numbers("@/in/a é+.csv") == [0]
    assert numbers("@/in") == numbers("@/in/") == [0, 1, 3, 2]
    assert numbers("@/in/*.csv") == [0, 1]
    assert numbers("@/in/**/*.csv") == [0, 1, 2]
    assert numbers("@/i*/[de]*") == [3, 2, 5]
    assert "no such object" in s3.run("put @/in/absent.csv", 1)
    for n, key in enumerate(["odd/run[1]/a.csv", "odd/run1/a.csv", "odd/day=1/hour=2/50% a%20b+#.csv"]):
        s3.put(key, f"n\n{n}\n".encode())
    assert numbers("@/odd/run[1]") == [0]
    assert numbers("@/odd/run[12]") == [1]
    assert numbers("@/odd/day=?/hour=2") == numbers("@/odd/day=1/hour=2/50% a%20b+#.csv") == [2]

    s3.run("put @/in -f t -c @/in/lake")
    assert "Stored" not in s3.run("put @/in -f t -c @/in/lake")
    assert f"| {s3.url}/in/deep/c.csv\n" in s3.run("history -c @/in/lake")
    s3.put("in/b.csv", b"n\n7\n")
    assert "with other content" in s3.run("put @/in/b.csv -f t -c @/in/lake", 1)


@pytest.mark.parametrize("extension", ["shp", "gpkg", "parquet", "avro", "csv.gz"])
def test_an_output_is_read_back_and_replaces_nothing_unless_asked(s3, extension):
    convert = f"convert -C weather examples/weather.csv -o @/out/w.{extension}"
    s3.run(convert)
    assert "add --overwrite" in s3.run(convert + " -m 3", 1)
    assert "Stored 10 features" in s3.run(f"put @/out/w.{extension}")
    s3.run(f"export -m 3 -o @/out/w.{extension} --overwrite")
    assert "Wrote 3 features" in s3.run(f"convert @/out/w.{extension} -o three.csv")


@pytest.mark.parametrize("source", ["examples/weather.csv", "large.csv"])
def test_an_output_spares_an_object_that_appears_at_the_last_moment(s3, proxy, source):
    def rival(request):
        s3.put("out.csv", b"theirs")
        return request.forward()

    s3.large_file()
    proxy.rule = once(lambda request: request.command == "PUT", rival)
    assert "already exists" in s3.run(f"convert {source} -o @/out.csv", 1, **proxy.settings)
    assert s3.get("out.csv") == b"theirs"


@pytest.mark.parametrize("source", ["examples/weather.csv", "large.csv"])
def test_an_output_is_whole_or_absent_when_the_connection_fails(s3, proxy, source):
    def is_last(request):
        return "if-none-match" in request.fields

    s3.large_file()
    proxy.rule = outage_from(is_last, lambda _: None)
    assert "S3 is unavailable" in s3.run(f"convert {source} -o @/out.csv", 1, **proxy.settings)
    assert s3.keys() == []
    proxy.rule = once(is_last, lose_reply)
    s3.run(f"convert {source} -o @/out.csv", **proxy.settings)
    assert s3.get("out.csv").count(b"\n") == (s3.folder / source).read_bytes().count(b"\n")


def test_a_download_that_breaks_goes_on_from_there(s3, proxy):
    def half(request):
        status, headers, body = request.forward()
        request.close_connection = True
        return status, headers, body[:len(body) // 2]

    s3.put("weather.csv", WEATHER.encode())
    proxy.rule = once(lambda request: request.command == "GET" and request.path.endswith(".csv"), half)
    assert "Stored 10 features" in s3.run("put -C weather @/weather.csv", **proxy.settings)


@pytest.mark.parametrize("command", [PUT, "put -C weather @/in.csv", "convert examples/weather.csv -o @/out.csv"])
def test_a_server_that_cannot_be_used_is_explained(s3, proxy, command):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert "no answer from 127.0.0.1" in s3.run(command, 1, AWS_ENDPOINT_URL=endpoint, AWS_MAX_ATTEMPTS="2")
    assert "check AWS_ACCESS_KEY_ID" in s3.run(command, 1, AWS_SECRET_ACCESS_KEY="not-the-secret")
    assert "check AWS_ACCESS_KEY_ID" in s3.run(command, 1, AWS_ACCESS_KEY_ID="not-the-key")
    assert "no such bucket" in s3.run(command.replace("@/", "s3://absent/"), 1)
    proxy.rule = partial(error, 400, "ExpiredToken")
    assert "ExpiredToken" in s3.run(command, 1, AWS_SESSION_TOKEN=TOKEN, **proxy.settings)
    proxy.rule = partial(error, 503, "SlowDown")
    assert "try again later" in s3.run(command, 1, AWS_SESSION_TOKEN=TOKEN, **proxy.settings)
    assert s3.keys() == []
    assert not (s3.folder / "geoingest.gpkg").exists()


def test_a_bucket_without_conditional_puts_is_refused(s3, proxy):
    def ignore(request):
        request.fields.pop("if-none-match", None)
        return request.forward()

    def refuse(request):
        return error(501, "NotImplemented", request) if "if-none-match" in request.fields else request.forward()

    for proxy.rule, words in [(ignore, "ignores conditional puts"), (refuse, "lacks conditional puts")]:
        assert words in s3.run(PUT, 1, **proxy.settings)
        assert s3.keys() == []


def test_a_prefix_that_holds_something_else_is_refused(s3):
    s3.put("photos/cat.jpg", b"cat")
    assert 'such as "cat.jpg"' in s3.run("put examples/weather.csv -c @/photos", 1)
    s3.run(PUT)
    assert "the folder that holds it" in s3.run("export -c @/lake/weather", 1)


@pytest.mark.parametrize("is_meant", [lambda request: "partNumber=2" in request.path, Request.is_commit])
def test_a_connection_lost_in_mid_load_stores_nothing_and_a_rerun_stores_it_once(s3, proxy, is_meant):
    s3.large_file()
    proxy.rule = outage_from(is_meant, lambda _: None)
    assert "S3 is unavailable" in s3.run("put large.csv -c @/lake", 1, **proxy.settings)
    assert s3.run("get-type-names -c @/lake") == ""
    s3.run("put large.csv -c @/lake")
    s3.run("compact -c @/lake --safe-age 0s")
    assert s3.count() == 400
    assert len([key for key in s3.keys() if "_delta_log" not in key]) == 1


def test_a_commit_whose_reply_is_lost_is_recognised(s3, proxy):
    def fail_after(request):
        request.forward()
        return error(500, "InternalError", request)

    def overtake(request):
        request.forward()
        s3.run(PIPE, stdin=WEATHER)

    # A pipe has no receipt that could catch a second copy.
    for fault, count in [(lose_reply, 10), (lose_reply, 20), (fail_after, 30), (overtake, 50)]:
        proxy.rule = once(Request.is_commit, fault)
        s3.run(PIPE, stdin=WEATHER, **proxy.settings)
        assert s3.count() == count


def test_a_commit_that_cannot_be_confirmed_says_so_and_a_rerun_is_safe(s3, proxy):
    proxy.rule = outage_from(Request.is_commit, lose_reply)
    assert "may or may not have been made" in s3.run(PUT, 1, **proxy.settings)
    assert "already loaded" in s3.run(PUT)
    assert len(s3.table("weather")) == s3.count() == 10


@pytest.mark.parametrize(("step", "name"),
                         [("moving_to", "weather"), ("made_by", "climate"), ("is_removed", "climate")])
def test_an_interrupted_rename_leaves_one_whole_type(s3, proxy, step, name):
    s3.run(PUT)
    proxy.rule = outage_from(lambda request: step.encode() in request.body, lambda _: None)
    s3.run("update-schema -c @/lake --rename climate", 1, **proxy.settings)
    assert s3.run("get-type-names -c @/lake") == name + "\n"
    assert len(s3.table(name)) == s3.count() == 10
    assert "already loaded" in s3.run(f"{PUT} -f {name}")


def test_a_copy_that_fails_after_its_200_shows_no_secret_and_loses_nothing(s3, proxy):
    s3.run(PUT)
    for code, status, name in [("AccessDenied", 1, "weather"), ("InternalError", 0, "climate")]:
        proxy.rule = once(lambda request: "x-amz-copy-source" in request.fields, partial(error, 200, code))
        s3.run("update-schema -c @/lake --rename climate", status, **proxy.settings)
        assert len(s3.table(name)) == s3.count() == 10


def test_an_https_input_needs_a_trusted_certificate(s3):
    openssl = ("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key.pem "
               "-out cert.pem -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE")
    subprocess.run(openssl.split(), cwd=s3.folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(s3.folder / "cert.pem", s3.folder / "key.pem")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=s3.folder)) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        put = f"put 'https://127.0.0.1:{server.server_port}/examples/weather.csv?Signature={TOKEN}' -c @/lake"
        assert "certificate" in s3.run(put, 1)
        s3.run(put, SSL_CERT_FILE="cert.pem")
        server.shutdown()
    assert s3.count() == 10
    assert not any(TOKEN.encode() in s3.get(key) for key in s3.keys())


def test_the_service_stores_in_s3_and_outlasts_an_outage(s3, proxy):
    serve = [os.environ["GEOINGEST"], "serve", "--store", f"{s3.url}/lake", "--listen", "127.0.0.1:0"]
    settings = {**os.environ, "TMPDIR": str(s3.folder / "tmp"), **proxy.settings}
    with subprocess.Popen(serve, cwd=s3.folder, env=settings, stderr=subprocess.PIPE, text=True) as service:
        def post(key):
            connection = http.client.HTTPConnection(address)
            connection.request("POST", "/ingest/weather?converter=weather", WEATHER.encode(),
                               {"Content-Type": "text/csv", "Idempotency-Key": key})
            return connection.getresponse().status

        try:
            address = next(filter(None, (re.search(r"127\.0\.0\.1:\d+", line) for line in service.stderr)))[0]
            assert post("first") == 200
            proxy.rule = outage_from(Request.is_commit, lose_reply)
            assert post("second") == 503
            proxy.rule = Request.forward
            assert (post("second"), post("third")) == (200, 200)
        finally:
            service.terminate()
    assert s3.count() == 30

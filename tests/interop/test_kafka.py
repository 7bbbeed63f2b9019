"""A real broker, and a client that knows nothing of geoingest. `.ci/with-kafka` starts the broker."""
import io
import json
import os
import shlex
import signal
import sqlite3
import subprocess
import time
import uuid
from contextlib import closing

import confluent_kafka
import fastavro
import pytest
import shapely
from confluent_kafka.admin import AdminClient, ConfigResource

CONVERTER = """
geomesa.sfts.ships.attributes = [
  { name = name, type = String }, { name = seen, type = Date }, { name = geom, type = Point, default = true }
]
geomesa.converters.ships {
  type = delimited-text, format = CSV, id-field = "$1"
  fields = [
    { name = name, transform = "$2" }
    { name = seen, transform = "millisToDate($3::long)" }
    { name = geom, transform = "point($4::double, $5::double)" }
  ]
}
"""
SESSION_SECONDS = 6
QUICK = f"--kafka-option session.timeout.ms={SESSION_SECONDS}000 --kafka-option heartbeat.interval.ms=500"


@pytest.fixture
def broker():
    return os.environ["GEOINGEST_TEST_KAFKA"]


@pytest.fixture
def catalog():
    return f"c{uuid.uuid4().hex[:8]}"


@pytest.fixture
def store(broker, catalog):
    return f"--store kafka://{broker}/{catalog} --kafka-option kafka.topic.partitions=4"


@pytest.fixture
def put(geoingest, store, tmp_path):
    (tmp_path / "ships.conf").write_text(CONVERTER)

    def load(numbers):
        rows = "".join(f"s{n},Ship {n},{1_700_000_000_000 + n},{n % 170}.5,{n % 80}\n" for n in numbers)
        (tmp_path / f"{numbers.start}.csv").write_text(rows)
        geoingest(f"put {store} -C ships.conf {numbers.start}.csv")

    return load


@pytest.fixture
def start(tmp_path):
    """Starts geoingest in the background, and kills what is left of it after the test."""
    children = []

    def run(arguments):
        children.append(subprocess.Popen([os.environ["GEOINGEST"], *shlex.split(arguments)], cwd=tmp_path))
        return children[-1]

    yield run
    for child in children:
        child.kill()
        child.wait()


def messages(broker, topic):
    consumer = confluent_kafka.Consumer({"bootstrap.servers": broker, "group.id": "test", "enable.partition.eof": True})
    left = set(consumer.list_topics(topic, timeout=30).topics[topic].partitions)
    consumer.assign([confluent_kafka.TopicPartition(topic, partition, 0) for partition in left])
    found = []
    while left:
        message = consumer.poll(60)
        if message.error():
            assert message.error().code() == confluent_kafka.KafkaError._PARTITION_EOF
            left.discard(message.partition())
        else:
            found.append(message)
    consumer.close()
    return found


def stored(path, what="count(*)"):
    if not path.exists():
        return 0
    with closing(sqlite3.connect(path, timeout=60)) as database:
        has_table = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'ships'").fetchone()
        return database.execute(f"SELECT {what} FROM ships").fetchone()[0] if has_table else 0


def happens_within(seconds, has_happened):
    deadline = time.monotonic() + seconds
    while not has_happened():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def eventually(has_happened):
    assert happens_within(180, has_happened), "it never happened"


def test_another_client_reads_our_messages(geoingest, broker, catalog, store, put):
    put(range(100))
    geoingest(f"delete-features {store} -q \"IN ('s7')\" --force")
    geoingest(f"delete-features {store} -q INCLUDE --force")

    entries = {message.key(): message.value() for message in messages(broker, catalog)}
    spec = entries[b"ships~attributes"].decode()
    assert spec.endswith(f";geomesa.kafka.partitioning='default',geomesa.kafka.topic='{catalog}-ships'")
    schema = fastavro.parse_schema(json.loads(entries[b"ships~avro-schema"]))
    sent = messages(broker, f"{catalog}-ships")
    assert all(message.headers() == [("v", b"\x03")] for message in sent)
    assert sorted((m.key(), m.value()) for m in sent if not m.value()) == [(b"", b""), (b"s7", None)]
    changes = {m.key(): fastavro.schemaless_reader(io.BytesIO(m.value()), schema) for m in sent if m.value()}
    assert len(changes) == 100
    for n in range(100):
        record = changes[f"s{n}".encode()]
        assert (record["name"], round(record["seen"].timestamp() * 1000)) == (f"Ship {n}", 1_700_000_000_000 + n)
        assert shapely.from_wkb(record["geom"]) == shapely.Point(n + 0.5, n % 80)
    assert {message.partition() for message in sent} == {0, 1, 2, 3}


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_we_read_another_clients_compressed_kryo(geoingest, broker, catalog, store, codec):
    geoingest(f"create-schema {store} -f ships -s 'name:String,age:Integer,dtg:Date,*geom:Point:srid=4326'")
    ada = bytes.fromhex("03000402 000e001100110019002b 00000002 4164e1 0000018bcfe56800 0101 3ff0000000000000"
                        "4000000000000000 00000000")
    producer = confluent_kafka.Producer({"bootstrap.servers": broker, "compression.type": codec, "linger.ms": 100})
    for n in range(50):
        producer.produce(f"{catalog}-ships", ada, f"a{n}", headers={"v": b"\x02"})
    assert producer.flush(60) == 0
    rows = geoingest(f"export {store} --no-header").splitlines()
    assert sorted(rows) == sorted(f"a{n},Ada,,2023-11-14T22:13:20.000Z,POINT (1 2)" for n in range(50))


def test_topics_are_made_as_asked_and_removed(geoingest, broker, catalog, store, tmp_path):
    spec = "text:String;kafka.topic.config='max.message.bytes=5000'"
    geoingest(f"create-schema {store} -f notes -s {shlex.quote(spec)}")
    admin = AdminClient({"bootstrap.servers": broker})
    topics = admin.list_topics(timeout=30).topics
    assert [len(topics[name].partitions) for name in (catalog, f"{catalog}-notes")] == [1, 4]
    (described,) = admin.describe_configs([ConfigResource("topic", catalog)]).values()
    assert described.result()["cleanup.policy"].value == "compact"

    (tmp_path / "notes.csv").write_text(f"text\nshort\n{'x' * 5000}\n")
    report = json.loads(geoingest(f"put {store} notes.csv --report -", code=3))
    assert (report["written"], report["rejected"]) == (1, 1)

    geoingest(f"remove-schema {store} -f notes --force")
    assert geoingest(f"get-type-names {store}") == ""
    assert f"{catalog}-notes" not in admin.list_topics(timeout=30).topics


@pytest.mark.parametrize("kind", ["postgis", "kafka"])
def test_a_store_on_a_network_mirrors_deletes_and_clears(geoingest, broker, catalog, store, put, start, kind):
    copy = f"kafka://{broker}/{catalog}-copy"
    if kind == "postgis":
        subprocess.run(["psql", "-qX", "-c", f"CREATE SCHEMA {catalog}"], check=True)
        copy = f"{os.environ['GEOINGEST_TEST_POSTGIS']}?schema={catalog}"

    def is_mirrored():
        rows = [geoingest(f"export {own} --sort-by seen") for own in (store, f"--store {copy}")]
        return rows[0] == rows[1]

    put(range(50))
    geoingest(f"create-schema --store {copy} -s ships.conf")
    consumer = start(f"consume {store} --group g --to {copy} --max-latency 50ms")
    eventually(is_mirrored)
    geoingest(f"delete-features {store} -q INCLUDE --force")
    put(range(40, 60))
    geoingest(f"delete-features {store} -q \"IN ('s45')\" --force")
    eventually(is_mirrored)
    consumer.terminate()
    assert consumer.wait(60) == 0
    assert geoingest(f"stats-count --store {copy}") == "19\n"


def test_two_consumers_deliver_each_feature_once_through_a_kill_and_a_stall(geoingest, store, put, start, tmp_path):
    copy, wave = tmp_path / "copy.gpkg", 25_000
    # Appending would show a double, which a mirror hides. Tansu skips the rest of a batch that a consumer starts
    # within, so ours are cut only by time, which is between the broker's.
    consume = f"consume {store} {QUICK} --group g --to copy.gpkg --mode append --max-batch-size 1000000"
    waves = (range(first, first + wave) for first in range(0, 200_000, wave))

    joined = []

    def join_until(count, attempts):
        """Tansu gives away a silent member's partitions only when another joins, and not every time."""
        time.sleep(SESSION_SECONDS + 1)
        for _ in range(attempts):
            joined.append(start(f"{consume} --report joined-{len(joined)}.json"))
            if happens_within(60, lambda: stored(copy) >= count):
                return True
        return False

    put(next(waves))
    killed, stalled = start(consume), start(consume)
    put(next(waves))
    eventually(lambda: stored(copy) == 2 * wave)
    # A batch waits for a second, so each of the two is caught with messages that it has read and not stored.
    put(next(waves))
    killed.kill()
    put(next(waves))
    assert join_until(4 * wave, attempts=4)

    put(next(waves))
    with closing(sqlite3.connect(copy, timeout=60)) as database:
        # So that it is not stopped while it holds the lock.
        database.execute("BEGIN IMMEDIATE")
        stalled.send_signal(signal.SIGSTOP)
        time.sleep(0.1)
    put(next(waves))
    # Whether or not its partitions were taken from it, nothing may be lost or doubled when it wakes.
    join_until(6 * wave, attempts=1)
    stalled.send_signal(signal.SIGCONT)
    for rest in waves:
        put(rest)
    assert happens_within(60, lambda: stored(copy) >= 8 * wave) or join_until(8 * wave, attempts=4)
    for consumer in (stalled, *joined):
        consumer.terminate()
        assert consumer.wait(120) == 0

    assert stored(copy) == stored(copy, "count(DISTINCT name)") == 200_000
    assert sum(json.loads(report.read_text())["written"] for report in tmp_path.glob("joined-*.json")) > 0
    offsets = [int(line.split()[-1]) for line in geoingest("history -c copy.gpkg").splitlines()[1:]]
    assert (len(offsets), sum(offsets)) == (4, 200_000)

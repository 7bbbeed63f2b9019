"""Whenever a job is cut short, the store holds all of its input or none, and a rerun completes it once.

GEOINGEST_ROUNDS says how many times each test strikes, and GEOINGEST_SEED when.
"""
import http.client
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from shelf import KINDS, Shelf, csv

ROUNDS = int(os.environ.get("GEOINGEST_ROUNDS", "3"))
# One shares a commit through the writer cache, and the other streams through a transaction of its own.
SIZES = [50, 45_000]
# A shell has what it runs in the background ignore Ctrl-C, and our children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def chance(request):
    return random.Random(f"{os.environ.get('GEOINGEST_SEED', '1')} {request.node.name}")


def points(prefix, n, count):
    return [(f"{prefix}-{at:07}", n) for at in range(count)]


class Job:
    """Makes a store with one small load, and then changes it in rounds."""

    def __init__(self, kind, folder):
        self.shelf, self.stored = Shelf(kind, folder), points("first", 0, 50)
        self.shelf.run(self.shelf.write("first.csv", self.stored))

    def put(self, n, size):
        rows = points(f"put{n}", n, size)
        return self.shelf.write(f"{n}.csv", rows), sorted(self.stored + rows)

    def modify(self, n, size):
        rows = points("first", n, size + n)
        return self.shelf.write(f"{n}.csv", rows) + " --mode modify", sorted((dict(self.stored) | dict(rows)).items())

    def compact(self, n, size):
        command, self.stored = self.put(n, size)
        self.shelf.run(command)
        return f"compact --safe-age 0s --partition-scheme z2:bits={2 + n % 2 * 2}", self.stored

    def check(self, after, succeeded):
        found = self.shelf.rows()
        assert found == after or (found == self.stored and not succeeded), f"{len(found)} rows"

    def complete(self, command, after):
        """Returns how long that took."""
        start = time.monotonic()
        self.shelf.run(command)
        seconds = time.monotonic() - start
        self.check(after, succeeded=True)
        self.stored = after
        return seconds


JOBS = [(kind, name) for kind in KINDS for name in ("put", "modify")] + [("files", "compact")]


@pytest.mark.parametrize("kind, name", JOBS)
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_a_signal(kind, name, blow, chance, tmp_path):
    job = Job(kind, tmp_path)
    prepare, struck = getattr(job, name), 0
    usual = [job.complete(*prepare(n + 1, size)) for n, size in enumerate(SIZES)]
    for n in range(3, 3 + 10 * ROUNDS):
        which = int(chance.random() < 0.4)
        command, after = prepare(n, SIZES[which])
        child = job.shelf.start(command)
        time.sleep(usual[which] * chance.uniform(0.2, 1.05))
        child.send_signal(blow)
        message = child.communicate()[1]
        assert child.returncode in (0, -blow), message
        job.check(after, succeeded=child.returncode == 0)
        job.complete(command, after)
        struck += child.returncode != 0
        if struck == ROUNDS:
            return
    pytest.fail("the job kept finishing before it was struck")


@pytest.mark.parametrize("kind", KINDS)
def test_a_killed_service(kind, chance, tmp_path):
    job, usual = Job(kind, tmp_path), {}
    for n in range(-len(SIZES), ROUNDS):
        size = SIZES[n] if n < 0 else chance.choice(SIZES)
        rows = points(f"post{n}", n, size)
        after = sorted(job.stored + rows)
        if n >= 0:
            with job.shelf.serving() as (child, post), ThreadPoolExecutor() as pool:
                reply = pool.submit(post, rows, str(n))
                time.sleep(usual[size] * chance.uniform(0.2, 1.05))
                child.kill()
            assert isinstance(reply.exception(), OSError | http.client.HTTPException | None)
            job.check(after, succeeded=reply.exception() is None)
        with job.shelf.serving() as (_, post):
            start = time.monotonic()
            post(rows, str(n))
            usual.setdefault(size, time.monotonic() - start)
        job.check(after, succeeded=True)
        job.stored = after


@pytest.mark.parametrize("kind, name", [job for job in JOBS if job[0] != "postgis"])
def test_a_full_disk(kind, name, chance, tmp_path):
    """A limit on the size of files makes writes fail as a full disk does."""
    job, failures = Job(kind, tmp_path), 0
    for n in range(1, ROUNDS + 1):
        command, after = getattr(job, name)(n, SIZES[n % 2])
        largest = max(file.stat().st_size for file in tmp_path.rglob("*") if file.suffix in (".gpkg", ".parquet"))
        kibibytes = int(largest * chance.uniform(0.1, 1.0 if n == 1 else 1.5)) // 1024
        child = job.shelf.start(command, under=["bash", "-c", f'trap "" XFSZ; ulimit -f {kibibytes}; exec "$@"', "-"])
        message = child.communicate()[1]
        assert child.returncode in (0, 1), message
        job.check(after, succeeded=child.returncode == 0)
        job.complete(command, after)
        failures += child.returncode
    assert failures > 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_changes_while_it_is_read(kind, chance, tmp_path):
    job = Job(kind, tmp_path)
    usual = job.complete(*job.put(0, 4 * SIZES[1]))
    for n in range(1, ROUNDS + 1):
        old, new = (points(f"put{n}", number, 4 * SIZES[1]) for number in (1, 2))
        command, text = job.shelf.write(f"{n}.csv", old), csv(new)
        child = job.shelf.start(command)
        time.sleep(usual * chance.uniform(0.1, 0.8))
        with open(tmp_path / f"{n}.csv", "r+") as file:
            file.write(text)
        message = child.communicate()[1]
        if child.returncode == 0:
            found = job.shelf.rows()
            assert found in (sorted(job.stored + old), sorted(job.stored + new)), "a mixture was stored"
            job.stored = found
        else:
            assert "changed while" in message
            job.check(job.stored, succeeded=True)
            job.complete(command, sorted(job.stored + new))

"""Each success is reported only after the syncs that it depends on, as strace sees them."""
import re
from pathlib import Path

import pytest
from shelf import Shelf

CALLS = "openat,mkdir,mkdirat,write,writev,pwrite64,sendto,fsync,fdatasync,rename,renameat,renameat2,link,linkat,unlink"
STRACE = ["strace", "--follow-forks", "--decode-fds", "--successful-only", f"--trace={CALLS}", "--output=trace"]


def unsynced_at(success, folder):
    """The files and names that a power cut could take at the first success, and how many writes came before it."""
    files, names, writes = set(), set(), 0
    for line in (folder / "trace").read_text().replace("<unfinished ...>\n", "").splitlines():
        if success in line:
            # SQLite rebuilds its shared memory, and nothing reads a lock's content.
            pending = {path for path in files | names if path.exists() or path.name.endswith("-journal")}
            pending = {path for path in pending if folder in path.parents and not path.name.endswith(("-shm", "lock"))}
            return pending, writes
        call, arguments = re.match(r"\d+ +(\w*)\W?(.*)", line).groups()
        descriptor = Path(re.match(r"(?:\w+<(.*?)>)?", arguments)[1] or ".")
        paths = [folder / path for path in re.findall(r'"(.*?)"', arguments)]
        if call in ("write", "writev", "pwrite64"):
            files.add(descriptor)
            writes += folder in descriptor.parents
        elif call in ("fsync", "fdatasync"):
            files.discard(descriptor)
            names = {name for name in names if name.parent != descriptor}
        elif call.startswith(("rename", "link")):
            files |= {paths[1]} if paths[0] in files else set()
            names.add(paths[1])
        elif call.startswith("mkdir") or call == "unlink" or (call == "openat" and "O_CREAT" in arguments):
            names.add(paths[0])
    pytest.fail(f"{success} was never written")


def assert_synced(success, folder):
    pending, writes = unsynced_at(success, folder)
    assert writes > 0 and not pending


@pytest.mark.parametrize("kind", ["geopackage", "files"])
@pytest.mark.parametrize("size", [5, 60_000])
def test_commands(kind, size, tmp_path):
    shelf = Shelf(kind, tmp_path)
    # The last row is rejected, so the rejects have to be durable too.
    put = shelf.write("a.csv", [(f"p{at}", at) for at in range(size)] + [("bad", "x")]) + " --max-rejects 1"
    for command, success in [
        (put, "Stored "),
        (f"{put} --mode modify", "Stored "),
        ("export -o out.shp", "Wrote "),
        ("convert -C points.conf a.csv --max-rejects 1 -o out.avro", "Wrote "),
        *[("compact --partition-scheme z2:bits=2", "Compacted ")] * (kind == "files"),
        ("delete-features -q n<3 --force", "Deleted "),
    ]:
        shelf.run(command, under=STRACE)
        assert_synced(f', "{success}', tmp_path)


@pytest.mark.parametrize("kind", ["geopackage", "files"])
def test_the_service(kind, tmp_path):
    with Shelf(kind, tmp_path).serving(under=STRACE) as (_, post):
        post([("p", 1)], "key")
    assert_synced("HTTP/1.1 200", tmp_path)


def test_a_missing_sync_would_be_seen(tmp_path):
    shelf = Shelf("geopackage", tmp_path)
    shelf.run(shelf.write("a.csv", [("p", 1)]), under=[word.replace("fsync,fdatasync,", "") for word in STRACE])
    assert tmp_path / "s.gpkg" in unsynced_at(', "Stored ', tmp_path)[0]

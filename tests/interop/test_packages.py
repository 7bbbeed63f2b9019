"""The release archive and the Debian package run the README's main job away from the checkout."""
import os
import subprocess

import pytest
from conftest import ROOT


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run([ROOT / "packaging/build", folder, os.environ["GEOINGEST"]], check=True)
    return folder


@pytest.mark.parametrize("pattern, unpack, prefix", [
    ("*.tar.gz", lambda file: ["tar", "--strip-components=1", "-xf", file], "."),
    ("*.deb", lambda file: ["dpkg-deb", "--extract", file, "."], "usr"),
])
def test_a_package_runs_the_main_job(packages, tmp_path, gdal, pattern, unpack, prefix):
    (package,) = packages.glob(pattern)
    subprocess.run(unpack(package), cwd=tmp_path, check=True)
    put = [f"{prefix}/bin/geoingest", "put", "--converter", "weather.conf"]
    subprocess.run([*put, f"{prefix}/share/doc/geoingest/examples/weather.csv"], cwd=tmp_path, check=True)
    assert "Feature Count: 10" in gdal("ogrinfo -so geoingest.gpkg weather")
    assert (tmp_path / prefix / "share/man/man1/geoingest-put.1.gz").exists()


def test_the_debian_package_names_its_libraries(packages):
    assert b"libc6 (>=" in subprocess.check_output(["dpkg-deb", "--field", *packages.glob("*.deb"), "Depends"])

"""Fixtures that run geoingest and GDAL in a test's own folder. `.ci/interop` sets the two variables."""
import os
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def runner(folder, program, env=None):
    def run(arguments, code=0):
        done = subprocess.run(program(shlex.split(arguments)), cwd=folder, env=env, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, check=False)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def geoingest(tmp_path):
    """geoingest("put -C weather examples/weather.csv") gives standard output."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    return runner(tmp_path, lambda words: [os.environ["GEOINGEST"], *words])


@pytest.fixture
def gdal(tmp_path):
    """gdal("ogrinfo -al x.gpkg") gives standard output."""
    home = os.environ["GDAL_HOME"]
    env = {**os.environ, "PROJ_DATA": f"{home}/share/proj", "GDAL_DATA": f"{home}/share/gdal"}
    return runner(tmp_path, lambda words: [f"{home}/bin/{words[0]}", *words[1:]], env)


@pytest.fixture
def serve(tmp_path):
    """serve("--config", "x.conf") gives the service's address. Its log is service.log."""
    log, started = tmp_path / "service.log", []

    def start(*arguments):
        with log.open("w") as file:
            command = [os.environ["GEOINGEST"], "serve", "--listen", "127.0.0.1:0", *arguments]
            started.append(subprocess.Popen(command, cwd=tmp_path, stderr=file))
        while not (found := re.search(r"Listening on (\S+)\n", log.read_text())):
            assert started[-1].poll() is None, log.read_text()
            time.sleep(0.02)
        return found[1]

    yield start
    for service in started:
        service.terminate()
        assert service.wait(60) == 0

"""The example job on a cluster of two executors. GEOINGEST_TEST_SPARK is a Python environment that has PySpark."""
import json
import os
import subprocess
from pathlib import Path

from conftest import ROOT
from test_stores import stations

# Each task waits until both executors have one. The first to finish dies after its commit, before Spark hears of it.
WRAPPER = """#!/bin/bash
mkdir -p "{folder}/executors/$(basename "$PWD")"
for _ in $(seq 1200); do [ "$(ls "{folder}/executors" | wc -l)" -ge 2 ] || sleep 0.1; done
"{binary}" "$@"
status=$?
if mkdir "{folder}/has-failed" 2>/dev/null; then kill -9 $$; fi
exit $status
"""


def test_a_task_that_fails_once_leaves_the_count_exact(geoingest, tmp_path):
    files, places = [tmp_path / f"{n}.csv" for n in range(12)], {}
    for file in files:
        places |= stations(file, len(places), 500)
        with file.open("a") as text:
            text.write(f"bad-{file.stem},Nowhere,2024-01-01T06:00:00Z,1,2,1 m,2.5,1.5,3,,80,fog\n")
    geoingest(f"put -C weather {files[0]} -c lake/", code=3)
    (tmp_path / "files.txt").write_text("".join(f"{file}\n" for file in [*files, files[5]]))
    wrapper = tmp_path / "wrapper"
    wrapper.write_text(WRAPPER.format(folder=tmp_path, binary=os.environ["GEOINGEST"]))
    wrapper.chmod(0o755)

    home = Path(os.environ["GEOINGEST_TEST_SPARK"])
    settings = {**os.environ, "PATH": f"{home}/bin:{os.environ['PATH']}", "PYSPARK_PYTHON": f"{home}/bin/python",
                "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_DIRS": str(tmp_path / "spark")}
    submit = ["spark-submit", "--master", "local-cluster[2,1,1024]", "--conf", "spark.ui.enabled=false",
              "--conf", "spark.driver.host=127.0.0.1", "--conf", "spark.driver.bindAddress=127.0.0.1"]
    job = [ROOT / "examples/spark_put.py", "files.txt", "--tasks", "4", "--geoingest", wrapper]
    done = subprocess.run([*submit, *job, "--", "-C", "weather", "--store", f"{tmp_path}/lake/"], cwd=tmp_path,
                          env=settings, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 3, done.stdout + done.stderr
    assert len(list((tmp_path / "executors").iterdir())) == 2
    assert "geoingest stopped with status -9" in done.stdout + done.stderr

    stored = map(json.loads, geoingest("export -c lake/ -F geojsonl").splitlines())
    assert sorted(feature["properties"]["station"] for feature in stored) == sorted(places)
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["read"], report["written"], report["rejected"]) == (5511, 5500, 11)
    assert [entry["status"] for entry in report["inputs"]] == ["skipped"] + ["stored"] * 11

    rejects = tmp_path / "rejects.jsonl"
    assert sorted(json.loads(line)["input"] for line in rejects.read_text().splitlines()) == sorted(map(str, files[1:]))
    rejects.write_text(rejects.read_text().replace("1 m", "1"))
    geoingest("put -C weather --from-rejects rejects.jsonl -c lake/")
    assert geoingest("stats-count -c lake/") == "6011\n"

"""Spreads a list of input files over Spark's executors, each of which runs `geoingest put` into one shared store.

    spark-submit examples/spark_put.py files.txt --report report.json -- -C weather --store s3://bucket/lake

What follows `--` goes to `geoingest put`. Every executor needs the binary, and must reach the files, the converter and
the store. A task that is retried or run twice does no harm, since a file's receipt is committed with its features.
The exit status is that of `put`.
"""
import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext, StorageLevel

# One input of a report, or one line of a rejects file.
Entry = dict[str, Any]

# These would load a file twice, undo another task's load, or hide a task's results from the job.
UNSAFE_OPTIONS = {"--force", "--replace-where", "--dry-run", "--report", "--rejects", "--src-list"}


@dataclass(frozen=True)
class Put:
    command: list[str]
    # In the form of a receipt's time. Only the report depends on the executors' clocks agreeing with it.
    started: str

    def run(self, files: list[str], rejects: Path, *options: str) -> list[Entry]:
        command = [*self.command, "--src-list", "--report", "-", "--rejects", str(rejects), *options]
        done = subprocess.run(command, input="\n".join(files), capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1, 3) or not done.stdout:
            raise RuntimeError(f"geoingest stopped with status {done.returncode}: {done.stderr}")
        inputs: list[Entry] = json.loads(done.stdout)["inputs"]
        return inputs

    def was_stored_by_another_attempt(self, entry: Entry) -> bool:
        if entry["status"] != "skipped" or entry["earlier"]["loaded_at"] < self.started:
            return False
        path = Path(entry["input"])
        return entry["earlier"]["path"] in (entry["input"], str(path.parent.resolve() / path.name))

    def task(self, share: Iterable[str]) -> Iterator[tuple[str, Entry]]:
        """Yields the report on each file and then each reject, as if no other attempt had been made."""
        files = list(share)
        with tempfile.TemporaryDirectory() as folder:
            rejects = Path(folder, "rejects.jsonl")
            inputs = self.run(files, rejects)
            recovered = [entry for entry in inputs if self.was_stored_by_another_attempt(entry)]
            for entry in recovered:
                earlier = entry.pop("earlier")
                written, rejected = earlier["written"], earlier["rejected"]
                entry.update(status="stored", read=written + rejected, written=written, rejected=rejected)
            yield from (("input", entry) for entry in inputs)
            yield from (("reject", line) for line in lines_of(rejects) if "void" not in line)

            # The rejects of the other attempt were lost with it. A dry run finds them again, and marks them void.
            lost = {entry["input"] for entry in recovered if entry["rejected"]}
            if lost:
                again = Path(folder, "again.jsonl")
                for entry in self.run(files, again, "--dry-run", "--force"):
                    if entry["input"] in lost and entry["status"] == "failed":
                        raise RuntimeError(f"{entry['input']}: {entry['error']}")
                for line in lines_of(again):
                    if is_within(line["input"], lost):
                        yield "reject", {"load": line.pop("void"), **line}


def lines_of(rejects: Path) -> Iterator[Entry]:
    if rejects.exists():
        with rejects.open(encoding="utf-8") as file:
            yield from map(json.loads, file)


def is_within(name: str, inputs: set[str]) -> bool:
    """A member of an archive has the archive's name before its own."""
    return name in inputs or ("/" in name and is_within(name.rpartition("/")[0], inputs))


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("list", type=Path, help="a file of paths or URLs, one to a line")
    parser.add_argument("--report", type=Path, default="report.json")
    parser.add_argument("--rejects", type=Path, default="rejects.jsonl", help="made if there is a reject, or added to")
    parser.add_argument("--tasks", type=int, help="how many shares to make [default: four for each core]")
    parser.add_argument("--geoingest", default="geoingest", help="the binary, as the executors find it")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, options = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1:]
    if unsafe := UNSAFE_OPTIONS.intersection(option.partition("=")[0] for option in options):
        parser.error(f"the tasks cannot be given {', '.join(sorted(unsafe))}")
    # By default each executor would make a GeoPackage of its own, and infer a type from its own few files.
    for short, long in [("-c", "--store"), ("-C", "--converter")]:
        if not any(option.startswith(short) or option.partition("=")[0] == long for option in options):
            parser.error(f"give {long} after --")
    return arguments, options


def main() -> int:
    arguments, options = parse_arguments()
    lines = arguments.list.read_text(encoding="utf-8-sig").splitlines()
    files = list(dict.fromkeys(filter(None, map(str.strip, lines))))
    if not files:
        sys.exit(f"{arguments.list} names no file")
    started = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())

    with SparkContext(conf=SparkConf().setIfMissing("spark.app.name", "geoingest put")) as spark:
        if not any(option.startswith(("-t", "--threads")) for option in options):
            options += ["--threads", spark.getConf().get("spark.task.cpus") or "1"]
        put = Put([arguments.geoingest, "put", *options], started)
        shares = spark.parallelize(files, min(len(files), arguments.tasks or 4 * spark.defaultParallelism))
        results = shares.mapPartitions(put.task).persist(StorageLevel.DISK_ONLY)
        inputs = results.filter(lambda result: result[0] == "input").values().collect()
        counts = [name for name, value in inputs[0].items() if isinstance(value, int)]
        report: Entry = {name: sum(entry[name] for entry in inputs) for name in counts}
        if report["rejected"]:
            with arguments.rejects.open("a", encoding="utf-8") as file:
                for line in results.filter(lambda result: result[0] == "reject").values().toLocalIterator():
                    file.write(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n")

    report.update(rejects=str(arguments.rejects) if report["rejected"] else None, inputs=inputs)
    arguments.report.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
    failed = [entry for entry in inputs if entry["status"] == "failed"]
    for entry in failed:
        print(f"{entry['input']}: {entry['error']}", file=sys.stderr)
    print(f"Stored {report['written']} features and rejected {report['rejected']} records", file=sys.stderr)
    has_budget = any(option.startswith("--max-rejects") for option in options)
    return 1 if failed else 3 if report["rejected"] and not has_budget else 0


if __name__ == "__main__":
    sys.exit(main())

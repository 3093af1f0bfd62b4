"""Run mcdiarmid beside MOA, River and scikit-learn, and print Markdown tables.

Needs the `bench` extra, a JDK, and MOA's jar: `pip install --no-deps capymoa`.
A ratio is shown as median (least-greatest) over repeats in which the contestants take turns.
"""

import argparse
import importlib
import importlib.metadata
import multiprocessing
import os
import platform
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# Each section's module, function, and arguments after the options.
SECTIONS = {
    "training": ("speed", "main_shapes"),
    "shapes": ("speed", "other_shapes"),
    "prequential": ("speed", "prequential"),
    "one-row": ("speed", "one_row"),
    "batch": ("speed", "batch"),
    "threads": ("speed", "threads"),
    "stream": ("long_stream", "against_floor"),
    "bayes": ("accuracy", "real_files", "bayes"),
    "majority": ("accuracy", "real_files", "majority"),
    "noise": ("accuracy", "noise"),
    "concepts": ("accuracy", "concepts"),
    "dtfs": ("dtfs", "claims"),
    "ordered": ("time_order", "real_streams"),
    "dependent": ("time_order", "dependent_noise"),
    "drift": ("time_order", "drift"),
    "sorted": ("time_order", "sorted_tables"),
    "scaling": ("scaling", "costs"),
}
NEEDS = dict.fromkeys(["prequential", "bayes", "majority", "dtfs", "sorted"], "data") | {"ordered": "streams"}
SCRIPTS = ["epsilon", "files", "cluster"]  # these also run on their own, with their own options
GROUPS = {
    "speed": ["training", "shapes", "prequential", "one-row", "batch", "threads", "stream"],
    "accuracy": ["bayes", "majority", "noise", "concepts"],
    "time-order": ["ordered", "dependent", "drift", "sorted"],
    "all": [*SECTIONS, *SCRIPTS],
}


@dataclass(frozen=True)
class Options:
    data: Path | None
    streams: list[Path] | None
    repeats: int
    scale: float
    stream_rows: float

    def rows(self, full):
        return max(1000, round(full * self.scale))


def positive(kind):
    def number(text):
        if not kind(text) > 0:
            raise argparse.ArgumentTypeError("must be positive")
        return kind(text)

    return number


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    known = [*GROUPS, *SECTIONS, *SCRIPTS]
    add = parser.add_argument
    add("sections", nargs="*", help=f"any of {', '.join(known)} (default: speed accuracy dtfs)")
    add("--data", type=Path, help="a folder of .csv or .csv.gz files whose last column is the label")
    add("--streams", type=Path, nargs="+", help="such files or folders, whose rows are in time order")
    add("--repeats", type=positive(int), default=5, help="timings of each contestant (default: 5)")
    add("--scale", type=positive(float), default=1.0, help="multiplies row counts; try 0.05 for a trial")
    add("--stream-rows", type=positive(float), default=1e8, help="length of `stream` (default: 1e8)")
    arguments = vars(parser.parse_args())
    names, options = arguments.pop("sections") or ["speed", "accuracy", "dtfs"], Options(**arguments)
    if unknown := set(names) - set(known):
        parser.error(f"unknown section {min(unknown)!r}; choose from {', '.join(known)}")
    if options.data and not any(options.data.glob("*.csv*")):
        parser.error(f"no CSV files in {options.data}")
    for path in options.streams or ():
        if not (path.is_file() or any(path.glob("*.csv*"))):
            parser.error(f"{path} is neither a file nor a folder of CSV files")
    return dict.fromkeys(each for name in names for each in GROUPS.get(name, [name])), options


def section(options, module, function, *arguments):
    getattr(importlib.import_module(module), function)(options, *arguments)


def succeeds(name, options):
    """Each section gets a new process: a JVM that has run other learners compiles slower code."""
    if name in SCRIPTS:
        print(f"\n## {name}\n", flush=True)
        return subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")]).returncode == 0
    process = multiprocessing.get_context("spawn").Process(target=section, args=(options, *SECTIONS[name]))
    process.start()
    process.join()
    return process.exitcode == 0


def main():
    names, options = parse()
    packages = ("mcdiarmid", "numba", "river", "capymoa", "scikit-learn")
    try:
        versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in packages)
    except importlib.metadata.PackageNotFoundError as error:
        sys.exit(f"{error.name} is not installed; see --help for what the benchmarks need")
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, {versions}.")
    print(f"{options.repeats} repeats, row counts scaled by {options.scale:g}.", flush=True)
    failed = []
    for name in names:
        if name in NEEDS and getattr(options, NEEDS[name]) is None:
            print(f"Skipping {name}: it needs --{NEEDS[name]}.", file=sys.stderr)
        elif not succeeds(name, options):
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()

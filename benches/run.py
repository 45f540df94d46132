#!/usr/bin/env python3
"""Measures the release binary against the targets in docs/performance.md, on constructed inputs. Needs Linux."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import inputs
import reports
import sessions
import timeline
from results import Results

ROOT = Path(__file__).resolve().parents[1]
PARTS = ["report", "progress", "hints", "editing", "cancel", "reruns", "crowd", "timeline"]


def build() -> Path:
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/wavelens"


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.machine())
    cores = len(os.sched_getaffinity(0))
    return f"{model}, {cores} cores, load {os.getloadavg()[0]:.1f}, Python {platform.python_version()}"


def run(part: str, binary: Path, folder: Path, sizes: list[int], keep: bool, results: Results) -> None:
    def waves(size: int = sizes[-1]) -> Path:
        return inputs.project(folder, "waves", size)

    match part:
        case "report":
            reports.reports(binary, folder, sizes, keep, results)
        case "progress":
            reports.progress(binary, waves(), results)
        case "hints":
            for size in [1, *sizes]:
                sessions.first_hints(binary, waves(size), f"{size} MB of wave files", 300, results)
        case "editing":
            sessions.editing(binary, waves(), results)
        case "cancel":
            sessions.superseding(binary, waves(), results)
        case "reruns":
            sessions.reruns(binary, folder, results)
        case "crowd":
            sessions.crowded(binary, folder, results)
        case "timeline":
            timeline.windows(binary, folder, results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--binary", type=Path, help="measure this one instead of building")
    parser.add_argument("--inputs", type=Path, help="keep the inputs in this folder, and reuse them")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[100, 1000], help="default: 100 1000")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part {min(unknown)!r}; there are: {', '.join(PARTS)}")
    binary, results = (arguments.binary or build()).resolve(), Results()
    print(describe_machine(), flush=True)
    with tempfile.TemporaryDirectory(prefix="wavelens-bench-") as scratch:
        folder = (arguments.inputs or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for part in PARTS:
            if part in (arguments.parts or PARTS):
                run(part, binary, folder, sorted(arguments.megabytes), arguments.inputs is not None, results)
    if results.missed:
        sys.exit(f"targets missed: {len(results.missed)}")


if __name__ == "__main__":
    main()

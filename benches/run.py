#!/usr/bin/env python3
"""Measures the release binary against the targets in docs/performance.md. Needs Linux."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import binaries
import builds
import growth
import inputs
import interfaces
import raw
import reports
import sessions
import timeline
import viewer
from results import Results

ROOT = Path(__file__).resolve().parents[1]
PARTS = ["viewer", "report", "real", "raw", "growth", "binaries", "progress"]
PARTS += ["hints", "editing", "cancel", "reruns", "crowd", "timeline", "builds"]
CASES = [*reports.CASES, *growth.CASES]


def build() -> Path:
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/wavelens"


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.machine())
    cores = len(os.sched_getaffinity(0))
    return f"{model}, {cores} cores, load {os.getloadavg()[0]:.1f}, Python {platform.python_version()}"


def processor_ticks() -> tuple[int, int]:
    """The time for which this machine has run, and for which its host has kept it waiting."""
    user, nice, system, _, _, _, _, steal = map(int, Path("/proc/stat").read_text().split()[1:9])
    return user + nice + system, steal


def run(part: str, binary: Path, folder: Path, arguments: argparse.Namespace, results: Results) -> None:
    sizes = sorted(arguments.megabytes)

    def waves(size: int = sizes[-1]) -> Path:
        return inputs.project(folder, "waves", size)

    match part:
        case "viewer" if arguments.viewer:
            viewer.run(binary, arguments.viewer.resolve(), folder, results)
        case "viewer":
            print("\nThe part `viewer` is skipped, since --viewer names no program.")
        case "report":
            reports.reports(binary, folder, arguments.case or CASES, sizes, arguments.inputs is not None, results)
        case "real" if "WAVELENS_TRACES" in os.environ:
            interfaces.run(binary, folder, Path(os.environ["WAVELENS_TRACES"]).resolve() / "real", results)
        case "real":
            print("\nThe part `real` is skipped, since WAVELENS_TRACES names no folder of hardware captures.")
        case "raw":
            traces = os.environ.get("WAVELENS_TRACES")
            raw.run(binary, folder, sizes, Path(traces) / "real" if traces else None, results)
        case "growth":
            growth.run(binary, folder, arguments.case or CASES, results)
        case "binaries":
            binaries.one_kernel(binary, folder, results)
        case "progress":
            # A shorter report ends before the bar is due.
            reports.progress(binary, waves(max(500, sizes[-1])), results)
        case "hints":
            for size in [1, *sizes]:
                sessions.first_hints(binary, waves(size), f"{size:,} MB of wave files", 300, results)
        case "editing":
            sessions.editing(binary, waves(), results)
        case "cancel":
            sessions.superseding(binary, waves(), results)
        case "reruns":
            sessions.reruns(binary, folder, results)
        case "crowd":
            sessions.crowded(binary, folder, results)
        case "builds":
            builds.run(binary, folder, results)
        case "timeline":
            timeline.windows(binary, folder, results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--binary", type=Path, help="measure this one instead of building")
    parser.add_argument("--viewer", type=Path, help="a built ROCprof Compute Viewer, for the part `viewer`")
    parser.add_argument("--case", action="append", choices=CASES, help="only this case of `report` or `growth`")
    parser.add_argument("--write", action="store_true", help="put the figures into docs/performance.md")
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
                results.part = part
                before = processor_ticks()
                run(part, binary, folder, arguments, results)
                ran, stolen = (now - then for now, then in zip(processor_ticks(), before, strict=True))
                print(f"\nThe host stole {stolen / max(1, ran + stolen):.0%} of the time of `{part}`.", flush=True)
    if arguments.write:
        results.renew(ROOT / "docs/performance.md")
    if results.missed:
        sys.exit(f"targets missed: {results.missed}")


if __name__ == "__main__":
    main()

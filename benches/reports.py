"""The command line: a full `report`, against Python's json.load of the same files."""

import json
import os
import pty
import resource
import shutil
import statistics
import subprocess
import sys
import termios
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import inputs
import loop
from results import Results, amount, require

# The name of each, its kind, and whether it is in one file.
CASES = {
    "waves": ("Wave files", "waves", False),
    "one-wave": ("One wave file", "waves", True),
    "addresses": ("Addresses", "addresses", False),
    "one-address-file": ("Addresses in one file", "addresses", True),
    "scopes": ("Scopes", "scopes", False),
    "packed": ("Packed", "packed", False),
}
RUNS = 5
# Each document is dropped at once, off the clock. Keeping them would make the baseline much slower.
BASELINE = """
import json, pathlib, sys, time
wall = processor = 0
for path in pathlib.Path(sys.argv[1]).glob("*.json"):
    start = time.perf_counter(), time.process_time()
    with path.open() as file:
        document = json.load(file)
    wall += time.perf_counter() - start[0]
    processor += time.process_time() - start[1]
    del document
print(wall, processor)
"""


@dataclass(frozen=True)
class Usage:
    wall: float
    processor: float
    peak_mib: float


def measure(command: list[str | Path], statuses: tuple[int, ...] = (0,)) -> Usage:
    """A child's peak memory starts from its parent's, so the small GNU time stands between."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    ran = subprocess.run(["time", "--format=%M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    require(ran.returncode in statuses, f"{' '.join(map(str, command))} failed")
    processor = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Usage(wall, processor, int(ran.stderr.split()[-1]) / 1024)


def typical(runs: list[Usage]) -> Usage:
    """The median times and the highest peak."""
    wall, processor = statistics.median(run.wall for run in runs), statistics.median(run.processor for run in runs)
    return Usage(wall, processor, max(run.peak_mib for run in runs))


def verify_waves(capture: Any, code: list[Any]) -> None:
    """Each analysis of the one pass must have run, on every wave."""

    def total(mnemonic: str, *columns: int) -> int:
        return sum(row[column] for row in code if row[0].startswith(mnemonic) for column in columns)

    # Each inline chain of the kernel ends on one line of its body.
    caused = sum(line["caused"] for line in capture["lines"] if line["file"].endswith("transpose.hip"))
    require(caused == total("s_waitcnt", inputs.LATENCY, inputs.IDLE), "waits were not all charged")
    require(all(access["reason"] is None for access in capture["derived_accesses"]), "the replay was cut short")
    [found], [summary] = capture["loops"], capture["summaries"]
    require((found["passes"], found["median"]) == (code[-2][inputs.HIT], loop.PASS_CYCLES), "the loop's passes")
    require(summary["matrix"]["busy"] == loop.MATRIX_CYCLES * total("v_mfma", inputs.HIT), "the matrix pipe")
    require(summary["matrix"]["gaps"], "the matrix pipe has no gaps")
    require(summary["barriers"]["waiting"] == total("s_barrier", inputs.LATENCY), "the waiting at barriers")
    require(summary["barriers"]["charged"] or summary["waves"] == 1, "no wave was late")


def verify(binary: Path, root: Path, kind: str) -> None:
    report = json.loads(subprocess.check_output([binary, "report", root, "--json"]))
    require(not report["problems"], str(report["problems"]))
    [capture] = report["captures"]
    if kind == "waves":
        verify_waves(capture, inputs.read(root / inputs.CAPTURE / "code.json")["code"])
        return
    truth, turns = inputs.MARKERS[kind].truth(), inputs.read(root / "turns.json")
    for ours, theirs, key in [("scopes", "scopes", "entries"), ("accesses", "sites", "executions")]:
        wanted = sorted(turns * item[key] for item in truth[theirs])
        require(sorted(item[key] for item in capture[ours]) == wanted, f"{key} of {kind}")


def reports(binary: Path, folder: Path, names: list[str], sizes: list[int], keep: bool, results: Results) -> None:
    for name, kind, one_file in (case for key, case in CASES.items() if key in names):
        per_byte, least_ratio = [], 20 if kind == "waves" else 8
        for size in sizes:
            root = inputs.project(folder, kind, size, one_file)
            verify(binary, root, kind)
            capture = root / inputs.CAPTURE
            total = sum(path.stat().st_size for path in capture.glob("*.json"))
            baseline, busy = map(float, subprocess.check_output([sys.executable, "-c", BASELINE, capture]).split())
            usage = typical([measure([binary, "report", root]) for _ in range(RUNS)])
            per_byte.append(usage.wall / total)
            cells = {
                "Input": f"{name}, {size:,} MB",
                "`report`": amount(usage.wall, "s"),
                "`json.load`": amount(baseline, "s"),
                "Ratio": results.judge(f"1/{baseline / usage.wall:.1f}", usage.wall * least_ratio <= baseline),
                "Ratio of CPU time": f"1/{busy / usage.processor:.1f}",
                "Peak memory": results.at_most(usage.peak_mib, "MiB", 100 if size <= 100 else 250),
                "Time a byte": "" if size == sizes[0] else results.at_most(per_byte[-1] / per_byte[0], "×", 1.25),
            }
            results.row(cells)
            if not keep and (kind, one_file) != ("waves", False):
                shutil.rmtree(root)


def progress(binary: Path, root: Path, results: Results) -> None:
    """One core, so that the work is long on any machine."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    process = subprocess.Popen(
        [binary, "report", root],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
    )
    os.close(terminal)
    start, first, drawn = time.perf_counter(), None, b""
    with suppress(OSError), open(screen, "rb", buffering=0) as reader:
        while chunk := reader.read(4096):
            first, drawn = first or time.perf_counter() - start, drawn + chunk
    require(process.wait() == 0 and b"reading" in drawn, "no progress bar appeared")
    require(drawn.endswith(b"\x1b[2K"), "the progress bar was left on the screen")
    results.add(
        "A long `report` draws its progress bar after",
        1000 * (first or 0),
        "ms",
        note=f"{drawn.count(b'reading')} frames",
    )

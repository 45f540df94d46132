"""The command line: a full `report`, against Python's json.load of the same files."""

import json
import os
import pty
import shutil
import statistics
import subprocess
import sys
import termios
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import inputs
from results import Results, require

CASES = [(kind, one_file) for kind in ("waves", "addresses") for one_file in (False, True)]
CASES += [("scopes", False), ("packed", False)]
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


def measure(binary: Path, root: Path) -> tuple[float, float, float]:
    """Wall time and processor time in seconds, and peak memory in MiB."""
    start = time.perf_counter()
    process = subprocess.Popen([binary, "report", root], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    require(status == 0, f"report failed on {root}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def verify(binary: Path, root: Path, kind: str) -> None:
    report = json.loads(subprocess.check_output([binary, "report", root, "--json"]))
    require(not report["problems"], str(report["problems"]))
    [capture] = report["captures"]
    if kind == "waves":
        code = inputs.read(root / inputs.CAPTURE / "code.json")["code"]
        waited = sum(row[inputs.LATENCY] + row[inputs.IDLE] for row in code if row[0].startswith("s_waitcnt"))
        # Each inline chain of the kernel ends on one line of its body.
        body = [line for line in capture["lines"] if line["file"].endswith("transpose.hip")]
        require(sum(line["caused"] for line in body) == waited, "waits were not all charged")
        return
    truth, turns = inputs.MARKERS[kind].truth(), inputs.read(root / "turns.json")
    for ours, theirs, key in [("scopes", "scopes", "entries"), ("accesses", "sites", "executions")]:
        wanted = sorted(turns * item[key] for item in truth[theirs])
        require(sorted(item[key] for item in capture[ours]) == wanted, f"{key} of {kind}")


def reports(binary: Path, folder: Path, sizes: list[int], keep: bool, results: Results) -> None:
    for kind, one_file in CASES:
        name, per_byte = f"{kind}{', one file' if one_file else ''}", []
        for size in sizes:
            # A child's peak memory starts from its parent's, so this process must stay small.
            with ProcessPoolExecutor(1) as worker:
                root = worker.submit(inputs.project, folder, kind, size, one_file).result()
            os.sync()
            verify(binary, root, kind)
            capture = root / inputs.CAPTURE
            total = sum(path.stat().st_size for path in capture.glob("*.json"))
            baseline, busy = map(float, subprocess.check_output([sys.executable, "-c", BASELINE, capture]).split())
            walls, processor, peaks = zip(*(measure(binary, root) for _ in range(RUNS)), strict=True)
            wall, used = statistics.median(walls), statistics.median(processor)
            label = f"{name}, {total / 1e6:.0f} MB"
            note = f"1/{baseline / wall:.1f}: {wall:.3f} s against {baseline:.2f} s"
            note += f"; CPU 1/{busy / used:.1f}: {used:.3f} s against {busy:.2f} s"
            results.add(f"{label}: report / json.load", wall / baseline, "", 1 / 8, note)
            results.add(f"{label}: peak memory", max(peaks), "MiB", 100 if size <= 100 else 250)
            per_byte.append(wall / total)
            if not keep and (kind, one_file) != ("waves", False):
                shutil.rmtree(root)
        if len(sizes) > 1:
            results.add(f"{name}: time a byte, largest / smallest", per_byte[-1] / per_byte[0], "", 1.25)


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
        "progress bar on a terminal: appears after", 1000 * (first or 0), "ms", note=f"{drawn.count(b'reading')} frames"
    )

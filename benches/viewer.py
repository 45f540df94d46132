"""`report` against ROCprof Compute Viewer, in turns on the same captures."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import inputs
from client import processor_seconds
from results import Results, amount, require

# The least ratio for each set of hardware captures.
TARGETS = {"kittens-gemm": 20, "kittens-spill": 22, "triton-gemm": 13, "flydsl-attention": 10}
SHORT_WAVES_TARGET = 7
RUNS = 9
# The viewer is idle once it has used under a tenth of a core for this long. That time is not counted.
QUIET_SECONDS = 0.3
STEP_SECONDS = 0.01


def opening(viewer: Path, capture: Path) -> float:
    """The time from the viewer's start to the last step in which it was busy."""
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "HOME": home, "XDG_RUNTIME_DIR": home}
        start = busy = time.perf_counter()
        process = subprocess.Popen(
            [viewer, capture], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        try:
            used = 0.0
            while time.perf_counter() - busy < QUIET_SECONDS:
                step = time.perf_counter()
                time.sleep(STEP_SECONDS)
                require(process.poll() is None, f"the viewer ended on {capture}")
                before, used = used, processor_seconds(process.pid)
                if used - before > STEP_SECONDS / 10:
                    busy = step + min(STEP_SECONDS, used - before)
        finally:
            process.kill()
            process.wait()
    return busy - start


def command(*arguments: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(arguments, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def compare(binary: Path, viewer: Path, name: str, capture: Path, target: int, results: Results) -> None:
    turns = [
        (opening(viewer, capture), command(binary, "report", capture), command(binary, "timeline", capture))
        for _ in range(RUNS + 1)
    ]
    # The first turn fills the page cache.
    theirs, report, timeline = (statistics.median(times) for times in zip(*turns[1:], strict=True))
    megabytes = sum(path.stat().st_size for path in capture.glob("*.json")) / 1e6
    cells = {
        "Capture": f"{name}, {megabytes:.0f} MB",
        "Viewer": amount(1000 * theirs, "ms"),
        "`report`": amount(1000 * report, "ms"),
        "Ratio": results.judge(amount(theirs / report), theirs >= target * report),
        "Target": str(target),
        "Ratio with `timeline` too": amount(theirs / (report + timeline)),
    }
    results.row(cells)


def run(binary: Path, viewer: Path, folder: Path, results: Results) -> None:
    if traces := os.environ.get("WAVELENS_TRACES"):
        for name, target in TARGETS.items():
            [capture] = (Path(traces) / "real" / name).glob("ui_output_*")
            compare(binary, viewer, f"`{name}`", capture, target, results)
    capture = inputs.project(folder, "short-waves", 33) / inputs.CAPTURE
    name = f"{len(list(capture.glob('se*_wv*.json'))):,} short waves, constructed"
    compare(binary, viewer, name, capture, SHORT_WAVES_TARGET, results)

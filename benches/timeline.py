"""Windows of the wave timeline, as an editor asks for them."""

import time
from pathlib import Path
from typing import Any

import inputs
from client import Editor
from results import Results, require

MEGABYTES = 50
COLUMNS = 2000
REPEATS = 20
# A pass of a GEMM's main loop takes about this long.
PASS_CYCLES = 4000
# Where docs/performance.md was measured, this share of the baseline is 100 ms.
PASS_RATIO = 1 / 12


def measure(editor: Editor, window: dict[str, Any]) -> tuple[Any, float, float]:
    """The answer, and the server's mean CPU time and the median wall time for it, in seconds."""
    walls, before = [], editor.processor_seconds()
    for _ in range(REPEATS):
        started = time.perf_counter()
        answer = editor.request("wavelens/timeline", window | {"columns": COLUMNS})
        walls.append(time.perf_counter() - started)
    require(answer.get("rows") and answer["rows"][0]["spans"], f"an empty timeline: {str(answer)[:200]}")
    return answer, (editor.processor_seconds() - before) / REPEATS, sorted(walls)[REPEATS // 2]


def json_load_seconds(root: Path) -> float:
    """The baseline: the CPU time that Python needs just to parse the wave files."""
    started = time.process_time()
    for path in (root / inputs.CAPTURE).glob("*_wv*.json"):
        inputs.read(path)
    return time.process_time() - started


def windows(binary: Path, folder: Path, results: Results) -> None:
    # json.load slows down on one large document, so the small files are the baseline for both layouts.
    baseline = json_load_seconds(inputs.project(folder, "waves", MEGABYTES))
    for layout, one_file in [("files of 200 kB", False), ("one file", True)]:
        root = inputs.project(folder, "waves", MEGABYTES, one_file)
        with Editor(binary, root, root / "transpose.hip") as editor:
            editor.wait_until_ready()
            loaded = editor.resident_mib()
            name = f"The timeline of {MEGABYTES} MB in {layout}"
            whole = editor.request("wavelens/timeline", {"show": "all", "columns": 1})
            # This reads every wave and answers with next to nothing, so it tells the reading from the answer.
            reading = editor.peak_mib() - loaded
            results.add(f"{name}: peak memory added by all waves in one column", reading, "MiB", MEGABYTES / 10)
            # A wave is read from its start, so the last pass of the first slot is the slowest to reach.
            end = whole["last"] - PASS_CYCLES
            for what, window, at_most in [
                ("a pass", {"from": end - PASS_CYCLES, "to": end}, PASS_RATIO),
                ("all waves", {"show": "all"}, None),
            ]:
                _, processor, wall = measure(editor, window)
                note = f"{1000 * processor:.1f} ms of {1000 * baseline:.0f}; {1000 * wall:.0f} ms at the client"
                results.add(f"{name}: {what}, against `json.load`", processor / baseline, "×", at_most, note)
            answers = (
                editor.request("wavelens/timeline", {"from": end - PASS_CYCLES * 8**zoom, "to": end, "columns": 10**6})
                for zoom in range(5)
            )
            results.add(f"{name}: largest answer", max(len(inputs.compact(it)) for it in answers) / 1e6, "MB", 4)
            growth = editor.peak_mib() - loaded
            results.add(f"{name}: peak memory added", growth, "MiB", MEGABYTES / 2)

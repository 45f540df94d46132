"""Each command, export format and editor view, on small and large hardware captures."""

import statistics
import time
from pathlib import Path

from client import Editor
from reports import measure
from results import Results, amount, require

SETS = ["moe-blockscale", "ping-pong", "kittens-spill"]
COMMANDS = ["report", "report --json", "annotate", "instructions", "schedule", "runs", "timeline", "diff", "doctor"]
COMMANDS += [f"export --format {name}" for name in ["perfetto", "chrome", "folded", "speedscope"]]
METHODS = ["overview", "hotLines", "instructions", "schedule", "timeline", "flame", "captures"]
RUNS = 3


def command(binary: Path, folder: Path, words: list[str], capture: Path) -> float:
    more: dict[str, list[str | Path]] = {"diff": [capture], "export": ["-o", folder / "exported"]}
    times = []
    for _ in range(RUNS):
        (folder / "exported").unlink(missing_ok=True)
        times.append(measure([binary, *words, capture, *more.get(words[0], [])]).wall)
    return statistics.median(times)


def requests(binary: Path, folder: Path, capture: Path) -> list[float]:
    """The time of each of METHODS at the client, once the capture is loaded."""
    (folder / "empty.hip").touch()
    with Editor(binary, capture, folder / "empty.hip") as editor:
        editor.wait(lambda: editor.status["state"] == "ready" and editor.status["captures"])

        def request(method: str) -> float:
            start = time.perf_counter()
            require("missing" not in editor.request(f"wavelens/{method}", {}), f"{method} had nothing to show")
            return time.perf_counter() - start

        return [statistics.median(request(method) for _ in range(RUNS)) for method in METHODS]


def run(binary: Path, folder: Path, captures: Path, results: Results) -> None:
    def row(name: str, times: list[float]) -> None:
        cells = {f"`{each}`": amount(1000 * seconds, "ms") for each, seconds in zip(SETS, times, strict=True)}
        results.row({"Command or request": f"`{name}`"} | cells)

    for line in COMMANDS:
        row(line, [command(binary, folder, line.split(), captures / name) for name in SETS])
    by_set = [requests(binary, folder, captures / name) for name in SETS]
    for method, *times in zip(METHODS, *by_set, strict=True):
        row(f"wavelens/{method}", times)

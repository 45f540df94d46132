"""How time and memory grow with each kind of input. Times are CPU time, which a busy machine changes least."""

import random
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import projects
from client import Editor
from projects import MAIN
from reports import measure, typical
from results import Results, amount, percentile, require
from sessions import SOURCE

MOST_GROWTH = 15
RUNS = 3
# CPU seconds, and the peak memory in MiB.
Cost = tuple[float, float]


@dataclass
class Bench:
    binary: Path
    folder: Path
    results: Results

    def made(self, build: Callable[[Path, int], None], size: int) -> Path:
        return projects.made(build, self.folder, size)

    def command(self, *arguments: str | Path) -> Cost:
        usage = typical([measure([self.binary, *arguments]) for _ in range(RUNS)])
        return usage.processor, usage.peak_mib

    def output(self, *arguments: str | Path) -> str:
        return subprocess.check_output([self.binary, *arguments], text=True)

    def tenfold(self, name: str, build: Callable[[Path, int], None], size: int, cost: Callable[[Path], Cost]) -> None:
        (small, small_peak), (large, large_peak) = (cost(self.made(build, each)) for each in (size, 10 * size))
        cells = {
            "Input": name.format(f"{size:,} and {10 * size:,}"),
            "CPU time": f"{amount(1000 * small)} and {amount(1000 * large, 'ms')}",
            "Growth": self.results.at_most(large / small, "×", MOST_GROWTH),
            "Peak memory": f"{amount(small_peak)} and {amount(large_peak, 'MiB')}",
        }
        self.results.row(cells)

    def view(self, root: Path, method: str) -> Cost:
        """The cost of one request."""
        with Editor(self.binary, root, root / MAIN) as editor:
            editor.wait(lambda: editor.status["state"] == "ready" and editor.hints())
            editor.pause(0.2)
            times = []
            for _ in range(RUNS):
                before = editor.processor_seconds()
                require("missing" not in editor.request(method, {}), f"{method} had nothing to show")
                times.append(editor.processor_seconds() - before)
            return statistics.median(times), editor.peak_mib()


def runs(bench: Bench) -> None:
    require("with debug information" in bench.output("doctor", bench.made(projects.runs, 5)), "no code object fits")
    name = ", {} runs with a 40 MB code object each"
    bench.tenfold(f"`report --json`{name}", projects.runs, 5, lambda root: bench.command("report", root, "--json"))
    bench.tenfold(f"`doctor`{name}", projects.runs, 5, lambda root: bench.command("doctor", root))


def export(bench: Bench) -> None:
    name = "`export`, {} dispatches that share a code object of 1 and 10 MB"
    bench.tenfold(name, projects.dispatches, 300, lambda root: bench.command("export", root, "--format", "folded"))


def headers(bench: Bench) -> None:
    name = ", {} headers in a kernel's chains"
    bench.tenfold(f"`report`{name}", projects.headers, 200, lambda root: bench.command("report", root))
    bench.tenfold(
        f"`diff`{name}", projects.headers, 200, lambda root: bench.command("diff", root / "old", root / "new")
    )


def kernels(bench: Bench) -> None:
    charts = bench.output("timeline", bench.made(projects.kernels, 100), "--all")
    require(charts.count("Timeline of") == 100, "a kernel has no chart")
    name = "`timeline --all`, {} kernels in one capture"
    bench.tenfold(name, projects.kernels, 100, lambda root: bench.command("timeline", root, "--all"))


def variants(bench: Bench) -> None:
    def start(root: Path) -> Cost:
        captures = len(list(root.glob("*/ui_output*")))
        with Editor(bench.binary, root, root / MAIN) as editor:
            editor.wait(lambda: (editor.status["state"], editor.status["captures"]) == ("ready", captures))
            require(editor.hints(), "no hints")
            return editor.processor_seconds(), editor.peak_mib()

    name = "The server's start, two runs of {} autotuning variants"
    bench.tenfold(name, projects.variants, 30, lambda root: sorted(start(root) for _ in range(RUNS))[RUNS // 2])


def flame(bench: Bench) -> None:
    name = "The flame graph, {} instructions in chains 20 deep"
    bench.tenfold(name, projects.chains, 3000, lambda root: bench.view(root, "wavelens/flame"))


def listing(bench: Bench) -> None:
    name = "The listing, {} instructions"
    bench.tenfold(name, projects.instructions, 50_000, lambda root: bench.view(root, "wavelens/instructions"))


def keystrokes(bench: Bench) -> None:
    def keystroke(root: Path) -> Cost:
        samples, chance = 200, random.Random(1)
        lines = (root / MAIN).read_text().count("\n")
        with Editor(bench.binary, root, root / MAIN) as editor:
            editor.wait(lambda: editor.status["state"] == "ready" and editor.hints())
            editor.pause(0.2)
            before = editor.processor_seconds()
            for _ in range(samples):
                editor.insert(chance.randrange(lines), chance.choice(["x", "// note\n"]))
                require(len(editor.hints()) > 20, "hints were lost")
            return (editor.processor_seconds() - before) / samples, editor.peak_mib()

    bench.tenfold("A keystroke and its hints, {} repeated and partly moved lines", projects.repeats, 3000, keystroke)


def arrivals(bench: Bench) -> None:
    kernels, root = 40, bench.made(projects.library, 40)
    for capture in root.glob("out/ui_output*"):
        shutil.rmtree(capture)

    def until_loaded(editor: Editor, count: int) -> None:
        editor.wait(lambda: (editor.status["state"], editor.status["captures"]) == ("ready", count))

    with Editor(bench.binary, root, root / SOURCE) as editor:
        for dispatch in range(kernels):
            projects.write_dispatch(root / "out", dispatch, f"kernel{dispatch}")
            until_loaded(editor, dispatch + 1)
        require("VGPRs" in editor.status["detail"][0], "the code object does not fit")
        editor.pause(1)
        held = editor.resident_mib()
    with Editor(bench.binary, root, root / SOURCE) as editor:
        until_loaded(editor, kernels)
        editor.pause(1)
        note = f"a fresh server holds {amount(editor.resident_mib(), 'MiB')}"
    name = f"The server's memory after {kernels} kernels of one 40 MB code object arrived one by one"
    bench.results.add(name, held, "MiB", 150, note)


def meanwhile(bench: Bench) -> None:
    root = bench.made(projects.chains, 30_000)
    with Editor(bench.binary, root, root / MAIN) as editor:

        def hints_after(request: Callable[[], object]) -> float:
            times = []
            for _ in range(20):
                request()
                start = time.perf_counter()
                editor.hints()
                times.append(1000 * (time.perf_counter() - start))
                editor.pause(0.15)
            return percentile(times, 0.5)

        editor.wait(lambda: editor.status["state"] == "ready" and editor.hints())
        alone, beside = hints_after(lambda: None), hints_after(lambda: editor.ask("wavelens/flame", {}))
    note = f"{amount(alone, 'ms')} alone"
    bench.results.add("Hints while the larger flame graph is computed, median", beside, "ms", 2 * alone + 1, note)


def building(bench: Bench) -> None:
    seconds, root = 20, bench.made(projects.folders, 20_000)
    shutil.rmtree(root / "build", ignore_errors=True)
    (root / "build").mkdir()
    with Editor(bench.binary, root, root / MAIN) as editor:
        editor.wait(lambda: editor.status["state"] == "ready" and editor.hints())
        editor.pause(3)
        before = editor.processor_seconds()
        for number in range(5 * seconds):
            (root / f"build/unit_{number}.o").write_bytes(b"object")
            editor.pause(0.2)
        share = 100 * (editor.processor_seconds() - before) / seconds
    bench.results.add("CPU with 20,000 folders and 200 headers, while a build writes 5 files a second", share, "%", 2)


def unrelated(bench: Bench) -> None:
    def first_hints(root: Path) -> float:
        with Editor(bench.binary, root, root / SOURCE) as editor:
            return 1000 * (editor.wait(editor.hints) - editor.started)

    roots = [bench.made(projects.api_trace, megabytes) for megabytes in (0, 500)]
    without, beside = (statistics.median(first_hints(root) for _ in range(5)) for root in roots)
    name = "First hints beside an unrelated `results.json` of 500 MB, median of 5 starts"
    bench.results.add(name, beside, "ms", 300, f"{amount(without, 'ms')} beside an empty one")


IN_ORDER = [runs, export, headers, kernels, variants, flame, listing]
IN_ORDER += [keystrokes, arrivals, meanwhile, building, unrelated]
CASES = {case.__name__: case for case in IN_ORDER}


def run(binary: Path, folder: Path, names: list[str], results: Results) -> None:
    for name, case in CASES.items():
        if name in names:
            case(Bench(binary, folder, results))

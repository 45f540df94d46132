"""The language server, as an editor sees it."""

import os
import random
import shutil
import tempfile
import time
from pathlib import Path

import inputs
from client import Editor
from results import Results, percentile, require

SOURCE = "transpose.hip"
LINES = 10_000
SAMPLES = 1000
RERUNS = 500
RUNS, KERNELS = 20, 50
FOLDERS, FILES_A_FOLDER = 10_000, 20


def rerun(folder: Path, scale: int = 1, kernel: str = "tiled") -> float:
    """Writes the tiled transpose's capture, code.json last. Gives the time at which it was whole."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in inputs.TIMING.iterdir():
        if path.name != "code.json":
            (folder / path.name).write_bytes(
                path.read_bytes().replace(b"_tiled", f"_{kernel}".encode())
                if path.suffix == ".json"
                else path.read_bytes()
            )
    code = inputs.read(inputs.TIMING / "code.json")
    for row in code["code"]:
        row[inputs.LATENCY :] = [scale * cycles for cycles in row[inputs.LATENCY :]]
    (folder / "code.json").write_text(inputs.compact(code).replace("_tiled", f"_{kernel}"))
    return time.perf_counter()


def copy_sources(root: Path) -> None:
    shutil.copytree(
        inputs.FIXTURES / "transpose", root, ignore=shutil.ignore_patterns("traces", "expected"), dirs_exist_ok=True
    )


def first_hints(binary: Path, root: Path, name: str, at_most: float, results: Results) -> None:
    times = []
    # The first start only brings the files into the page cache.
    for _ in range(6):
        with Editor(binary, root, root / SOURCE) as editor:
            times.append(1000 * (editor.wait(editor.hints) - editor.started))
    results.add(f"First hints with {name}, worst of 5 starts", max(times[1:]), "ms", at_most)


def link(large: Path, root: Path) -> None:
    """A project that can be changed, with the large capture's wave files."""

    def copy(source: str, target: str) -> None:
        (os.link if "_wv" in Path(source).name else shutil.copy)(source, target)

    shutil.copytree(large, root, copy_function=copy, dirs_exist_ok=True)


def lengthen(root: Path) -> None:
    """Fills the source up with a second kernel, whose capture has an instruction on every line."""
    lines = (root / SOURCE).read_text().splitlines()
    code = inputs.read(inputs.TIMING / "code.json")
    rows = [["; _Z8unrolledv", 0, 0, "unrolled()", 2, 0, 0, 0, 0, 0]]
    for line in range(len(lines) + 1, LINES + 1):
        lines.append(f"  sum += weights[{line}] * values[{line % 97}];")
        text, cycles = "v_fmac_f32 v0, v1, v2" if line < LINES else "s_endpgm", 64_000 if line % 250 == 0 else 64
        rows.append([text, 0, len(rows), f"/home/dev/transpose/{SOURCE}:{line}", 2, 4 * line, 16, cycles, 0, 0])
    second = root / "long/ui_output_agent_2_dispatch_1"
    inputs.write(second / "code.json", code | {"code": rows})
    shutil.copy(inputs.TIMING / "snapshots.json", second)
    shutil.copy(inputs.TIMING / "source_0_matrix.h", second)
    for path in [root / SOURCE, *(folder / f"source_1_{SOURCE}" for folder in (second, root / inputs.CAPTURE))]:
        path.write_text("\n".join(lines) + "\n")
    # Its checksum is that of the short file.
    for path in root.glob("out/*code_object*"):
        path.unlink()


def editing(binary: Path, large: Path, results: Results) -> None:
    """A load ends too soon for enough samples, so the server is started again and again."""
    chance = random.Random(1)
    hints: list[float] = []
    hovers: list[float] = []
    # The baseline asks about a file that is not open, so it takes only the way to the server and back.
    empty: list[float] = []
    nowhere = {"textDocument": {"uri": "file:///nowhere.hip"}, "position": {"line": 0, "character": 0}}
    with tempfile.TemporaryDirectory(dir=large.parent) as name:
        root = Path(name)
        link(large, root)
        lengthen(root)
        while len(hints) < SAMPLES:
            with Editor(binary, root, root / SOURCE) as editor:
                editor.wait(editor.hints)
                require(editor.status["state"] == "loading", "the load was over before the first edit")
                while editor.status["state"] == "loading":
                    start = time.perf_counter()
                    editor.insert(chance.randrange(LINES), chance.choice(["x", " ", "// note\n"]))
                    shown = editor.hints()
                    hints.append(time.perf_counter() - start)
                    require(len(shown) > 30, "hints were lost")
                    start = time.perf_counter()
                    editor.insert(LINES - 10, "x")
                    require(editor.hover(chance.choice(shown[:30])["position"]["line"]), "a hover was empty")
                    hovers.append(time.perf_counter() - start)
                    editor.pause(0.005)
                    start = time.perf_counter()
                    editor.request("textDocument/hover", nowhere)
                    empty.append(time.perf_counter() - start)
                    editor.pause(0.005)
    for kind, times in [("hints", hints), ("a hover", hovers)]:
        name = f"From an edit to {kind}, in {LINES:,} lines during a load"
        results.add(f"{name}, median", 1000 * percentile(times, 0.5), "ms", 2)
        tail, idle = 1000 * percentile(times, 0.99), 1000 * percentile(empty, 0.99)
        results.add(f"{name}, p99 against an empty request", tail / idle, "×", 3, f"{tail:.3g} and {idle:.3g} ms")


def superseding(binary: Path, large: Path, results: Results) -> None:
    """The large capture's files stay readable, so only a cancellation can end its load."""
    with tempfile.TemporaryDirectory(dir=large.parent) as name:
        root = Path(name)
        link(large, root)
        size = sum(path.stat().st_size for path in root.glob("out/*/*_wv*"))
        with Editor(binary, root, root / SOURCE) as editor:
            editor.wait(editor.hints)
            while editor.bytes_read() < size / 20:
                editor.pause(0.001)
            written = rerun(root / "out/ui_output_agent_2_dispatch_1")
            shown = editor.wait(lambda: any("waiting for it" in it["label"] for it in editor.hints()))
            note = f"after {1000 * (shown - written):.0f} ms"
            part = 100 * editor.bytes_read() / size
            name = "A rerun arrives 5% into a load: how much is read until the rerun's waits show"
            results.add(name, part, "%", 50, note)


def reruns(binary: Path, folder: Path, results: Results) -> None:
    """Every other run overwrites its folder. The rest come in a new one, and the oldest is deleted."""
    with tempfile.TemporaryDirectory(dir=folder) as name:
        root = Path(name)
        copy_sources(root)
        rerun(root / "out/ui_output_agent_0_dispatch_1")
        with Editor(binary, root, root / SOURCE) as editor:

            def cycles() -> list[str]:
                return [hint["label"].split(" cyc")[0] for hint in editor.hints()]

            def shown_after(capture: str, scale: int) -> float:
                before = cycles()
                written = rerun(root / capture, scale)
                return editor.wait(lambda: cycles() not in ([], before)) - written

            editor.wait(editor.hints)
            delays, memory = [], []
            for run in range(1, RERUNS + 1):
                delays.append(shown_after(f"out/ui_output_agent_{run // 2}_dispatch_1", 1 + run % 7))
                shutil.rmtree(root / f"out/ui_output_agent_{run // 2 - 2}_dispatch_1", ignore_errors=True)
                editor.wait_until_ready()
                memory.append(editor.resident_mib())
            note = f"median {1000 * percentile(delays, 0.5):.0f} ms"
            results.add(
                f"From a finished `code.json` to new hints, worst of {RERUNS}", 1000 * max(delays), "ms", 300, note
            )
            note = f"{memory[99]:.1f} MiB, then {memory[-1]:.1f} MiB"
            results.add(f"Memory after {RERUNS} reruns, against 100", memory[-1] / memory[99], "×", 1.1, note)
            # Each appears just after the search that found the one before, and so waits longest.
            far = []
            for run in range(3):
                (root / f"a/{run}/b/c/d/e/f").mkdir(parents=True)
            editor.pause(3)
            for run in range(3):
                far.append(shown_after(f"a/{run}/b/c/d/e/f/out/ui_output_agent_1_dispatch_1", 10 + 3 * run))
            results.add("A new trace folder elsewhere is found, worst of 3", max(far), "s", 5)


def crowd(folder: Path) -> Path:
    """Runs of many kernels in a large source tree, all some days old."""
    root = folder / "crowd"
    if (root / "whole").exists():
        return root
    copy_sources(root)
    for number in range(FOLDERS):
        place = root / "src" / "/".join(f"{number:04}")
        place.mkdir(parents=True, exist_ok=True)
        for file in range(FILES_A_FOLDER):
            (place / f"unit_{number}_{file}.cpp").touch()
    (root / "whole").touch()
    old = time.time() - 500_000
    for run in range(RUNS):
        for kernel in range(KERNELS):
            capture = root / f"traces/{run}/ui_output_agent_{run}_dispatch_{kernel}"
            rerun(capture, 1 + run, f"k{kernel:04}")
            os.utime(capture / "code.json", (old, old + 100 * run + kernel))
    for path, _, _ in os.walk(root):
        os.utime(path, (old, old))
    return root


def crowded(binary: Path, folder: Path, results: Results) -> None:
    root, captures = crowd(folder), RUNS * KERNELS
    os.sync()
    first_hints(binary, root, f"{captures:,} captures among {FOLDERS * FILES_A_FOLDER:,} files", 2000, results)
    # The file system notes which wave files are read.
    probes = list(root.glob("traces/*/*/se0_sm0_sl0_wv0.json"))
    for path in probes:
        os.utime(path, (0, path.stat().st_mtime))
    with Editor(binary, root, root / SOURCE) as editor:
        ready = editor.wait_until_ready() - editor.started
        require(editor.status["captures"] == captures, f"{editor.status['captures']} captures were found")
        listed = editor.request("wavelens/captures", {})["captures"]
        loaded = sum(path.stat().st_atime > 0 for path in probes)
        require(loaded, "no wave file seems to have been read. Is the folder mounted with noatime?")
        shown = sum(capture["shown"] or capture["baseline"] for capture in listed)
        note = f"ready after {ready:.2f} s, in {editor.resident_mib():.0f} MiB"
        results.add("There, captures whose waves are read: those shown and their baselines", loaded, "", shown, note)

        editor.pause(5)
        before = editor.processor_seconds()
        editor.pause(60)
        results.add("There, idle CPU over a minute", 100 * (editor.processor_seconds() - before) / 60, "%", 1)

        # The second appears just after the search that found the first, and so waits longest.
        delays = []
        places = [root / f"src/{run}/5/5/5/out" for run in (3, 7)]
        try:
            for count, place in enumerate(places, captures + 1):
                written = rerun(place / "ui_output_agent_1_dispatch_1", 50)
                while editor.status["captures"] < count:
                    require(editor.receive(60), "a far folder was never found")
                delays.append(time.perf_counter() - written)
        finally:
            for place in places:
                shutil.rmtree(place, ignore_errors=True)
        results.add("There, a new folder far from the others is found, worst of 2", max(delays), "s", 30)

"""Each command, export format and editor request, on small and large captures, raw traces and builds."""

import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import builds
import raw
from client import Editor
from reports import measure
from results import Results, amount, require

CAPTURES = ["moe-blockscale", "ping-pong", "kittens-spill"]
RAW = ["dword-loads", "ping-pong"]
BUILDS = ["layernorm", "flydsl-idle-waves"]
COMMANDS = ["report", "report --json", "annotate", "instructions", "schedule", "runs", "timeline", "diff", "doctor"]
COMMANDS += [f"export --format {name}" for name in ["perfetto", "chrome", "folded", "speedscope"]]
COMMANDS += ["export --format perfetto --instructions", "export --format chrome --instructions", "check"]
OF_KERNEL = ["status", "focus", "overview", "summary", "hotLines", "instructions", "schedule", "timeline", "flame"]
OF_KERNEL += ["scopes", "captures"]
OF_LINE = [f"textDocument/{name}" for name in ["inlayHint", "hover", "codeLens", "codeAction"]]
OF_LINE += [f"wavelens/{name}" for name in ["lines", "hover", "selection"]]
METHODS = [*OF_LINE, "workspace/symbol", *(f"wavelens/{name}" for name in [*OF_KERNEL, "lanes", "export"])]
RUNS = 5
NOTHING_TO_SHOW = 2


@dataclass(frozen=True)
class Project:
    title: str
    root: Path
    # A stand-in for the file of the hottest line.
    source: Path
    # That line, counted from 0, if the kernel has lines.
    line: int | None
    is_build: bool = False


def captured(binary: Path, title: str, root: Path) -> Project:
    report = json.loads(subprocess.check_output([binary, "report", root, "--json"]))
    lines = report["captures"][0]["lines"]
    hottest = max(lines, key=lambda line: line["self"], default=None)
    source = root / Path(hottest["file"] if hottest else "empty.hip").name
    source.write_text("work();\n" * max((line["line"] for line in lines), default=0))
    return Project(title, root, source, hottest["line"] - 1 if hottest else None)


def built(name: str, root: Path, instructions: list[str]) -> Project:
    """Beside the assembly stands a compiler that only prints it."""
    root.mkdir()
    (root / "k.hip").write_text("work();\n" * (len(instructions) // 100 + 1))
    (root / "k.s").write_text(builds.assembly(instructions, "gfx950", 256, 256))
    (root / "cc").write_text(f"#!/bin/sh\nexec cat '{root}/k.s'\n")
    (root / "cc").chmod(0o700)
    return Project(f"Build of `{name}`", root, root / "k.hip", 0, is_build=True)


def projects(binary: Path, folder: Path, captures: Path) -> list[Project]:
    found: list[Project] = []
    for title, names, left_out in [("`{}`", CAPTURES, "*.att"), ("Raw `{}`", RAW, "se*_wv*")]:
        for name in names:
            root = folder / f"{len(found)}"
            raw.copy(captures / name, root, left_out)
            found.append(captured(binary, title.format(name), root))
    return found + [built(name, folder / name, builds.instructions_in(captures / name)) for name in BUILDS]


def command(binary: Path, project: Project, words: list[str]) -> float | None:
    """None if the command does not apply."""
    output = project.root.with_name("exported")
    paths: dict[str, list[str | Path]] = {
        "diff": [project.root, project.root],
        "export": [project.root, "-o", output],
        "check": [project.source, "--", project.root / "cc", "--offload-arch=gfx950"],
    }
    line = [binary, *words, *paths.get(words[0], [project.root])]
    if subprocess.run(line, capture_output=True).returncode == NOTHING_TO_SHOW:
        return None
    times = []
    for _ in range(RUNS):
        output.unlink(missing_ok=True)
        times.append(measure(line).wall)
    return statistics.median(times)


def timed(ask: Callable[[], Any]) -> float | None:
    """None if there was nothing to show."""
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        answer = ask()
        times.append(time.perf_counter() - start)
        if answer is None or "missing" in answer:
            return None
    return statistics.median(times)


def requests(binary: Path, project: Project) -> list[float | None]:
    """The time of each of METHODS at the client, once all is loaded."""
    with Editor(binary, project.root, project.source) as editor:
        editor.wait_until_ready()
        rows = editor.request("wavelens/instructions", {})["rows"]
        access = next(row["vaddr"] for row in rows if row["hasLanes"])
        position = {"line": project.line or 0, "character": 0}
        whole = {"start": {"line": 0, "character": 0}, "end": {"line": 100_000, "character": 0}}
        of_line = {"textDocument": editor.document, "line": position["line"], "position": position, "range": whole}
        of_line |= {"context": {"diagnostics": []}}
        export = {"format": "perfetto", "output": str(project.root.with_name("exported"))}
        params = {"workspace/symbol": {"query": ""}, "wavelens/lanes": {"vaddr": access}, "wavelens/export": export}

        def request(method: str) -> float | None:
            if (method in OF_LINE and project.line is None) or (method == "wavelens/export" and project.is_build):
                return None
            return timed(lambda: editor.request(method, of_line if method in OF_LINE else params.get(method, {})))

        return [request(method) for method in METHODS]


def run(binary: Path, folder: Path, captures: Path, results: Results) -> None:
    folder = folder / "interfaces"
    shutil.rmtree(folder, ignore_errors=True)
    columns = projects(binary, folder, captures)

    def row(name: str, times: list[float | None]) -> None:
        require(any(times), f"{name} had nothing to show")
        cells = {it.title: amount(1000 * each) if each else "" for it, each in zip(columns, times, strict=True)}
        results.row({"Command or request": f"`{name}`"} | cells)

    for line in COMMANDS:
        row(line, [command(binary, project, line.split()) for project in columns])
    for method, *times in zip(METHODS, *(requests(binary, project) for project in columns), strict=True):
        row(method, times)

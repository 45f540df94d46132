"""From a finished build product to its hints."""

import json
import os
import shutil
import statistics
import time
from pathlib import Path

from client import Editor
from results import Results, require

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures/builds"
TIMES = 7
# The hardware captures whose instructions are written out as assembly, with their targets and threads.
KERNELS = {
    "triton-gemm": ("gfx950", 512),
    "kittens-gemm": ("gfx942", 512),
    "flydsl-attention": ("gfx950", 256),
    "flydsl-hgemm": ("gfx950", 256),
    "triton-tiles/bn128": ("gfx950", 256),
}


def assembly(instructions: list[str], target: str, threads: int, vgprs: int) -> str:
    """A kernel with 100 instructions to a line of `k.hip`."""
    lines = [f'.amdgcn_target "amdgcn-amd-amdhsa--{target}"', '.file 1 "/src" "k.hip"', "k:"]
    for index, instruction in enumerate(instructions):
        lines += [f".loc 1 {index // 100 + 1} 0", instruction]
    kernel = {".name": "k", ".vgpr_count": vgprs, ".reqd_workgroup_size": [threads, 1, 1]}
    return "\n".join([*lines, ".amdgpu_metadata", json.dumps({"amdhsa.kernels": [kernel]}), ".end_amdgpu_metadata"])


def instructions_in(capture: Path) -> list[str]:
    rows = json.loads(next(capture.rglob("code.json")).read_text())["code"]
    return [row[0] for row in rows if not row[0].startswith(";")]


def rebuilds(binary: Path, root: Path, instructions: list[str], target: str, threads: int) -> tuple[float, float]:
    """The median wall time and the server's CPU time, in ms, until a new build is wholly analysed and has hints."""
    root.mkdir(parents=True, exist_ok=True)
    (root / "k.hip").write_text("work();\n" * (len(instructions) // 100 + 1))
    walls, processor = [], []
    with Editor(binary, root, root / "k.hip") as editor:
        editor.wait_until_ready()
        for vgprs in range(200, 200 + TIMES):
            editor.pause(0.3)
            (root / "staged").write_text(assembly(instructions, target, threads, vgprs))
            start, used = time.perf_counter(), editor.processor_seconds()
            (root / "staged").replace(root / "k.s")

            def is_shown(figure: str = f"{vgprs} VGPRs") -> bool:
                return editor.status["state"] == "ready" and figure in editor.status["detail"][0]

            editor.wait(is_shown)
            require(editor.hints(), "the build has no hints")
            walls.append(time.perf_counter() - start)
            processor.append(editor.processor_seconds() - used)
    return 1000 * statistics.median(walls), 1000 * statistics.median(processor)


def real(binary: Path, folder: Path, captures: Path, results: Results) -> None:
    times = {}
    for name, (target, threads) in KERNELS.items():
        times[name], _ = rebuilds(binary, folder / name, instructions_in(captures / name), target, threads)
    slowest = max(times, key=lambda name: times[name])
    label = f"From assembly to hints, the slowest of {len(times)} hardware kernels, median of {TIMES}"
    results.add(label, times[slowest], "ms", 100, f"`{slowest}`; the fastest takes {min(times.values()):.0f} ms")


def growth(binary: Path, folder: Path, results: Results) -> None:
    def kernel(size: int) -> list[str]:
        steps = (
            [
                "v_lshlrev_b32_e32 v1, 7, v0",
                f"ds_read_b32 v2, v1 offset:{4 * (at % 32)}",
                *["v_add_f32_e32 v3, v2, v3"] * 8,
            ]
            for at in range(size // 10)
        )
        return [instruction for step in steps for instruction in step] + ["s_endpgm"]

    small, large = (rebuilds(binary, folder / f"{size}", kernel(size), "gfx942", 256)[1] for size in (2000, 20000))
    label = "From assembly to hints, CPU time for 20,000 instructions against 2,000"
    results.add(label, large / small, "×", 15, f"{small:.0f} and {large:.0f} ms")


def first_hints(binary: Path, root: Path, others: int) -> float:
    """The median time in ms from the server's start, with so many older folders in Triton's cache."""
    cache, source = root / "cache", root / "project/flip.py"
    shutil.rmtree(root, ignore_errors=True)
    source.parent.mkdir(parents=True)
    for number in range(others):
        other = cache / f"{number:052}"
        other.mkdir(parents=True)
        (other / "other.amdgcn").write_text('.file 1 "/src" "other.py"\n')
        (other / "other.json").write_text("{}")
    shutil.copyfile(FIXTURES / "triton/gathered/flip.py", source)
    shutil.copytree(FIXTURES / "triton/gathered/cache", cache, copy_function=shutil.copyfile, dirs_exist_ok=True)
    for built in (FIXTURES / "triton/gathered/cache").iterdir():
        os.utime(cache / built.name)
    os.environ["TRITON_CACHE_DIR"] = str(cache)
    times = []
    for _ in range(TIMES):
        with Editor(binary, source.parent, source) as editor:
            times.append(editor.wait(lambda: "32-way" in str(editor.hints())) - editor.started)
    del os.environ["TRITON_CACHE_DIR"]
    return 1000 * statistics.median(times)


def run(binary: Path, folder: Path, results: Results) -> None:
    folder = folder / "builds"
    if "WAVELENS_TRACES" in os.environ:
        real(binary, folder, Path(os.environ["WAVELENS_TRACES"]) / "real", results)
    growth(binary, folder, results)
    alone, crowded = (first_hints(binary, folder / "triton", others) for others in (0, 10_000))
    label = f"First hints from Triton's cache among 10,000 folders, median of {TIMES} starts"
    results.add(label, crowded, "ms", 300, f"{alone:.0f} ms without the others")

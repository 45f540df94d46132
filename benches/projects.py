"""Constructs projects that are large in one direction each. Each function fills `root` for one `size`."""

import os
import random
import shutil
import struct
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import inputs
from sessions import copy_sources

RECORDED = "/home/dev/project"
MAIN = "kernel.hip"
OBJECT = "7_gfx942_code_object_id_2.out"
HEADER = "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle"
Instruction = tuple[str, str, int]


def made(build: Callable[[Path, int], None], folder: Path, size: int) -> Path:
    """Builds a project unless an earlier run has left it, and dates its folders back, as a day's work leaves most."""
    root = folder / f"{build.__name__}-{size}"
    if not root.exists():
        partial = root.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        build(partial, size)
        for path, _, _ in os.walk(partial):
            os.utime(path, (time.time() - 500_000,) * 2)
        partial.rename(root)
    return root


def write_capture(folder: Path, name: str, code: Iterable[Instruction], copies: dict[str, str]) -> None:
    """A capture without waves, from each instruction's text, inline chain and cycles."""
    rows = [[f"; {name}", 0, 0, f"{name}()", 1, 0, 0, 0, 0, 0]]
    for number, (text, chain, cycles) in enumerate([*code, ("s_endpgm", "", 4)], 1):
        rows.append([text, 0, number, chain, 1, 4 * number, 1, cycles, 0, 0])
    inputs.write(folder / "code.json", {"code": rows, "header": HEADER, "version": "3.0.0"})
    names = {path: f"source_{number}_{Path(path).name}" for number, path in enumerate(copies)}
    inputs.write(folder / "snapshots.json", {RECORDED: names})
    write_sources(folder, {names[path]: text for path, text in copies.items()})


def write_sources(root: Path, texts: dict[str, str]) -> None:
    for path, text in texts.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def statements(name: str, count: int) -> str:
    return "".join(f"  {name} += weights[{line}] * values[{line % 97}];\n" for line in range(count))


def large_object(megabytes: int) -> bytes:
    """The transpose's code object, with as many functions and compilation units as a library's."""
    elf = bytearray(next(inputs.TIMING.parent.glob("*/*.out")).read_bytes())
    (table,), (count, names) = struct.unpack_from("<Q", elf, 40), struct.unpack_from("<HH", elf, 60)

    def content(header: int) -> bytes:
        offset, size = struct.unpack_from("<QQ", elf, header + 24)
        return bytes(elf[offset : offset + size])

    titles = content(table + 64 * names)
    headers = {
        titles[struct.unpack_from("<I", elf, at)[0] :].split(b"\0")[0]: at
        for at in range(table, table + 64 * count, 64)
    }
    symbols, strings = bytearray(content(headers[b".symtab"])), bytearray(content(headers[b".strtab"]))
    while len(symbols) + len(strings) < megabytes * 10**6:
        # A global function, in the section of the first.
        symbols += struct.pack("<IBBHQQ", len(strings), 0x12, 0, 7, 0x100000 + len(symbols), 16)
        strings += b"_ZN2ck6kernel%dI%sEEv\0" % (len(symbols), b"NS_8SequenceILi4ELi64ELi1EEE" * 40)
    units = content(headers[b".debug_info"]) * 25 * megabytes
    for title, data in {b".symtab": bytes(symbols), b".strtab": bytes(strings), b".debug_info": units}.items():
        elf += bytes(-len(elf) % 8)
        struct.pack_into("<QQ", elf, headers[title] + 24, len(elf), len(data))
        elf += data
    return bytes(elf)


def write_dispatch(run: Path, dispatch: int, kernel: str = "tiled", scale: int = 1) -> None:
    """The tiled transpose's totals under another name, with its raw trace's name."""
    code = inputs.read(inputs.TIMING / "code.json")
    code["code"][0][3] = f"{kernel}()"
    for row in code["code"]:
        row[inputs.LATENCY :] = [scale * cycles for cycles in row[inputs.LATENCY :]]
    (run / f"7_1_shader_engine_0_{dispatch}.att").touch()
    inputs.write(run / f"ui_output_agent_1_dispatch_{dispatch}/code.json", code)


def library(root: Path, megabytes: int) -> None:
    copy_sources(root)
    (root / "out").mkdir()
    (root / "out" / OBJECT).write_bytes(large_object(megabytes))


def runs(root: Path, count: int) -> None:
    """Each has the 40 MB code object under a name of its own."""
    library(root, 40)
    for number in range(count):
        (root / f"run{number}").mkdir()
        os.link(root / "out" / OBJECT, root / f"run{number}" / OBJECT)
        write_dispatch(root / f"run{number}", 1, scale=1 + number)
    shutil.rmtree(root / "out")


def dispatches(root: Path, count: int) -> None:
    """One run, whose code object grows with it."""
    library(root, count // 300)
    for dispatch in range(count):
        write_dispatch(root / "out", dispatch, scale=1 + dispatch % 7)


def headers(root: Path, count: int) -> None:
    """Two runs of a kernel with five instructions from each header. Every header was edited between them."""
    for run, note in [("old", ""), ("new", "// edited\n")]:
        texts = {f"include/{number % 20}/h{number}.h": note + statements(f"h{number}", 40) for number in range(count)}
        code = [
            (
                "v_fmac_f32 v0, v1, v2",
                f"{RECORDED}/{path}:{line + bool(note)} -> {RECORDED}/{MAIN}:{1 + number % 20}",
                4 * line + len(note),
            )
            for number, path in enumerate(texts)
            for line in range(1, 6)
        ]
        texts[MAIN] = statements("sum", 20)
        write_capture(root / run / "ui_output_agent_1_dispatch_1", "kernel", code, texts)
    write_sources(root, texts)


def kernels(root: Path, count: int) -> None:
    """One capture in which as many kernels ran in turn, with a wave each."""
    folder = inputs.copy_project(inputs.TIMING, root)
    document, code = inputs.read(inputs.TIMING / "se0_sm0_sl0_wv0.json"), inputs.read(inputs.TIMING / "code.json")
    wave, listed = document["wave"], {}
    rows: list[list[object]] = []
    for number in range(count):
        first, shift = len(rows), number * (wave["end"] - wave["begin"] + 4)
        for text, _, row, source, codeobj, vaddr, *totals in code["code"]:
            if text.startswith(";"):
                text, source = f"; kernel{number}", f"kernel{number}()"
            rows.append([text, 0, first + row, source, codeobj, vaddr + 4096 * number, *totals])
        steps = [[start + shift, *rest, first + row] for start, *rest, row in wave["instructions"]]
        name, begin, end = f"se0_sm0_sl0_wv{number}.json", wave["begin"] + shift, wave["end"] + shift
        inputs.write(folder / name, document | {"wave": wave | {"begin": begin, "end": end, "instructions": steps}})
        listed[number] = [name, begin, end]
    inputs.write(folder / "code.json", code | {"code": rows})
    index = inputs.read(folder / "filenames.json")
    inputs.write(folder / "filenames.json", index | {"wave_filenames": {0: {0: {0: listed}}}})
    for stale in [folder / "occupancy.json", *root.glob("out/*.out")]:
        stale.unlink()


def variants(root: Path, count: int) -> None:
    """Two runs of an autotuner, which compiles one kernel in many ways."""
    texts = {MAIN: statements("sum", 50)}
    write_sources(root, texts)
    for run in range(2):
        for variant in range(count):
            code = [
                (f"v_add_u32 v0, {variant}, v{line}", f"{RECORDED}/{MAIN}:{line}", 8 + run + variant)
                for line in range(1, 51)
            ]
            write_capture(root / f"run{run}/ui_output_agent_{run}_dispatch_{variant}", "kernel", code, texts)


def chains(root: Path, count: int) -> None:
    """Inline chains 20 deep, which part at every level."""
    chance = random.Random(1)
    texts = {f"level{depth}.h": statements(f"level{depth}", 200) for depth in range(19)} | {MAIN: statements("sum", 20)}
    write_sources(root, texts)
    code = []
    for _ in range(count):
        frames = [f"{RECORDED}/{path}:{chance.randint(1, 20 if path == MAIN else 200)}" for path in texts]
        code.append(("v_fmac_f32 v0, v1, v2", " -> ".join(frames), chance.randint(4, 400)))
    write_capture(root / "ui_output_agent_1_dispatch_1", "kernel", code, texts)


def instructions(root: Path, count: int) -> None:
    texts = {MAIN: statements("sum", 50)}
    write_sources(root, texts)
    code = (
        (f"v_fmac_f32 v{at % 200}, v1, v2", f"{RECORDED}/{MAIN}:{1 + at // 8 % 50}", 4 + at % 9) for at in range(count)
    )
    write_capture(root / "ui_output_agent_1_dispatch_1", "kernel", code, texts)


def repeats(root: Path, count: int) -> None:
    """Generated code of few distinct lines. A tenth of its blocks have moved since the capture."""
    chance = random.Random(1)
    blocks = [[f"  acc += x[{chance.randrange(300)}];\n" for _ in range(30)] for _ in range(count // 30)]
    for number in range(0, len(blocks), 2):
        blocks[number][0] = f"  stage({number});\n"
    traced = "".join(line for block in blocks for line in block)
    code = [
        ("v_fmac_f32 v0, v1, v2", f"{RECORDED}/{MAIN}:{line}", 64 if line % (count // 40) else 64 * count)
        for line in range(1, count + 1)
    ]
    write_capture(root / "ui_output_agent_1_dispatch_1", "kernel", code, {MAIN: traced})
    for _ in range(len(blocks) // 10):
        blocks.insert(chance.randrange(len(blocks)), blocks.pop(chance.randrange(len(blocks))))
    write_sources(root, {MAIN: "".join(line for block in blocks for line in block)})


def folders(root: Path, count: int) -> None:
    headers(root, 200)
    for number in range(count):
        write_sources(root, {f"third_party/{'/'.join(f'{number:05}')}/unit_{number}.cpp": ""})


def api_trace(root: Path, megabytes: int) -> None:
    """The transpose, beside the results of tracing its calls to HIP."""
    copy_sources(root)
    shutil.copytree(inputs.TIMING, root / inputs.CAPTURE)
    record = {"size": 56, "kind": 3, "operation": 102, "thread_id": 41207, "start_timestamp": 1_700_000_000_000}
    block = ",".join([inputs.compact(record | {"correlation_id": {"internal": 1, "external": 0}})] * 1000)
    document = {"rocprofiler-sdk-tool": [{"buffer_records": {"hip_api": "@calls"}}]}
    inputs.write_tables(root / "7_results.json", document, {"calls": [block] * (megabytes * 10**6 // len(block))})

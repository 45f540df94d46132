"""A full `report` from raw traces, against the same from the wave files that were decoded from them."""

import json
import shutil
import struct
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

import inputs
from reports import RUNS, measure, typical
from results import Results, amount, require

LOAD_ADDRESS = 0x7F00_0000_0000
NOT_TAKEN, INTERNAL = 8, 9
# gfx9's operations, by the types of wave files.
OPERATIONS = {1: 0, 2: 1, 3: 2, 4: 14, 5: 6, 6: 5, 7: 12, 8: 13, 11: 15}

Event = tuple[int, bytes]


def wave_events(wave: Any, names: dict[int, str], begin: int) -> list[Event]:
    """The tokens of one wave on CU 1, each with its time. Bit 4 of a token, its step of the clock, is left clear."""
    simd, slot = wave["simd"], wave["slot"]
    place, shift = 1 << 6 | slot << 10 | simd << 14, begin - wave["begin"]

    def issue(state: int) -> bytes:
        return struct.pack("<I", 13 | simd << 5 | state << (8 + 2 * slot))

    events = [(begin, struct.pack("<I", 3 | place))]
    steps = wave["instructions"]
    # The constructed loop's last branch is not taken.
    steps[-2][1] = NOT_TAKEN
    for time, kind, stall, duration, row in steps:
        if names[row] == "s_endpgm":
            kind, stall = 11, duration - 4
        elif kind == INTERNAL or kind == 11:
            events.append((shift + time + duration - 4, issue(3)))
            continue
        elif stall:
            events.append((shift + time, issue(1)))
        instruction = struct.pack("<H", 10 | slot << 5 | simd << 9 | OPERATIONS[kind] << 11)
        events.append((shift + time + stall, issue(2) + instruction))
    return [*events, (shift + wave["end"], struct.pack("<H", 6 | place))]


def tokens(events: list[Event], length: int) -> bytes:
    """Moves the clock on by `length` cycles in all."""
    parts, now = [], 0
    for time, token in [*sorted(events, key=lambda event: event[0]), (length, b"\0\0")]:
        while time - now > 4:
            step = min((time - now) // 4, 255)
            parts.append(struct.pack("<H", step << 4))
            now += 4 * step
        parts.append(bytes([token[0] | (time - now) << 2]) + token[1:])
        now = time
    return b"".join(parts)


def start(codeobj: int, entry: int) -> bytes:
    """The header, the code object's announcement, and the program's address."""
    words = [0x204, LOAD_ADDRESS & 0xFFFF_FFFF, 0x304, LOAD_ADDRESS >> 32, 0x104, 1 << 20, 0x404, 0, 4, codeobj << 2]
    announcement = b"".join(struct.pack("<HHI", 2, 0xC342, word) for word in words)
    high, low = divmod((LOAD_ADDRESS + entry) >> 8, 1 << 32)
    program = struct.pack("<HIHI", 0x85 | 0xC << 9, low, 0x85 | 0xD << 9, high)
    return struct.pack("<Q", 0x8011 | 1 << 20) + announcement + program


def project(decoded: Path, root: Path, times: int) -> int:
    """The constructed wave files as tokens, `times` over, beside a `code.json`. Gives the size of the tokens."""
    source = decoded / inputs.CAPTURE
    shutil.copytree(decoded, root, ignore=shutil.ignore_patterns("se*_wv*", "filenames.json", "occupancy.json"))
    code = inputs.read(source / "code.json")
    names = {row[2]: row[0] for row in code["code"]}
    firsts = [inputs.read(path)["wave"] for path in source.glob("se*_wv0.json")]
    # The waves of a slot follow each other with a gap of one step.
    period, origin = (firsts[0]["end"] - firsts[0]["begin"] + 4, min(wave["begin"] for wave in firsts))
    counts = [times * len(list(source.glob(f"se0_sm{wave['simd']}_sl{wave['slot']}_wv*"))) for wave in firsts]
    events = [wave_events(wave, names, (wave["begin"] - origin) // 4 * 4) for wave in firsts]

    @cache
    def turn(starting: tuple[bool, ...], ending: tuple[bool, ...]) -> bytes:
        late = [(time - period, token) for own, runs in zip(events, ending, strict=True) if runs for time, token in own]
        new = [event for own, runs in zip(events, starting, strict=True) if runs for event in own]
        return tokens([event for event in late + new if 0 <= event[0] < period], period)

    with (root / "out/7_1_shader_engine_0_1.att").open("wb") as file:
        file.write(start(*code["code"][0][4:6]))
        for number in range(max(counts) + 1):
            file.write(turn(tuple(number < count for count in counts), tuple(0 < number <= count for count in counts)))
        size = file.tell()
    for row in code["code"]:
        row[inputs.HIT :] = [times * value for value in row[inputs.HIT :]]
    inputs.write(root / inputs.CAPTURE / "code.json", code)
    return size


def copy(captures: Path, root: Path, *left_out: str) -> None:
    """The copy can be written to, even if the captures cannot."""
    shutil.copytree(captures, root, ignore=shutil.ignore_patterns(*left_out), copy_function=shutil.copyfile)
    for each in [root, *filter(Path.is_dir, root.rglob("*"))]:
        each.chmod(0o700)


def waits(binary: Path, root: Path) -> int:
    """The cycles that were charged to loads, for which every wave must be read."""
    report = json.loads(subprocess.check_output([binary, "report", root, "--json"]))
    require(not report["problems"], str(report["problems"]))
    return sum(line["caused"] or 0 for capture in report["captures"] for line in capture["lines"])


def compare(binary: Path, name: str, raw: Path, decoded: Path, results: Results) -> None:
    """They take turns, so that a busy moment falls on both."""
    require(waits(binary, raw) == waits(binary, decoded), f"the waits of {name}")
    turns = [[measure([binary, "report", root]) for root in (raw, decoded)] for _ in range(2 * RUNS - 1)]
    ours, theirs = (typical(list(runs)) for runs in zip(*turns, strict=True))
    cells = {"Input": name, "CPU time from raw files": amount(1000 * ours.processor, "ms")}
    cells["Against JSON"] = results.at_most(ours.processor / theirs.processor, "×", 1)
    results.row(cells | {"Peak memory": amount(ours.peak_mib, "MiB")})


def run(binary: Path, folder: Path, sizes: list[int], hardware: Path | None, results: Results) -> None:
    decoded, raw = inputs.project(folder, "waves", sizes[0]), folder / "raw"
    shutil.rmtree(raw, ignore_errors=True)
    size = project(decoded, raw, 1)
    compare(binary, f"Constructed, {sizes[0]:,} MB of wave files", raw, decoded, results)
    for name in ["triton-gemm", "ping-pong", "triton-tiles", "triton-stages"]:
        if hardware:
            shutil.rmtree(raw)
            copy(hardware / name, raw, "se*_wv*")
            compare(binary, f"`{name}`", raw, hardware / name, results)
    shutil.rmtree(raw)
    size = project(decoded, raw, -(-sizes[-1] * 10**6 // size))
    usage = measure([binary, "report", raw])
    require(waits(binary, raw) > 0, "no wait was charged")
    note = f"{amount(usage.processor, 's')} of CPU time for {size / 10**6:,.0f} MB"
    results.add(f"Peak memory with {sizes[-1]:,} MB of tokens", usage.peak_mib, "MiB", 250, note)
    shutil.rmtree(raw)

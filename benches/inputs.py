"""Constructs large captures by repeating the emulated ones in fixtures/ along the time axis."""

import json
import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import loop

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
TIMING = FIXTURES / "transpose/traces/timing/ui_output_agent_30211_dispatch_2"
CAPTURE = "out/ui_output_agent_1_dispatch_1"
# Hardware wave files of a few thousand instructions are about this large.
WAVE_FILE_BYTES = {"waves": 200_000, "short-waves": 14_600}
RECORDS_A_FILE = 4096
HIT, LATENCY, STALL, IDLE = 6, 7, 8, 9


def read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def write(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(compact(value))


class Table:
    """Rows that start with a time, ready to be printed at any later one."""

    def __init__(self, rows: Sequence[Sequence[int]]) -> None:
        self.times = [row[0] for row in rows]
        self.template = ",".join("[%d," + compact(row[1:])[1:] for row in rows)

    def at(self, shift: int) -> str:
        return self.template % tuple([time + shift for time in self.times])


def write_tables(path: Path, document: object, tables: dict[str, Iterable[str]]) -> None:
    """Streams each table into the place where the document has "@name"."""
    rest = compact(document)
    with path.open("w") as file:
        for name, parts in tables.items():
            before, rest = rest.split(f'"@{name}"')
            file.write(before + "[")
            file.writelines("," + part if index else part for index, part in enumerate(parts))
            file.write("]")
        file.write(rest)


def copy_project(capture: Path, root: Path) -> Path:
    """The sources and the capture, without its wave and marker files."""
    shutil.copytree(capture.parents[2], root, ignore=shutil.ignore_patterns("traces", "expected"), dirs_exist_ok=True)
    shutil.copytree(capture, root / CAPTURE, ignore=shutil.ignore_patterns("se*_wv*", "shaderdata_*"))
    for path in capture.parent.glob("*/*code_object*"):
        shutil.copy(path, root / "out")
    return root / CAPTURE


def waves(root: Path, size: int, one_file: bool, file_bytes: int = WAVE_FILE_BYTES["waves"]) -> None:
    """The tiled transpose with a long loop at its end, as workgroups of four waves, or as a single wave."""
    folder = copy_project(TIMING, root)
    document, code = read(TIMING / "se0_sm0_sl0_wv0.json"), read(TIMING / "code.json")
    wave = document["wave"]
    *start, (_, *ending, _) = [[time - wave["begin"], *rest] for time, *rest in wave["instructions"]]
    code["code"], setup, bodies = loop.append(code["code"], start[-1][0] + start[-1][3])
    start.append(setup)
    first, period = bodies[0][0][0], bodies[0][-1][0] + bodies[0][-1][3] - bodies[0][0][0]
    last = [first, *ending, code["code"][-1][2]]
    tables = [Table(body) for body in bodies]
    unused = {name: compact(wave[name])[1:-1] for name in ("timeline", "waitcnt")}
    turn_bytes = len(tables[0].at(size if one_file else size // 5)) + sum(map(len, unused.values())) // 2
    turns = (size if one_file else min(size, file_bytes)) // turn_bytes + 1
    lifetime = first + turns * period + last[3]
    index: dict[int, Any] = {}
    changes, written, count = [], 0, 0
    while count < 1 if one_file else written < size or count % 4:
        simd, slot, number = count % 4, count // 4 % 2, count // 8
        # The two waves of a SIMD are out of step, so that each hides some of the other's waiting.
        begin = 12000 + number * (lifetime + 4) + slot * period // 3
        end = begin + lifetime
        name = f"se0_sm{simd}_sl{slot}_wv{number}.json"
        turn_steps = map(tables[simd].at, range(begin, begin + turns * period, period))
        steps = chain([Table(start).at(begin)], turn_steps, [Table([last]).at(begin + turns * period)])
        header = {"begin": begin, "end": end, "id": number, "simd": simd, "slot": slot, "instructions": "@instructions"}
        write_tables(
            folder / name,
            document | {"wave": wave | header | {key: f"@{key}" for key in unused}},
            {"instructions": steps} | {key: [text] * (turns // 2) for key, text in unused.items()},
        )
        index.setdefault(simd, {}).setdefault(slot, {})[number] = [name, begin, end]
        changes += [[begin, 1, simd, slot, 1, 1], [end, 1, simd, slot, 0, 1]]
        written, count = written + (folder / name).stat().st_size, count + 1
    write(folder / "filenames.json", read(folder / "filenames.json") | {"wave_filenames": {0: index}})
    write(folder / "occupancy.json", read(folder / "occupancy.json") | {"0": sorted(changes)})

    rows = {row[2]: row for row in code["code"]}
    for row in rows.values():
        row[HIT:] = [0, 0, 0, 0]
    add_totals(rows, start, 0, count)
    add_totals(rows, [last], first, count)
    for simd, body in enumerate(bodies):
        add_totals(rows, body, first, turns * len(range(simd, count, 4)))
    write(folder / "code.json", code)


def add_totals(rows: dict[int, Any], steps: list[list[int]], horizon: int, times: int) -> None:
    """Counts some steps into the rows of `code.json`. The wave was busy until `horizon`."""
    for time, _, stall, duration, row in steps:
        for column, value in {HIT: 1, LATENCY: duration, STALL: stall, IDLE: max(0, time - horizon)}.items():
            rows[row][column] += value * times
        horizon = max(horizon, time + duration)


@dataclass(frozen=True)
class Markers:
    """A marker run of the fixtures, launched again and again."""

    project: str
    expected: str

    def truth(self) -> Any:
        return read(FIXTURES / self.project / "expected" / self.expected)

    def build(self, root: Path, size: int, one_file: bool) -> None:
        source = FIXTURES / self.project / self.truth()["capture"]
        folder = copy_project(source, root)
        index, occupancy = read(source / "filenames.json"), read(source / "occupancy.json")
        documents = [read(source / name) for name, *_ in index["shaderdata_filenames"]["0"]]
        records, changes = Table([row for document in documents for row in document["records"]]), Table(occupancy["0"])
        # A packed clock wraps after this many cycles, so its samples stay true.
        period = -(-max(records.times + changes.times) // 65536) * 65536
        turns = 1
        # Times gain digits as the turns go by, so measure a turn from the middle.
        for _ in range(3):
            turns = size // len(records.at(turns * period // 3) + changes.at(turns * period // 3)) + 1
        shifts = range(0, turns * period, period)
        listed = []
        if one_file or len(records.times) < RECORDS_A_FILE:
            step = turns if one_file else RECORDS_A_FILE // len(records.times)
            files = [[(records, shift) for shift in shifts[first : first + step]] for first in range(0, turns, step)]
        else:
            parts = [Table(document["records"]) for document in documents]
            files = [[(part, shift)] for shift in shifts for part in parts]
        for number, pieces in enumerate(files):
            name = f"shaderdata_0_{number}.json"
            begin, end = (table.times[at] + shift for at in (0, -1) for table, shift in [pieces[at]])
            header = {"begin_time": begin, "end_time": end, "records_count": sum(len(it.times) for it, _ in pieces)}
            tables: dict[str, Iterable[str]] = {"records": (table.at(shift) for table, shift in pieces)}
            write_tables(folder / name, documents[0] | header | {"records": "@records"}, tables)
            listed.append([name, begin, end])
        write_tables(folder / "occupancy.json", occupancy | {"0": "@0"}, {"0": map(changes.at, shifts)})
        write(folder / "filenames.json", index | {"shaderdata_filenames": {0: listed}, "wave_filenames": None})
        write(root / "turns.json", turns)


MARKERS = {
    "addresses": Markers("transpose", "addresses.transpose_tiled.json"),
    "scopes": Markers("reduce", "markers.reduce_sum.json"),
    "packed": Markers("reduce", "packed.reduce_sum.json"),
}


def project(inputs: Path, kind: str, megabytes: int, one_file: bool = False) -> Path:
    """A folder of sources and one capture. It is made only if an earlier run has not left it."""
    root = inputs / f"{kind}-{megabytes}{'-one' if one_file else ''}"
    if not root.exists():
        partial = root.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        if kind in MARKERS:
            MARKERS[kind].build(partial, megabytes * 10**6, one_file)
        else:
            waves(partial, megabytes * 10**6, one_file, WAVE_FILE_BYTES[kind])
        partial.rename(root)
        os.sync()  # Writing the new files back would take a core from what is timed.
    return root

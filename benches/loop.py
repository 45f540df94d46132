"""A constructed main loop like a matrix multiplication's, which goes on from the tiled transpose's registers."""

from typing import Any

SCALAR, MEMORY, LDS, VECTOR, BRANCH, WAIT = 2, 4, 5, 6, 7, 9
INSTRUCTION_BYTES = 8
# The cycles of one pass, and those for which each of its matrix instructions holds the pipe on gfx942.
PASS_CYCLES, MATRIX_CYCLES = 1000, 32
# Each takes the source line of the transpose's instruction with this number.
LOAD, WRITE, SYNC, READ, STORE = 23, 45, 51, 54, 55
POINTERS = [f"v[{low}:{low + 1}]" for low in (0, 2, 4, 6)]


def body(late: int) -> list[tuple[str, int, int, int]]:
    """Each instruction's text, line, category and stall, for a wave whose loads come `late` cycles late."""
    return [
        *[(f"global_load_dword v{16 + at}, {pointer}, off", LOAD, MEMORY, 0) for at, pointer in enumerate(POINTERS)],
        ("ds_read2_b32 v[8:9], v14 offset1:8", READ, LDS, 0),
        ("ds_read2_b32 v[10:11], v14 offset0:16 offset1:24", READ, LDS, 240),
        ("s_waitcnt lgkmcnt(0)", STORE, WAIT, 120),
        *[(f"v_mfma_f32_16x16x4_f32 a[0:3], v{8 + at % 4}, v11, a[0:3]", STORE, VECTOR, 28) for at in range(8)],
        ("s_waitcnt vmcnt(0)", WRITE, WAIT, 80 + late),
        ("s_barrier", SYNC, WAIT, 124 - late),
        *[(f"ds_write_b32 v14, v{16 + at} offset:{32 * at}", WRITE, LDS, 12) for at in range(4)],
        *[(f"v_lshl_add_u64 {pointer}, s[8:9], 2, {pointer}", LOAD, VECTOR, 0) for pointer in POINTERS],
        ("s_waitcnt lgkmcnt(0)", SYNC, WAIT, 60),
        ("s_barrier", SYNC, WAIT, 4),
        ("s_add_i32 s20, s20, 1", LOAD, SCALAR, 0),
        ("s_cmp_lt_i32 s20, s9", LOAD, SCALAR, 0),
    ]


def append(rows: list[Any], time: int) -> tuple[list[Any], list[int], list[list[list[int]]]]:
    """Puts the loop before the last of `code.json`'s rows, to start at `time`.

    Gives the new rows, the step that sets the counter, and the first turn's steps on each of four SIMDs.
    """
    *rows, end = rows
    number, address = end[2], end[5]
    # A branch counts words from the one after it, in 16 bits.
    back = (f"s_cbranch_scc1 {65536 - 1 - len(body(0)) * INSTRUCTION_BYTES // 4}", LOAD, BRANCH, 0)
    added = [("s_mov_b32 s20, 0", LOAD, SCALAR, 0), *body(0), back, (end[0], STORE, 0, 0)]
    for at, (text, line, _, _) in enumerate(added):
        rows.append([text, 0, number + at, rows[line][3], end[4], address + INSTRUCTION_BYTES * at, 0, 0, 0, 0])
    turns = []
    for simd in range(4):
        steps, now = [], time + 4
        for at, (_, _, category, stall) in enumerate([*body(40 * simd), back], 1):
            duration = stall if category == WAIT else stall + 4
            steps.append([now, category, stall, duration, number + at])
            now += duration
        turns.append(steps)
    return rows, [time, SCALAR, 0, 4, number], turns

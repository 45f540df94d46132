"""Fills corpus/ with inputs cut from the fixtures, and a few constructed ones."""

import hashlib
import json
import re
import struct
from pathlib import Path

HERE = Path(__file__).parent
FIXTURES = HERE.parent / "fixtures"
SAMPLES = b"""Instruction,Instruction_Comment,Wave_Issued_Instruction,Stall_Reason
"s_waitcnt vmcnt(0)","/w/k.hip:7",0,"NOT_ISSUED_REASON_WAITCNT"
"v_add_f32 v0, v1, v2","/w/m.h:3 -> /w/k.hip:8",1,"NOT_ISSUED_REASON_NONE"
"""
TARGETS = ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"]
LOOP = b"""s_mov_b32 s4, 0
v_lshlrev_b32_e32 v1, 7, v0
v_cmp_gt_u32_e32 vcc, 40, v0
s_and_saveexec_b64 s[6:7], vcc
ds_read_b32 v2, v1
v_add_u32_e32 v1, 4, v1
s_add_i32 s4, s4, 1
s_cmp_lt_i32 s4, 4
s_cbranch_scc1 65531"""
NEST = b"""s_cbranch_execz 9
global_load_dword v1, v[2:3], off
s_cbranch_vccz 3
v_mfma_f32_16x16x4_f32 a[0:3], v1, v1, a[0:3]
s_cbranch_scc1 65534
s_branch 1
ds_read_b32 v2, v1
s_waitcnt vmcnt(0) lgkmcnt(0)
s_barrier
s_cbranch_scc0 65527"""


def add(target: str, content: bytes) -> None:
    folder = HERE / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    (folder / hashlib.sha1(content).hexdigest()).write_bytes(content)


def shortened(value: object) -> object:
    if isinstance(value, dict):
        return {key: shortened(item) for key, item in value.items()}
    return value[:24] if isinstance(value, list) else value


def block(site: int, wide: bool, base: int, stride: int, lanes: int = 64) -> bytes:
    """An address block, in the program format of checks/markers.rs."""
    header = struct.pack("<BIBiBi", 0x60, site << 2, 0x60, -1, 0x60, -1 if lanes == 64 else 0)
    return header + struct.pack("<BBBQhh", 0x50 if wide else 0x40, lanes, 31, base, stride, 4)


def marker_seeds() -> list[bytes]:
    """Constructed kernels of four sites and a scope."""
    seeds = []
    for kind, instruction, wide in [
        ("load", "global_load_dword v0, v[2:3], off", True),
        ("atomic", "global_atomic_add v[2:3], v0, off", True),
        ("lds_load", "ds_read_b32 v0, v1", False),
        ("lds_store", "ds_write2_b64 v1, v[2:3], v[4:5] offset1:1", False),
        ("ds_bpermute", "ds_bpermute_b32 v0, v1, v2", False),
    ]:
        for setup, lanes, stride in [(0, 64, 128), (1, 64, 16), (2, 32, 0), (3, 32, 64)]:
            funcmap = f"K:k@k.hip:1\nU:5:scope\nP:6:row\nR:6:extra_payload_count=1\nW:{lanes}\n"
            listing = "s_ttracedata_imm 22|k.hip:2\n"
            program = struct.pack("<BBHBB", setup, 0, 1000, 0xA0, 22)
            for site in range(1, 5):
                funcmap += f"P:{site}:addr_trace_{kind}@m.h:3 -> k.hip:7\n"
                listing += f"s_mov_b32 m0, {site << 2}\ns_ttracedata\ns_mov_b32 m0, exec_lo\ns_ttracedata\n"
                listing += f"s_ttracedata\ns_cbranch_scc1 65534\n{instruction}|m.h:3 -> k.hip:7\n"
                program += block(site, wide, 4 * site - 4, stride, lanes)
            seeds.append(b"\xff".join([funcmap.encode(), listing.encode(), program + b"\xa0\x18\xa0\x07\xa0\x01"]))
    packed = b"M:shader_clock_bits=12;shader_clock_shift=4\nF:1:_Z1fv@k.hip:4\nK:k@k.hip:1\nU:2:scope\nP:3:barrier\n"
    words = b"".join(struct.pack("<BI", 0x60, word | at << 20) for at, word in enumerate([6, 10, 12, 11, 1, 1]))
    return [*seeds, packed + b"\xffs_barrier|k.hip:5\xff\x02\x00\x00\x01" + words]


def code_seeds() -> None:
    """The compiled kernels of the fixtures: whole for the replay, and one instruction of each opcode."""
    opcodes: dict[str, str] = {}
    for path in sorted(FIXTURES.glob("indexing/gfx*.txt")):
        gpu = TARGETS.index(path.name.split("-")[0])
        for number, kernel in enumerate(path.read_text().split("4 s_endpgm")):
            lines = re.findall(r"^\d+ (\S.*)$", kernel, re.MULTILINE)
            opcodes |= {line.split()[0]: line for line in lines}
            add("replay", bytes([gpu, number % 32]) + "\n".join(lines).encode() + b"\xff\x00")
    for path in sorted(FIXTURES.rglob("code.json")):
        lines = [row[0] for row in json.loads(path.read_text())["code"]]
        opcodes |= {line.split()[0]: line for line in lines}
        if "timing" in path.parts:
            add("replay", bytes([TARGETS.index("gfx942"), 25]) + "\n".join(lines[:-1]).encode())
    for line in opcodes.values():
        add("instructions", line.encode())
    add("replay", b"\x02\x08" + LOOP + b"\xff\x77")
    for gpu in range(16):
        add("loops", bytes([gpu, 24]) + NEST + b"\xff\x37\xb5\x6d\x1b\xc6\x59")


def raw_seeds() -> None:
    """For each generation, a constructed wave that loops, jumps, waits and writes a marker."""
    listing = b"v_nop\ns_cbranch_scc1 65534\ns_setpc_b64 s[0:1]\ns_barrier\ns_barrier_wait -1\ns_endpgm\xff"
    words = [0x204, 0x10000, 0x304, 0, 0x104, 1 << 20, 0x404, 0, 4, 2 << 2]
    for generation in range(9, 13):
        if generation == 9:
            tokens = [(0x8011, 64), *((2 | 0xC342 << 16 | word << 32, 64) for word in words)]
            tokens += [(0x85 | 0xC << 9 | 0x111 << 16, 48), (1 << 13, 16), (1 | 999 << 16, 64), (3, 32), (12, 48)]
            tokens += [(0x21D | (0x1A | operation << 11) << 32, 48) for operation in [5, 12] * 100 + [5, 13, 7, 15]]
            tokens[-1:-1] = [(11 | 0x1110C >> 2 << 16, 64), (14 | 77 << 12, 64)]
            tokens += [(0x31D, 32), (0x31D, 32), (0x21D | (0x1A | 15 << 11) << 32, 48), (6, 16)]
        else:
            shift, long = (12, 72) if generation == 12 else (13, 64)
            tokens = [(0x11 | generation - 8 << 7 | 1 << 59, 64), *((9 | 0xC342 << 16 | w << 32, 64) for w in words)]
            tokens += [(9 | 1 << 15 | 0xC << 16 | 0x111 << 32, 64), (12, 32), (6, 56 if generation == 12 else 52)]
            for operation in [3] * 100 + [4]:
                tokens += [(0x134, 24), (0xB, 12), (0x12 | operation << shift, 20)]
            tokens += [(0x12 | 5 << shift, 20), (0x21 | 0x1110C >> 2 << 16, long), (0x12 | 19 << shift, 20)]
            tokens += [(0x1D, 12), (0x35, 20)]
        bits = length = 0
        for token, size in tokens:
            bits, length = bits | token << length, length + size
        trace = bits.to_bytes(-(-length // 8), "little")
        add("tokens", trace)
        add("stitch", listing + trace)


def main() -> None:
    for path in FIXTURES.rglob("*.out"):
        add("elf", path.read_bytes())
        for text in path.read_bytes().split(b"\0"):
            if b"K:_Z" in text:
                add("funcmap", text)
    for name in ["libkernels.so", "relocatable.o", "scale.co"]:
        binary = (FIXTURES / "compiled" / name).read_bytes()
        add("bundle", binary)
        add("bundle", binary[max(0, binary.find(b"CCOB")) :][:4096])
    for path in FIXTURES.rglob("stats_*.csv"):
        lines = path.read_bytes().splitlines(keepends=True)
        add("csv", b"".join(lines[:12] + lines[-4:]))
    add("csv", SAMPLES)
    by_hand = (FIXTURES / "assembly/by-hand.s").read_bytes()
    disassembled = (FIXTURES / "assembly/by-hand.txt").read_bytes().splitlines()[1:]
    add("assembly", by_hand + b"\xff" + b"\n".join(line.split(b"//")[0] for line in disassembled))
    add("assembly", b"k:\n.p2align 4\n.long 0\na: s_nop 0\ns_branch a\n.size k, 8\xffs_nop 0\ns_nop 0\ns_branch 65534")
    for path in sorted((FIXTURES / "builds").rglob("*")):
        if path.suffix in (".s", ".amdgcn"):
            add("builds", path.read_bytes())
    for seed in marker_seeds():
        add("markers", seed)
    for path in FIXTURES.rglob("se0_sm0_sl0_wv0.json"):
        wave = shortened(json.loads(path.read_text()))
        add("rows", json.dumps(wave, separators=(",", ":")).encode())
        add("rows", json.dumps(wave, indent=1).encode())
    for path in FIXTURES.rglob("occupancy.json"):
        add("occupancy", json.dumps(shortened(json.loads(path.read_text())), separators=(",", ":")).encode())
    add("occupancy", b'{"0":[8650753,16777217],"1":null,"dispatches":{"1":"2 / 0x1900"}}')
    code_seeds()
    raw_seeds()
    for path in FIXTURES.rglob("shaderdata_0_0.json"):
        records = json.loads(path.read_text())["records"][:60]
        add("rows", json.dumps({"records": records}, separators=(",", ":")).encode())
    for path in FIXTURES.rglob("code.json"):
        for row in json.loads(path.read_text())["code"]:
            add("locations", row[3].encode())


if __name__ == "__main__":
    main()

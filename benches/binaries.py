"""One kernel out of a large code object. Making the object takes clang-22 and lld-22."""

import json
import struct
import subprocess
from pathlib import Path

from reports import RUNS, measure, typical
from results import Results, require

KERNELS = 2000
# A template library's kernels have such names.
ARGUMENTS = "NS_8SequenceILi4ELi64ELi1EEE" * 20
KERNEL = """
.text
.globl {name}
.p2align 8
.type {name},@function
{name}:
  v_lshlrev_b32 v1, 7, v0
  ds_read_b32 v1, v1
  .fill 4400, 4, 0x68040501 // v_add_u32 v2, v1, v2
  s_endpgm
.size {name}, .-{name}
.rodata
.p2align 6
.amdhsa_kernel {name}
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 8
  .amdhsa_accum_offset 4
.end_amdhsa_kernel
"""
METADATA = """  - {{ .name: {name}, .symbol: {name}.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 4,
      .group_segment_fixed_size: 8192, .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 8,
      .vgpr_count: 4, .max_flat_workgroup_size: 64 }}
"""


def large_object(folder: Path) -> Path:
    path = folder / "kernels.co"
    if not path.exists():
        names = [f"_ZN2ck10kernel{number:04}I{ARGUMENTS}EEvv" for number in range(KERNELS)]
        parts = [KERNEL.format(name=name) for name in names]
        parts += [".amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:\n"]
        parts += [METADATA.format(name=name) for name in names] + ["...\n.end_amdgpu_metadata\n"]
        assemble = ["clang-22", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-xassembler", "-", "-o", str(path)]
        subprocess.run(assemble, input="".join(parts), text=True, check=True)
    return path


def bundle(code_object: Path) -> Path:
    """With as much again for another GPU, which must not be read."""
    content, path = code_object.read_bytes(), code_object.with_suffix(".hipfb")
    index = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", 2)
    for number, target in enumerate([b"gfx90a", b"gfx942"]):
        name = b"hipv4-amdgcn-amd-amdhsa--" + target
        index += struct.pack("<QQQ", 4096 + number * len(content), len(content), len(name)) + name
    path.write_bytes(index.ljust(4096, b"\0") + content * 2)
    return path


def one_kernel(binary: Path, folder: Path, results: Results) -> None:
    code_object = large_object(folder)
    size = f"{KERNELS:,} kernels in {code_object.stat().st_size / 1e6:.0f} MB"
    for name, path in [("a code object", code_object), ("a bundle of two such", bundle(code_object))]:
        command: list[str | Path] = [binary, "report", path, "--json", "--target", "gfx942", "--kernel", "kernel1234"]
        [kernel] = json.loads(subprocess.check_output(command))["builds"][0]["kernels"]
        require(kernel["peak_live"] and kernel["derived_accesses"], "the kernel was not disassembled")
        usage = typical([measure(command) for _ in range(RUNS)])
        results.add(f"One kernel of {name}", 1000 * usage.wall, "ms", 300, f"{size}, with `llvm-objdump`")
        results.add(f"Peak memory for one kernel of {name}", usage.peak_mib, "MiB", 100)

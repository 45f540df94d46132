"""Scratch copies of the fixtures, and the programs under test."""

import os
import shutil
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
FIXTURES = REPOSITORY / "fixtures"
SERVER = Path(os.environ.get("WAVELENS_BIN", REPOSITORY / "target/debug/wavelens")).resolve()
HARDWARE = Path(os.environ.get("WAVELENS_TRACES", REPOSITORY / "../shared/traces")) / "real"

# Just enough of HIP for clangd to parse the fixtures without ROCm.
HIP_STAND_IN = """
#pragma once
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline
struct dim3 { unsigned x, y, z; constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {} };
extern const __device__ dim3 threadIdx, blockIdx;
enum hipError_t { hipSuccess };
__device__ void __syncthreads();
template <class T> hipError_t hipMallocManaged(T** pointer, unsigned long size);
hipError_t hipDeviceSynchronize();
extern "C" hipError_t hipConfigureCall(dim3, dim3, unsigned long = 0, void* = nullptr);
extern "C" hipError_t __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, void* = nullptr);
"""


def program(*names: str) -> str:
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"these tests need {' or '.join(names)} on PATH"
    return found


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def copy(source: Path, target: Path) -> None:
    """Copies a folder's content as new files, as a profiler would write them."""
    for path in sorted(source.rglob("*")):
        if path.is_file():
            copied = target / path.relative_to(source)
            copied.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copied)


class Project:
    """A workspace inside a home folder of its own, with `wavelens` on PATH."""

    def __init__(self, scratch: Path) -> None:
        assert SERVER.is_file(), f"run `cargo build`, or set WAVELENS_BIN: {SERVER} does not exist"
        self.home = scratch.resolve() / "home"
        self.folder = self.home / "transpose"
        self.folder.mkdir(parents=True)
        (self.home / "bin").mkdir()
        (self.home / "bin/wavelens").symlink_to(SERVER)
        self.env = {"HOME": str(self.home), "PATH": f"{self.home / 'bin'}:{os.environ['PATH']}"}

    def add_sources(self, fixture: str = "transpose") -> None:
        for path in (FIXTURES / fixture).iterdir():
            if path.is_file():
                shutil.copyfile(path, self.folder / path.name)

    def add_clangd(self) -> None:
        (self.home / "bin/clangd").symlink_to(program("clangd-22", "clangd"))
        write(self.home / "include/hip/hip_runtime.h", HIP_STAND_IN)
        flags = ["-xhip", "--offload-arch=gfx942", "-nogpulib", "-nogpuinc", f"-I{self.home / 'include'}"]
        write(self.folder / "compile_flags.txt", "\n".join(flags))

    def add_runs(self, *runs: str, fixture: str = "transpose", age: float = 0) -> None:
        """Copies in runs of a fixture. `age` dates them back by so many seconds."""
        for run in runs:
            target = self.folder / "traces" / (run if fixture == "transpose" else f"{fixture}-{run}")
            copy(FIXTURES / fixture / "traces" / run, target)
            for path in target.rglob("*") if age else ():
                modified = path.stat().st_mtime - age
                os.utime(path, (modified, modified))

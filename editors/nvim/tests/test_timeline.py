"""`:Wavelens timeline`, on the emulated transpose and on two captures from hardware."""

import os
from pathlib import Path

import pytest
import screenshot
from conftest import Start
from editor import Neovim
from pane import line
from project import HARDWARE, Project, copy, write

PICTURES = os.environ.get("WAVELENS_SCREENSHOTS", "")
needs_hardware = pytest.mark.skipif(not HARDWARE.is_dir(), reason="needs the hardware captures")


def number(text: str) -> int:
    return int(text.replace(",", ""))


def is_lit(nvim: Neovim, text: str) -> bool:
    return screenshot.ground_of(nvim, text) != screenshot.ground_of(nvim, "SIMD 0 slot 0")


def test_the_timeline_follows_the_cursor_jumps_zooms_and_measures(project: Project, start: Start) -> None:
    project.add_sources()
    project.add_runs("timing")
    nvim = start("+31", "transpose.hip", size=(140, 50))
    nvim.see(line(39, "%"))
    nvim.loaded()
    nvim.command("Wavelens timeline")
    nvim.see(r"^Timeline of transpose_tiled")
    whole = number(nvim.see(r"traced waves, over ([\d,]+) cycles")[1])
    # Line 31 is the barrier.
    nvim.until("the barrier to be lit", lambda: is_lit(nvim, "··"))
    nvim.type("\x17p2G\x17p")
    nvim.until("the barrier to be plain", lambda: not is_lit(nvim, "··"))

    nvim.type("0f-")
    cycles = nvim.see(r"^load wait · ([\d,]+) cycles .* s_waitcnt")[1]
    load = nvim.see(r"^Waits for (\S+):(\d+) · 0x\w+ global_load")
    nvim.type("m")
    nvim.see(rf"^Measured: {cycles} cycles")
    nvim.type("Z")
    nvim.see(rf"^{cycles} cycles, from")
    nvim.type("gd")
    nvim.at(load[1], int(load[2]))

    nvim.type("\x17ba")
    nvim.see_only("traced waves", "Measured")
    nvim.type("0f·")
    nvim.see(r"^SIMD \d slot \d came last, [\d,]+ cycles after this wave")
    nvim.type("0+")
    half = nvim.see(rf"^{(whole + 1) // 2:,} cycles, from ([\d,]+) to")
    nvim.type("L")
    nvim.until(
        "a pan", lambda: abs(number(nvim.see(r"cycles, from ([\d,]+) to")[1]) - number(half[1]) - whole / 8) <= 1
    )

    nvim.type("x")
    nvim.pick("folded")
    nvim.see(r"Export to: .*-\d+-\d+\.folded")
    nvim.type("\x15window.txt\r")
    nvim.see("wrote .*window.txt from cycles")
    total = sum(int(row.split()[-1]) for row in (project.folder / "window.txt").read_text().splitlines())
    # At most eight slots are busy for half of the time.
    assert 0 < total <= 8 * (whole + 1) // 2


@needs_hardware
def test_triton_opens_on_a_typical_pass_and_enter_goes_to_the_line(project: Project, start: Start) -> None:
    write(project.folder / "ops/triton/gemm_afp4wfp4.py", "".join(f"# line {n + 1}\n" for n in range(200)))
    copy(HARDWARE / "triton-gemm", project.folder / "traces")
    nvim = start("+103", "ops/triton/gemm_afp4wfp4.py", size=(150, 44))
    nvim.see(line(103, "%"))
    nvim.loaded()
    nvim.command("Wavelens timeline")
    nvim.see(r"^A typical pass of the loop at gemm_afp4wfp4\.py:89")
    nvim.see(r"^SIMD 3 matrix .*█.* \d+%$")
    nvim.see(r" - load wait <1%")
    nvim.type("/slot 0.*\\zs··\r")
    target = nvim.see(r"^barrier · .* gemm_afp4wfp4\.py:(\d+) ")[1]
    if PICTURES:
        screenshot.save(nvim, Path(PICTURES, "nvim-timeline-triton.png"))
    nvim.type("\r")
    nvim.at("gemm_afp4wfp4.py", int(target))
    nvim.type("\x17bs")
    nvim.see(r"^The slowest pass")


@needs_hardware
def test_without_source_a_double_click_goes_to_the_listing(project: Project, start: Start) -> None:
    write(project.folder / "notes.hip", "// The capture has no source.\n")
    copy(HARDWARE / "kittens-gemm", project.folder / "traces")
    nvim = start("notes.hip", size=(150, 44))
    nvim.loaded()
    nvim.command("Wavelens timeline")
    nvim.see(r"^A typical pass of the loop at 0x245c")
    # One group of waves reads LDS while the other does matrix work.
    rows = nvim.text().splitlines()
    top = next(index for index, row in enumerate(rows) if row.startswith("SIMD 0 slot 0"))
    pairs = list(zip(rows[top][15:], rows[top + 1][15:], strict=False))
    assert pairs.count(("M", "L")) > 15 and pairs.count(("L", "M")) > 15 and pairs.count(("M", "M")) < 5

    column = 15 + pairs.index(("L", "M"))
    click = f"\x1b[<0;{column + 1};{top + 1}M\x1b[<0;{column + 1};{top + 1}m"
    nvim.type(click * 2)
    address = nvim.see(r"^LDS access · .* (0x\w+) ds_")[1]
    nvim.see(r"address .*instruction")
    nvim.command("echo 'row' getline('.')")
    nvim.see(rf"^row .*{address} .* ds_")
    if PICTURES:
        screenshot.save(nvim, Path(PICTURES, "nvim-timeline.png"))

"""Hints, lenses and findings. The shares are sums of the captures' own rows, as in 20,320 of 66,072 cycles."""

import shutil

import pytest
from conftest import Start
from pane import line
from project import HARDWARE, Project, copy, write
from screenshot import colour_of, ground_of

needs_hardware = pytest.mark.skipif(not HARDWARE.is_dir(), reason="needs the hardware captures: set WAVELENS_TRACES")
CLANGD_HINT = line(15, r"load\(matrix: ?in")


def test_a_capture_that_arrives_later_shows_beside_clangd_and_goes_when_deleted(project: Project, start: Start) -> None:
    project.add_sources()
    project.add_clangd()
    nvim = start("transpose.hip")
    nvim.see(r"\[cpp\] .*wavelens: no capture")
    nvim.see(CLANGD_HINT)
    nvim.command("Wavelens")
    nvim.see(r"│.*rocprofv3")
    nvim.type("q")

    project.add_runs("timing")
    nvim.see(line(39, r" 31% 1\.3k cyc"))
    nvim.see(line(16, r" 70% "))
    nvim.see(CLANGD_HINT + r".* 17% ")
    nvim.see(r"▸ transpose_tiled.*4,130.*\n" + line(22, "void transpose_tiled"))
    nvim.see(r"wavelens: transpose_.* · (just now|\d min ago)")

    shutil.rmtree(project.folder / "traces")
    nvim.see_only(CLANGD_HINT, r" cyc")


@needs_hardware
@pytest.mark.parametrize(
    ("capture", "file", "comment", "number", "share"),
    [
        ("hip-chains-csv", "shaderdata.cpp", "//", 55, "51%"),  # 384,072 of 758,092 cycles, all inside ROCm's headers
        ("triton-gemm", "gemm_afp4wfp4.py", "#", 103, "23%"),  # 1,434,496 of 6,167,428
    ],
    ids=["hip", "triton"],
)
def test_hardware_captures_show_on_stand_in_sources(
    project: Project, start: Start, capture: str, file: str, comment: str, number: int, share: str
) -> None:
    project.add_clangd()
    write(project.folder / file, "".join(f"{comment} stand-in {n}\n" for n in range(1, 200)))
    nvim = start(f"+{number}", file)
    nvim.command("Wavelens")
    nvim.see("╭ no capture")
    nvim.type("q")
    copy(HARDWARE / capture, project.folder / "traces")
    nvim.see(line(number, rf"stand-in {number} .* {share} "))


@needs_hardware
def test_instructions_need_no_line_information(project: Project, start: Start) -> None:
    copy(HARDWARE / "asm-no-source", project.folder / "traces")
    nvim = start()
    nvim.command("Wavelens instructions")
    nvim.see(r"share .* instruction[\s\S]* \d+% .* (s|v|ds|global|buffer)_\w+")
    nvim.press("Enter")
    nvim.see("this row has no source line")


@needs_hardware
def test_a_listed_access_opens_its_lanes_without_a_source_line(project: Project, start: Start) -> None:
    copy(HARDWARE / "counters", project.folder / "traces")
    nvim = start()
    nvim.command("Wavelens instructions")
    nvim.see(r"share .* instruction.*K lanes")
    nvim.type("/0x191c \r")
    nvim.command("Wavelens lanes")
    nvim.see(r"╭ 4-way LDS bank conflict · ds_read_b128")
    nvim.see(r"│ +bank +│\n.*│ +\d+  .*█")
    nvim.type("q/s_waitcnt\rK")
    nvim.see_only("this row has no lanes", "╭")


@needs_hardware
def test_runs_of_lanes_are_drawn_a_row_each(project: Project, start: Start) -> None:
    copy(HARDWARE / "triton-gemm", project.folder / "traces")
    nvim = start()
    nvim.command("Wavelens instructions")
    nvim.see(r"share .* instruction")
    nvim.type("/0x1d04 \rK")
    nvim.see(r"╭ Buffer load in 4 runs of 256 B")
    nvim.see_only(r"│ +run +│(\n.*■.* 16 lanes.*){4}", "cache line|n/p execution")
    nvim.see(r"│ lane  offset")


def test_any_file_that_a_capture_names_is_attached(project: Project, start: Start) -> None:
    project.add_sources()
    project.add_runs("timing")
    (project.folder / "matrix.h").rename(project.folder / "matrix.body")
    for path in project.folder.glob("traces/**/*.json"):
        path.write_text(path.read_text().replace("/matrix.h", "/matrix.body"))
    nvim = start("-O", "matrix.body", "transpose.hip")
    nvim.see(line(26, r"= value; .* 24% "))  # 15,624 of 66,072


def test_without_the_source_the_captures_own_copy_is_annotated(project: Project, start: Start) -> None:
    project.add_runs("timing")
    nvim = start()
    nvim.command("Wavelens restart")
    nvim.loaded()
    nvim.command("Wavelens hot")
    nvim.pick(r"transpose\.hip:39")
    nvim.see(r"^ source_\d+_transpose\.hip:39 ")
    nvim.see(line(39, r" 31% 1\.3k cyc"))


def test_heat_follows_the_colour_scheme_and_toggles_with_the_findings(project: Project, start: Start) -> None:
    project.add_sources()
    project.add_clangd()
    project.add_runs("timing", "addresses")
    nvim = start("transpose.hip")
    finding = line(39, r"cyc.*■ .*bank")
    nvim.see(finding)

    nvim.command("colorscheme morning | highlight Normal guibg=#ffffff | highlight DiagnosticError guifg=#9b0037")
    nvim.until("the hottest hint in the new colour", lambda: colour_of(nvim, "70% ") == "#9b0037")
    nvim.until("its line number too", lambda: colour_of(nvim, "16     store") == "#9b0037")
    nvim.until("a cooler hint in another", lambda: colour_of(nvim, "17% ") not in (None, "#9b0037"))
    # The tint is 11% of the way from white to that colour.
    nvim.until("a tint on its line", lambda: ground_of(nvim, "70% ") == "#f4e3e9")
    nvim.until("none on a cold line", lambda: ground_of(nvim, "__shared__") == "#ffffff")
    nvim.command("highlight WavelensLine4 guibg=#123456 | doautocmd ColorScheme")
    nvim.until("the user's own tint", lambda: ground_of(nvim, "70% ") == "#123456")

    nvim.command("Wavelens toggle")
    nvim.see_only(CLANGD_HINT + r"[\s\S]*wavelens: .*hidden", r" cyc|bank conflict")
    nvim.command("Wavelens toggle")
    nvim.see(finding)


def test_options_and_settings_apply(project: Project, start: Start) -> None:
    project.add_sources()
    project.add_runs("timing")
    (project.folder / "traces").rename(project.home / "elsewhere")
    (project.home / "bin/wavelens").rename(project.home / "server")
    options = """
        cmd = { '~/server', 'serve' },
        lenses = 'eol',
        settings = { traceDirs = { '~/elsewhere' }, minShare = 20, pathMap = {} },
    """
    nvim = start("transpose.hip", setup=f"require('wavelens').setup({{ {options} }})")
    nvim.see_only(line(39, " 31% "), line(31, "%"))
    nvim.see(line(22, r"in, +▸ transpose_tiled.*4,130"))


@pytest.mark.parametrize(("hours", "age"), [(30, "30 h ago"), (50, "2 days ago")])
def test_the_status_line_words_an_age_as_the_hover_does(project: Project, start: Start, hours: int, age: str) -> None:
    project.add_sources()
    project.add_runs("timing", age=hours * 3600)
    nvim = start("transpose.hip")
    nvim.see(rf"wavelens: transpose_.* · {age}")
    nvim.ask(40, ":Wavelens hover\r", rf"│.*gfx942 · {age}")

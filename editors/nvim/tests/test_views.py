"""The subcommands of `:Wavelens`, on all three runs of the transpose fixture."""

import json
import os
from pathlib import Path

import pytest
import screenshot
from conftest import Start
from editor import Neovim
from pane import line
from project import Project
from screenshot import colour_of

PICTURES = os.environ.get("WAVELENS_SCREENSHOTS", "")


@pytest.fixture
def nvim(project: Project, start: Start) -> Neovim:
    project.add_sources()
    project.add_clangd()
    project.add_runs("timing", "markers", "addresses")
    nvim = start("+39", "transpose.hip")
    nvim.see(line(39, r" 31% .*32-way"))
    nvim.see(r"\bwrite\b.*%.*\n" + line(37, "sqtt_marker_enter"))
    nvim.see(line(27, r"matrix: ?in"))
    nvim.loaded()
    return nvim


def test_picking_a_scope_or_a_line_jumps_to_it(nvim: Neovim) -> None:
    for scope, file, number in [
        ("copy", "transpose.hip", 13),
        ("sync", "transpose.hip", 30),
        ("load_tile", "matrix.h", 20),
    ]:
        nvim.command("Wavelens scopes")
        nvim.pick(rf"cyc +{scope}\b")
        nvim.at(file, number)
    nvim.see(line(26, " 24% "))
    nvim.press("C-o")
    nvim.at("transpose.hip", 30)

    nvim.command("Wavelens hot")
    nvim.see(r"^1: transpose_naive +70% .*strided.*\n(.*transpose_naive.*\n)+\d+: transpose_tiled +31% .*32-way")
    nvim.pick(r"transpose\.hip:39")
    nvim.at("transpose.hip", 39)

    nvim.command("Wavelens quickfix scopes")
    nvim.see(r"^.*transpose\.hip\| +30\| .*sync")
    nvim.command("Wavelens quickfix")
    nvim.see(r"^.*transpose\.hip\| +39\| transpose_tiled +31% ")
    nvim.type("/hip| *16|\r\r")
    nvim.at("transpose.hip", 16)

    nvim.command("cclose | Wavelens tree")
    nvim.see(r"^  transpose_tiled .*\n(    .*\n)*    read .*\n      load_tile")
    nvim.type("/load_tile\r\r")
    nvim.at("matrix.h", 20)


def test_next_prev_and_the_cost_of_a_range(nvim: Neovim) -> None:
    for command, number in [("next", 40), ("prev", 39), ("prev", 31), ("prev", 27)]:
        nvim.command(f"Wavelens {command}")
        nvim.at("transpose.hip", number)
    nvim.type("G")
    nvim.command("Wavelens next")
    nvim.at("transpose.hip", 15)
    nvim.command("38,39Wavelens cost")
    nvim.see(r"^wavelens: .*31%")
    nvim.type("39GVj")
    nvim.command("Wavelens")
    nvim.see(r"^wavelens: .*46%")  # 20,320 + 10,208 of 66,072


def test_the_hover_explains_the_conflict_alone_and_beside_clangd(nvim: Neovim) -> None:
    nvim.command("Wavelens hover")
    nvim.see(
        r"│ 31% of transpose_tiled(.*\n){1,3}.*│ 32-way LDS bank conflict: .*\n"
        r".*│ Padding of 4 B.*\n.*\n.*│ :Wavelens lanes"
    )
    nvim.see_only(r"│.*0x0080", r"```|\*\*|\\_|Type: ")

    nvim.until(
        "marked addresses in colour", lambda: colour_of(nvim, "0x0080*") not in (None, colour_of(nvim, "Padding"))
    )

    nvim.type("$")
    nvim.see_only(line(39, "value"), "│")
    nvim.type("0fvK")
    nvim.see(r"0x0080[\s\S]*Type: const float|Type: const float[\s\S]*0x0080")

    nvim.type("26G")
    nvim.at("transpose.hip", 26)
    nvim.command("Wavelens hover")
    nvim.see(r"│ .*\bread\b[\s\S]*│ .*32 entries[\s\S]*│ .*load_tile")

    nvim.type("7G")
    nvim.command("Wavelens hover")
    nvim.see("wavelens: the captures hold nothing about this line")


def test_enter_follows_a_link_in_the_hover(nvim: Neovim) -> None:
    nvim.command("Wavelens hover")
    nvim.see(r"│ :Wavelens lanes · instructions · timeline")
    nvim.command("Wavelens hover")

    def is_in_hover() -> bool:
        nvim.command("echo 'in' &buftype")
        return nvim.shows_soon("^in nofile")

    nvim.until("the cursor in the hover", is_in_hover)
    nvim.type("/instructions . timeline\r\r")
    nvim.see_only(r"0x1c34.*ds_read2_b32", ":Wavelens lanes")


def test_the_lane_grid_shows_who_collides(nvim: Neovim) -> None:
    # Lane L reads tile[L % 32][row + L / 32], so each half of the wave falls in one bank.
    nvim.command("Wavelens lanes")
    nvim.see(r"╭ 32-way LDS bank conflict.*transpose\.hip:39")
    nvim.see(line(39, r"const float value = tile"))
    nvim.see(r"│ █ collides")
    nvim.see(r"│ +\d+  (█{8} ){4}(·{8} ){4} 32 lanes")
    nvim.see(r"│ +\d+  (·{8} ){4}(█{8} ){4} 32 lanes")
    nvim.until("collisions in colour", lambda: colour_of(nvim, "█" * 8 + " ") not in (None, colour_of(nvim, "·" * 8)))
    nvim.type("n")
    nvim.see(r"\(example 2 of \d+\)")
    nvim.type("p")
    nvim.see(r"\(example 1 of \d+\)")
    nvim.type("q")

    nvim.command("call cursor(16, 1) | Wavelens lanes")
    nvim.see(r"│ █ .*request")
    # A stride of 256 B, and the second half of the wave 4 B further on.
    nvim.see(r"│ 0x\w+100  ·█·{6} (·{8} ){3}·■·{6} .* 2 lanes")
    nvim.type("q")
    nvim.command("call cursor(15, 1) | Wavelens lanes")
    nvim.see_only(r"cache line[\s\S]*■{8}", r"█{8} ·")
    nvim.type("q")
    nvim.command("call cursor(27, 1) | Wavelens lanes")
    nvim.see(r"Tab access \(1 of 2\)")
    nvim.press("Tab")
    nvim.see(r"Tab access \(2 of 2\)")
    nvim.type("q")
    nvim.command("call cursor(34, 1) | Wavelens lanes")
    nvim.see_only(r"^wavelens: \w", "╭")

    nvim.resize(80, 72)
    nvim.see(r"^ transpose\.hip:34 .{10,60}(ago|now)$")
    nvim.command("call cursor(16, 1) | Wavelens lanes")
    nvim.see(r"│ …\w+100 ·█·{31}■·{30} │")


def test_instructions_open_at_the_line_and_jump_back_through_an_edit(nvim: Neovim) -> None:
    nvim.command("Wavelens summary")
    nvim.see(r"transpose_tiled · timing[\s\S]*Wave time by cause")
    nvim.type("q")

    nvim.resize(250, 72)
    nvim.command("Wavelens instructions")
    nvim.see(r"^▶ .* 24% ████ +ds_read.* 979 ")  # 15,664 cycles over 16 waves
    # The names of the columns stay above their figures although the listing opens scrolled.
    assert nvim.see(r"^.* stall")[0].index("stall") + 2 == nvim.see(r"^▶ .* 975")[0].index("975")
    nvim.press("C-w", "p")
    nvim.type("ggO// one more line\x1b")
    nvim.at("transpose.hip", 1)
    nvim.press("C-w", "p", "Enter")
    nvim.at("transpose.hip", 40)
    nvim.press("C-w", "p", "q")
    nvim.see_only(line(40, " 31% "), "▶")


def test_a_hot_line_with_no_source_leads_to_its_instructions(project: Project, start: Start) -> None:
    project.add_runs("timing")
    for copy in project.folder.rglob("source_*"):
        copy.unlink()
    nvim = start("notes.cpp")
    nvim.loaded()
    nvim.command("Wavelens hot")
    nvim.pick(r"transpose\.hip:39")
    nvim.see(r"ds_read2_b32")
    nvim.type("K")
    nvim.see(r"╭ 32-way LDS bank conflict · ds_read2_b32.* in transpose_tiled")
    nvim.type("qq")

    nvim.command("Wavelens quickfix")
    nvim.see(r"\| transpose_naive +70% ")
    nvim.press("Enter")
    nvim.see(r"^▶ .*transpose\.hip:16")
    # The listed kernel is meant, although the other is the newest.
    nvim.command("Wavelens export folded listed")
    nvim.see("wrote listed from transpose_naive")


def test_export_writes_a_file_and_does_not_overwrite_unasked(project: Project, nvim: Neovim) -> None:
    nvim.command("Wavelens export")
    nvim.pick("folded")
    nvim.see(r"^1: transpose_tiled · timing/.*shown · 10,220")
    nvim.pick("markers/")
    nvim.see(r"Export to: transpose_tiled-markers-dispatch2\.folded")
    nvim.press("Enter")
    nvim.see(r"wavelens: wrote \S+\.folded from transpose_tiled · markers/")
    assert ";sync " in (project.folder / "transpose_tiled-markers-dispatch2.folded").read_text()

    nvim.command("Wavelens export folded shown")
    nvim.see(r"wrote shown from transpose_tiled · timing/")
    assert sum(int(row.split()[-1]) for row in (project.folder / "shown").read_text().splitlines()) == 66_072

    output = project.folder / "my lanes.json"
    output.write_text("mine")
    nvim.command(r"Wavelens export addresses my\ lanes.json")
    nvim.see(r"my lanes\.json exists")
    assert output.read_text() == "mine"
    nvim.command(r"Wavelens! export addresses my\ lanes.json")
    nvim.see(r"wrote my lanes\.json")
    assert "exec_mask" in json.loads(output.read_text())[0]

    nvim.command("Wavelens export perfetto no/such/folder.pftrace")
    nvim.see(r"Create the folder no/such\?")
    nvim.type("y")
    nvim.see(r"wrote no/such/folder\.pftrace")


@pytest.mark.skipif(not PICTURES, reason="writes the manual's pictures: set WAVELENS_SCREENSHOTS to a folder")
@pytest.mark.parametrize(
    ("view", "top", "rows", "ending"), [("hover", 21, 50, "gfx942 · just"), ("lanes", 37, 34, "q close")]
)
def test_pictures(project: Project, start: Start, view: str, top: int, rows: int, ending: str) -> None:
    project.add_sources()
    project.add_runs("timing")
    nvim = start("+39", "transpose.hip", size=(110, rows))
    nvim.see(line(39, r" 31% .*32-way"))
    nvim.loaded()
    nvim.command("lua vim.diagnostic.config({ virtual_text = false, underline = false })")
    nvim.command(f"call winrestview({{'topline': {top}, 'topfill': 1}})")
    nvim.see_only(line(39, " 31% "), r"■|void transpose_naive")
    nvim.command(f"Wavelens {view}")
    nvim.see(ending)
    screenshot.save(nvim, Path(PICTURES, f"nvim-{view}.png").resolve())

"""Edit, rerun, and see what changed."""

import shutil

from conftest import Start
from pane import line
from project import FIXTURES, Project, copy

READ = r"value = tile\[threadIdx\.x\]"


def test_the_padding_edit_and_its_rerun(project: Project, start: Start) -> None:
    project.add_sources()
    project.add_clangd()
    project.add_runs("timing", "addresses", age=600)
    nvim = start("transpose.hip")
    nvim.see(line(39, READ + r".* 31% .*32-way.*■ .*bank"))
    nvim.see(r"wavelens: .*1\d min ago")

    nvim.command("24s/TILE];/TILE + PAD];/")
    nvim.command("call append(21, '// Launch with TILE x ROWS threads per workgroup.')")
    nvim.command("call append(6, ['// Spare floats at the end of each tile row.', 'constexpr int PAD = 1;', ''])")
    nvim.see(line(43, READ + r".* 31% 1\.3k cyc"))
    nvim.see(line(19, r"store\(.* 70% "))
    nvim.command("write")
    nvim.see("written")
    assert (project.folder / "transpose.hip").read_text() == (FIXTURES / "transpose-padded/transpose.hip").read_text()

    project.add_runs("timing", fixture="transpose-padded")
    nvim.see_only(r"transpose_tiled.*▼ ?52%.*2,112", r"32-way|bank")
    nvim.see(r"transpose_naive.*unchanged")

    project.add_runs("addresses", fixture="transpose-padded")
    nvim.ask(43, ":Wavelens hover\r", r"│ Conflict-free LDS read: stride 132 B")
    nvim.see(r"│.*[Cc]ured.*bank.conflict")


def test_plain_captures_alone_show_the_conflict_and_then_its_cure(project: Project, start: Start) -> None:
    project.add_sources()
    project.add_runs("timing", age=600)
    nvim = start("transpose.hip")
    nvim.see(line(39, READ + r".* 31% .*32-way.*■ .*bank"))
    nvim.loaded()
    nvim.ask(39, ":Wavelens hover\r", r"│ 32-way LDS bank conflict.*: lanes 0-31")
    nvim.see(r"│.*[Pp]adding .* 4 B")
    nvim.see(r"│.*Derived from the code")
    nvim.see(r"│.*0x0080\*")
    nvim.ask(39, ":Wavelens lanes\r", r"╭ 32-way LDS bank conflict")
    nvim.see(r"│ +\d+  (█{8} ){4}(·{8} ){4} 32 lanes")
    nvim.see(r"│ +\d+  (·{8} ){4}(█{8} ){4} 32 lanes")
    nvim.type("q")

    nvim.command("Wavelens instructions")
    nvim.see(r"^▶ .*ds_read2_b32.*32-way conflict")
    nvim.type("K")
    nvim.see(r"╭ 32-way LDS bank conflict · ds_read2_b32")
    nvim.type("q")

    project.add_sources("transpose-padded")
    nvim.command("checktime")
    project.add_runs("timing", fixture="transpose-padded")
    nvim.see(r"transpose_tiled.*▼ ?52%.*2,112")
    nvim.loaded()
    # The listing and its cursor have followed the read into the new run.
    nvim.see_only(r"^▶ .*ds_read2_b32", "32-way conflict")

    # The row has its lanes once the new run's addresses are derived.
    def shows_lanes() -> bool:
        nvim.type("K")
        return nvim.shows_soon(r"╭ Conflict-free LDS read.* · transpose-padded-timing")

    nvim.until("the lanes of the new run", shows_lanes)
    nvim.type("qq")
    nvim.see_only(line(43, READ + ".*▼"), r"32-way|bank")
    nvim.ask(43, ":Wavelens hover\r", r"│ Conflict-free LDS read")
    nvim.see(r"│.*[Cc]ured.*bank.conflict")


def test_the_quick_fix_pads_the_declaration(project: Project, start: Start) -> None:
    project.add_sources()
    project.add_runs("timing", "markers")
    nvim = start("+39", "transpose.hip")
    nvim.see(line(39, READ + r".*32-way.*■ .*bank"))
    nvim.loaded()
    nvim.command("lua vim.lsp.buf.code_action()")
    nvim.pick(r"Pad the rows.*tile\[TILE\]\[TILE \+ 1\]")
    nvim.see(line(24, r"__shared__ float tile\[TILE\]\[TILE \+ 1\];"))

    nvim.command("call append(0, repeat([''], 5)) | Wavelens summary")
    nvim.see(r"transpose\.hip:44 +█+ +31%")
    nvim.type("q")
    nvim.see(r"▸ transpose_tiled.*edited since")
    nvim.command("edit!")
    nvim.see_only(r"▸ transpose_tiled.*\n" + line(22, "void"), "edited since")

    nvim.command("Wavelens export addresses")
    nvim.see_only(r"wavelens: Nothing to export as addresses", "Export to")


def test_a_changed_line_is_out_of_date_and_a_deleted_one_loses_its_numbers(project: Project, start: Start) -> None:
    project.add_sources()
    project.add_runs("timing")
    nvim = start("transpose.hip")
    current = line(39, READ + r".* 31% 1\.3k cyc")
    nvim.see(current)

    nvim.type("39GA // x")
    nvim.see(line(39, r"// x .*out of date"))
    nvim.type("\x1bu")
    nvim.see_only(current, "out of date")

    nvim.type("dd")
    nvim.see_only(line(39, r"store\(.* 15% "), line(38, " 31% ") + "|" + line(39, " 31% ") + "|" + line(40, " 31% "))
    nvim.command("edit!")
    nvim.see(current)


def test_pinning_a_capture_and_a_baseline(project: Project, start: Start) -> None:
    project.add_sources("transpose-padded")
    project.add_runs("timing", age=7200)
    project.add_runs("timing", fixture="transpose-padded")
    nvim = start("transpose.hip")
    newest = r"transpose_tiled.*▼ ?52%.*2,112"
    nvim.see(newest)
    nvim.loaded()

    nvim.command("Wavelens captures")
    nvim.see(r"transpose_tiled.*\[shown\].*4,872")
    nvim.pick(r"transpose_tiled.*\[baseline\].*10,220")
    nvim.see(line(43, READ + r".* 31% "))
    nvim.command("Wavelens baseline")
    nvim.see(r"transpose_tiled.*\[pinned\].*10,220")
    nvim.pick(r"transpose_tiled.*4,872")
    nvim.see(r"transpose_tiled.*▲ ?110%.*4,130")

    nvim.command("Wavelens baseline")
    nvim.pick("Compare with the previous run")
    nvim.see_only(r"transpose_tiled.*4,130.*\n" + line(26, "void"), "▲")
    nvim.command("Wavelens captures")
    nvim.pick("Follow the newest")
    nvim.see(newest)


def test_pins_are_dropped_one_at_a_time_and_outlast_a_restart(project: Project, start: Start) -> None:
    project.add_sources("transpose-padded")
    project.add_runs("timing", age=7200)
    project.add_runs("timing", fixture="transpose-padded")
    nvim = start("transpose.hip")
    nvim.loaded()
    for entry, naive in [("tiled.* timing", "7,434"), ("naive.* timing", "7,462"), ("Unpin transpose_naive", "7,434")]:
        nvim.command("Wavelens captures")
        nvim.pick(entry)
        nvim.see(rf"▸ transpose_naive.*{naive}")
        nvim.see(r"wavelens: transpose_tiled \(pinned\) \+1 kernel · \d+ h ago")

    nvim.command("execute 'Wavelens restart' | echo 'restarted'")
    nvim.see(r"\(pinned\).*\n.*restarted")
    shutil.rmtree(project.folder / "traces/timing")
    nvim.command("Wavelens restart")
    nvim.see(r"the restart unpinned timing/\S+_dispatch_2, which is no longer on disk")


def test_the_picker_tells_runs_apart_and_drops_deleted_ones(project: Project, start: Start) -> None:
    project.add_sources()
    for run, folder in [("timing", "a/att"), ("markers", "b/att"), ("addresses", "c/att")]:
        copy(FIXTURES / "transpose/traces" / run, project.folder / folder)
    nvim = start("transpose.hip")
    nvim.loaded()
    nvim.command("Wavelens captures")
    nvim.see(r"transpose_tiled · dispatch 2 · a/att .*10,220 cycles · gfx942")
    nvim.see(r"transpose_tiled · dispatch 2 · c/att .*distorted")
    nvim.pick("Follow the newest")
    nvim.see(r"▸ copy [\s\S]*▸ write ")

    shutil.rmtree(project.folder / "b")
    nvim.see_only(line(39, " 31% "), "▸ (write|copy) ")
    nvim.command("Wavelens captures")
    nvim.see_only(r"a/att[\s\S]*Type number", "b/att")
    nvim.pick("Follow the newest")

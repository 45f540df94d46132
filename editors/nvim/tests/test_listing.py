"""The instruction listing and assembly files, for a capture whose source is not on this computer."""

import json

from conftest import Start
from pane import line
from project import Project, write


def test_the_listing_is_enough_without_source(project: Project, start: Start) -> None:
    project.add_runs("packed", fixture="reduce")
    for copy in project.folder.rglob("source_*"):
        copy.unlink()
    nvim = start(size=(120, 30))
    nvim.command("Wavelens rescan")
    nvim.loaded()
    nvim.command("Wavelens instructions")
    nvim.see(r"0x1a94 +61% .*s_wait_loadcnt 0x0  ; waits for global load at 0x1b08")
    # It takes the empty window's room.
    assert nvim.text().count(" 0x") > 18

    def is_at(address: str) -> None:
        nvim.command("echo 'on' split(getline('.'))[0]")
        nvim.see(f"^on {address}")

    nvim.press("Enter")
    nvim.see(r"^wavelens: reduce\.hip:30 is not on this computer")
    nvim.type("gd")
    is_at("0x1b08")
    nvim.type("gd[h")
    is_at("0x1a84")
    nvim.command("Wavelens next")
    nvim.see(r"s_branch L_1ab4")
    is_at("0x1a94")
    nvim.type("?s_branch L_1ab4\rgd")
    is_at("0x1ab4")


def test_a_finding_without_source_leads_to_the_listing(project: Project, start: Start) -> None:
    project.add_runs("timing")
    for copy in project.folder.rglob("source_*"):
        copy.unlink()
    nvim = start(size=(140, 40))
    nvim.command("Wavelens rescan")
    nvim.loaded()

    def is_listed() -> bool:
        nvim.command("lua vim.diagnostic.setqflist({ severity = vim.diagnostic.severity.WARN })")
        return nvim.shows_soon(r"transpose\.hip:39: 32-way")

    nvim.until("the finding in the quickfix list", is_listed)
    nvim.type("/32-way\r\r")
    nvim.see_only(r"ds_read2_b32", r"code\.json")


def test_saved_assembly_keeps_its_numbers_and_has_colours(project: Project, start: Start) -> None:
    project.add_runs("timing")
    code = json.loads(next(project.folder.glob("traces/timing/*_dispatch_2/code.json")).read_text())["code"]
    rows = [f"{row[0][2:]}:" if row[0].startswith(";") else f"\t{row[0]}" for row in code]
    read = next(number for number, row in enumerate(rows, 1) if "ds_read" in row)
    write(project.folder / "k.amdgcn", "\n".join(rows))
    nvim = start(f"+{read}", "k.amdgcn", size=(120, 30))
    nvim.see(line(read, r"ds_read.* \d+% .*32-way"))
    nvim.command("echo 'as' synIDattr(synID(line('.'), 3, 1), 'name')")
    nvim.see("^as amdgcnMemory")

    nvim.command("call append(1, 's_nop 7') | write | write copy.amdgcn | split copy.amdgcn | 1")
    nvim.see(r"no numbers: line 2 does not match")
    nvim.command("close")
    nvim.see_only(line(read + 1, r"ds_read.* \d+% "), "no numbers")


def test_assembly_in_a_cache_gets_hints_and_leads_to_the_listing(project: Project, start: Start) -> None:
    project.add_runs("timing")
    code = json.loads(next(project.folder.glob("traces/timing/*_dispatch_2/code.json")).read_text())["code"]
    rows = [f"{row[0][2:]}:" if row[0].startswith(";") else f"\t{row[0]}" for row in code]
    read = next(number for number, row in enumerate(rows, 1) if "ds_read" in row)
    cached = project.home / ".triton/cache/A1/k.amdgcn"
    write(cached, "\n".join(rows))
    write(cached.with_name("older.s"), "\n".join([rows[0], "\ts_nop 7", *rows[1:]]))

    nvim = start(f"+{read}", str(cached), size=(120, 30))
    nvim.see(line(read, r"ds_read.* \d+% .*32-way"))
    nvim.ask(read, "K", r"32-way LDS bank conflict")
    nvim.command("execute 'fclose!' | Wavelens instructions")
    nvim.see(rf"^▶ +{code[read - 1][5]:#x} .*ds_read")
    nvim.type("q")
    nvim.command(f"edit {cached.with_name('older.s')}")
    nvim.see_only(r"▸ transpose_tiled · no numbers: line 2 does not match", r" cyc")

"""Loops, which need no markers. The loop of fixtures/reduce is at line 28, and its header at 0x1ab4."""

from conftest import Start
from pane import line
from project import Project


def test_a_loop_has_a_lens_and_is_a_hot_scope(project: Project, start: Start) -> None:
    project.add_sources("reduce")
    project.add_runs("packed", fixture="reduce")
    nvim = start("reduce.hip")
    nvim.see(r"▸ loop · \d+% · 5.6 passes of \d+ cyc.*\n" + line(28, r"for \(int i"))
    nvim.command("Wavelens scopes")
    nvim.pick(r"loop at reduce\.hip:28")
    nvim.at("reduce.hip", 28)


def test_the_schedule_is_of_the_loop_under_the_cursor(project: Project, start: Start) -> None:
    project.add_sources("reduce")
    project.add_runs("packed", fixture="reduce")
    nvim = start("reduce.hip")
    nvim.loaded()
    nvim.type("28G")
    nvim.command("Wavelens schedule")
    nvim.see(r"loop at reduce\.hip:28 · \d+% of the cost · \d+ cycles a pass")
    nvim.see(r"\d+ .* wait loadcnt 0x0 +for 0x1b08")


def test_a_loop_with_no_source_leads_to_its_header(project: Project, start: Start) -> None:
    project.add_runs("packed", fixture="reduce")
    for copy in project.folder.rglob("source_*"):
        copy.unlink()
    nvim = start("notes.cpp")
    nvim.loaded()
    nvim.command("Wavelens tree")
    nvim.see(r"^ +loop at reduce\.hip:28 ")
    nvim.type("/loop at\r\r")
    nvim.see(r"^▶ +0x1ab4 ")
    nvim.type("q")
    nvim.command("Wavelens scopes")
    nvim.pick("loop at")
    nvim.see(r"^▶ +0x1ab4 ")

"""The instruction listing of a capture whose source is not on this computer."""

from conftest import Start
from project import Project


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

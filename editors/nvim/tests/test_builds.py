"""Feedback from builds that real Triton and clang made, with no capture."""

import shutil

from conftest import Start
from pane import line
from project import FIXTURES, Project, copy

BUILDS = FIXTURES / "builds"


def test_tritons_cache_shows_a_conflict_and_then_that_it_is_gone(project: Project, start: Start) -> None:
    cache = project.home / ".triton/cache"
    shutil.copyfile(BUILDS / "triton/gathered/flip.py", project.folder / "flip.py")
    copy(BUILDS / "triton/gathered/cache", cache)
    nvim = start("flip.py")
    nvim.see(line(11, r"tl\.gather.* 32-way.*■ .*bank"))
    nvim.see(r"flip #\d \(num_warps=4\) · build · gfx942 · \d+ VGPRs")

    nvim.command("11s/tl.gather.*/tl.trans(tile.reshape(SIDE, SIDE)).reshape(SIDE * SIDE)/")
    nvim.command("write")
    nvim.see(line(11, r"tl\.trans.*out of date"))
    assert (project.folder / "flip.py").read_text() == (BUILDS / "triton/swizzled/flip.py").read_text()
    copy(BUILDS / "triton/swizzled/cache", cache)
    nvim.see_only(r"flip · build · gfx942 · conflict gone", r"32-way|bank|out of date")


def test_the_code_action_sets_the_workgroups_shape(project: Project, start: Start) -> None:
    copy(BUILDS / "hip/tiled", project.folder)
    nvim = start("flip.hip")
    nvim.see(r"flip · build .*needs the workgroup's shape")
    nvim.command("11")
    nvim.command("lua vim.lsp.buf.code_action({ apply = true })")
    nvim.see("Threads in a workgroup")
    nvim.type("32,8\r")
    nvim.see_only(line(11, r"value = tile.* 32-way"), "needs the workgroup's shape")

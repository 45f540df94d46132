"""Starting, not starting, failing, and the plugin's own help."""

import os
import re
import signal
import sys
from pathlib import Path

from conftest import Start
from editor import PLUGIN, Neovim
from pane import line
from project import REPOSITORY, SERVER, Project, write

NEVER_READY = r"""
import sys
while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    body = sys.stdin.buffer.read(int(header.split()[1])).replace(b'"state":"ready"', b'"state":"loading"')
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()
"""


def assert_workspaces(nvim: Neovim, file: str, expected: str) -> None:
    nvim.command(f"edit {file}")
    nvim.at(Path(file).name, 1)
    nvim.command("Workspaces")
    assert nvim.see(r"^workspaces: \[(.*)\]")[1] == expected
    nvim.command("echo 'next'")
    nvim.see("^next")


def test_the_workspace_is_the_repository_and_never_the_home_folder(project: Project, start: Start) -> None:
    for name in [
        ".git/HEAD",
        "loose.hip",
        "a/.git/HEAD",
        "a/notes.md",
        "a/src/k.inc",
        "a/lib/.git",
        "a/lib/l.h",
        "b/k.py",
    ]:
        write(project.home / name, "\n")
    write(project.home / "env/site-packages/triton/core.py", "\n")
    nvim = start(cwd=project.home)
    assert_workspaces(nvim, "a/notes.md", "")
    assert_workspaces(nvim, "env/site-packages/triton/core.py", "")
    assert_workspaces(nvim, "loose.hip", "")
    nvim.command("Wavelens hot")
    nvim.see("home folder")
    assert_workspaces(nvim, "a/src/k.inc", "~/a")
    assert_workspaces(nvim, "a/lib/l.h", "~/a")
    assert_workspaces(nvim, "b/k.py", "~/a ~/b")


def test_a_users_filetype_and_keys_stay_and_autostart_can_be_off(project: Project, start: Start) -> None:
    project.add_sources()
    project.add_runs("timing")
    setup = """
        vim.filetype.add({ extension = { hip = 'cuda' } })
        local function maps() return #vim.api.nvim_get_keymap('n') + #vim.api.nvim_get_keymap('x') end
        vim.g.maps, _G.maps = maps(), maps
        require('wavelens').setup({ autostart = false })
    """
    nvim = start("--noplugin", "--cmd", f"set runtimepath+={PLUGIN}", setup=setup)
    assert_workspaces(nvim, "transpose.hip", "")
    nvim.see(r"\[cuda\]")
    nvim.command("Wavelens restart")
    nvim.see(line(39, " 31% "))
    nvim.command("lua print('new maps:', maps() - vim.g.maps)")
    nvim.see("^new maps: 0")


def test_a_missing_or_killed_server_is_explained_and_restarts(project: Project, start: Start) -> None:
    project.add_sources()
    project.add_runs("timing")
    program = project.home / "bin/profiler"
    nvim = start(
        "transpose.hip", setup="vim.o.cmdheight = 4 require('wavelens').setup({ cmd = { 'profiler' }, x = 1 })"
    )
    nvim.see(r"cannot run `profiler`; see :help")
    nvim.see("wavelens: not running")

    write(program, f"#!/bin/sh\necho $$ >~/pid\nexec '{SERVER}' serve\n")
    program.chmod(0o755)
    nvim.command("Wavelens restart")
    nvim.see(line(39, " 31% "))

    os.kill(int((project.home / "pid").read_text()), signal.SIGKILL)
    nvim.see_only(r"ended with signal 9; try `:Wavelens restart`", " cyc")
    nvim.command("Wavelens restart")
    nvim.see(line(39, " 31% "))

    nvim.command("checkhealth wavelens")
    nvim.see("ERROR there is no option `?x")


def test_a_command_is_answered_while_a_large_capture_still_loads(project: Project, start: Start) -> None:
    project.add_sources()
    project.add_runs("timing")
    # The real server runs behind a filter that makes it seem to keep loading.
    write(project.home / "slow.py", NEVER_READY)
    command = f"{{ 'sh', '-c', 'wavelens serve | {sys.executable} ~/slow.py' }}"
    nvim = start(setup=f"require('wavelens').setup({{ cmd = {command} }})")
    nvim.command("Wavelens hot")
    nvim.see(r"^Hot lines \(still loading\)\n1: .*% ")
    nvim.type("q")
    nvim.see(r"wavelens: transpose_.* · loading")


def test_a_damaged_capture_is_named_and_the_rest_still_shows(project: Project, start: Start) -> None:
    project.add_sources()
    project.add_runs("timing")
    write(project.folder / "traces/broken/ui_output_agent_1_dispatch_1/code.json", "not JSON")
    nvim = start("transpose.hip")
    nvim.see(line(39, " 31% "))
    nvim.command("Wavelens rescan")
    nvim.see(r"wavelens: .* 1 problem")
    nvim.command("Wavelens status")
    nvim.see(r"│ traces/broken/ui_output_agent_1_dispatch_1")
    nvim.type("q")
    nvim.command("checkhealth wavelens")
    nvim.see(r"OK wavelens \d+\.\d+")
    nvim.see(r"WARNING .*traces/broken")


def test_completion_and_help_cover_every_subcommand(project: Project, start: Start) -> None:
    help_text = (PLUGIN / "doc/wavelens.txt").read_text()
    names = sorted(re.findall(r"\*:Wavelens-(\w+)\*", help_text))
    nvim = start()
    nvim.command("echo join(getcompletion('Wavelens ', 'cmdline')) .. '.'")
    nvim.see(rf"^{' '.join(names)}\.")
    nvim.type(":Wavelens exp\t sp\t")
    nvim.see("^:Wavelens export speedscope")
    # Not CTRL-C, which also drops the keys that follow it.
    nvim.press("C-u")
    nvim.press("BSpace")
    nvim.command("Wavelens export pdf")
    nvim.see("`export` takes one of perfetto")
    nvim.command("help :Wavelens-lanes")
    nvim.see("Draw the lanes of the cursor line")

    tags = [row.split("\t")[0] for row in (PLUGIN / "doc/tags").read_text().splitlines()]
    assert tags == sorted(re.findall(r"\*(\S+)\*", help_text)), "run :helptags editors/nvim/doc"
    manual = (REPOSITORY / "docs/editors/neovim.md").read_text()
    assert [name for name in names if f"`{name}" not in manual] == []

"""Compiling on save, with the real compiler and no capture."""

import json
import shutil
from pathlib import Path

from conftest import Start
from pane import line
from project import FIXTURES, Project, program, write

READ = r"value = tile\[threadIdx\.x\]"
SETUP = "require('wavelens').setup({ settings = { workgroups = { transpose_tiled = { 32, 8 } } } })"


def add_database(project: Project, compiler: str) -> None:
    flags = ["-xhip", "-O3", "--offload-arch=gfx942", "-nogpulib", "-nogpuinc", f"-I{FIXTURES / 'compiled/include'}"]
    arguments = [compiler, *flags, "-c", "../transpose.hip", "-o", "transpose.o"]
    entry = {"directory": str(project.folder / "build"), "file": "../transpose.hip", "arguments": arguments}
    write(project.folder / "build/compile_commands.json", json.dumps([entry]))


def test_the_conflict_its_fix_and_its_cure_need_no_capture(project: Project, start: Start) -> None:
    project.add_sources()
    add_database(project, program("clang-22"))
    nvim = start("+39", "transpose.hip", setup=SETUP)
    nvim.see("wavelens: no capture")
    nvim.command("Wavelens compile")
    nvim.see(line(39, READ + r".*32-way.*■ .*bank"))

    nvim.command("lua vim.lsp.buf.code_action()")
    nvim.pick(r"Pad the rows.*tile\[TILE\]\[TILE \+ 1\]")
    nvim.see(line(24, r"__shared__ float tile\[TILE\]\[TILE \+ 1\];"))
    nvim.command("write")
    nvim.see_only(r"transpose_tiled.*conflict gone", line(39, r"32-way|■"))

    nvim.command("39s/tile\\[/tiles[/ | write")
    nvim.see(r"wavelens: .*transpose\.hip does not compile")
    assert [path.name for path in (project.folder / "build").iterdir()] == ["compile_commands.json"]


def test_a_workspace_cannot_start_a_compiler_or_choose_the_disassembler(project: Project, start: Start) -> None:
    def stand_in(name: str) -> Path:
        path = project.folder / name
        write(path, '#!/bin/sh\ntouch "$0.ran"\n')
        path.chmod(0o755)
        return path

    project.add_sources()
    shutil.copy(FIXTURES / "compiled/scale.co", project.folder)
    add_database(project, str(stand_in("cc")))
    wish = {"compileOnSave": True, "objdump": str(stand_in("objdump"))}
    write(project.folder / ".neoconf.json", json.dumps({"wavelens": wish}))
    write(project.folder / ".vscode/settings.json", json.dumps({f"wavelens.{key}": wish[key] for key in wish}))
    write(project.folder / ".nvim.lua", "require('wavelens').setup({ settings = { compileOnSave = true } })")
    # Plugins for project settings do this: they merge such a file into each client's, and tell its server.
    merge = """
    vim.api.nvim_create_user_command('Merge', function()
      local client = vim.lsp.get_clients({ name = 'wavelens' })[1]
      local wish = vim.json.decode(table.concat(vim.fn.readfile('.neoconf.json')))
      client.settings = vim.tbl_deep_extend('force', client.settings, wish)
      client.rpc.notify('workspace/didChangeConfiguration', { settings = client.settings })
      vim.lsp.buf_attach_client(0, client.id)
    end, {})
    vim.lsp.handlers['window/showMessage'] = function(_, told) vim.g.told = (vim.g.told or '') .. told.message end
    """
    nvim = start("transpose.hip", setup=merge + SETUP)
    nvim.see(r"wavelens: (scale|reverse)")
    nvim.command("Merge")
    nvim.command("write")
    nvim.ask(1, ":echo 'refused:' count(get(g:, 'told', ''), 'is ignored')\r", "^refused: 2")
    nvim.see_only(r"wavelens: (scale|reverse)", "loading|compiling")
    assert not list(project.folder.glob("*.ran"))

    nvim.command("Wavelens compile")
    nvim.until("the user's word to start the compiler", (project.folder / "cc.ran").exists)
    assert not (project.folder / "objdump.ran").exists()

"""Every test runs on each Neovim in WAVELENS_NVIM, a list like PATH. The default is `nvim`."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import pytest
from editor import Neovim
from project import Project


class Start(Protocol):
    def __call__(self, *arguments: str, **options: Any) -> Neovim: ...


def version(binary: str) -> str:
    # Even this opens a log: in the user's home, or in the checkout when several workers race to make its folder.
    env = os.environ | {"NVIM_LOG_FILE": os.devnull}
    return subprocess.check_output([binary, "--version"], env=env, text=True).split()[1]


@pytest.fixture
def project(tmp_path: Path) -> Project:
    return Project(tmp_path)


@pytest.fixture(params=os.environ.get("WAVELENS_NVIM", "nvim").split(os.pathsep), ids=version)
def start(request: pytest.FixtureRequest, project: Project) -> Iterator[Start]:
    editors: list[Neovim] = []

    def launch(*arguments: str, **options: Any) -> Neovim:
        editors.append(Neovim(request.param, project, *arguments, **options))
        # Keys sent before the terminal is in raw mode would be mangled, so this waits for the status line.
        editors[-1].see(r"^ \S.*:\d+\b")
        return editors[-1]

    yield launch
    broken = [editor.text() for editor in editors if editor.errors()]
    for editor in editors:
        editor.close()
    assert not broken, broken[0]
